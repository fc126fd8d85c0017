"""The publishers. Each is off until its section is present."""

import ipaddress
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from shaftwatch.config.loader import Duration, Refusal, Section
from shaftwatch.config.machines import Machine

LOOPBACK = "127.0.0.1"
MAX_SLOT = 130  # blocks of 500 registers, in 65,536 addresses
MAX_CHANNELS = 24  # in one block

Port = Annotated[int, Meta(ge=1, le=65535)]


class Endpoint(Section, frozen=True, kw_only=True):
    host: str = LOOPBACK

    def __post_init__(self) -> None:
        # The value is not repeated, since a URL may hold a password.
        if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?", self.host) and ip_address(self.host) is None:
            raise Refusal("host", "must be a name or an IP address alone. Leave out any scheme, user and port.")


class Http(Endpoint, frozen=True, kw_only=True):
    port: Port = 8750
    names: list[str] = []  # public DNS names under which the page may be opened


class Modbus(Endpoint, frozen=True, kw_only=True):
    port: Port = 5020
    slots: dict[str, Annotated[int, Meta(ge=1, le=MAX_SLOT)]] = {}
    word_order: Literal["high_first", "low_first"] = "high_first"

    def slot(self, machine: str) -> int:
        return self.slots.get(machine, 1)

    def check(self, machines: Mapping[str, Machine]) -> None:
        """Slots are written down, never counted, so that no edit elsewhere can move an address."""
        key = "publish.modbus.slots"
        if not self.slots and len(machines) > 1:
            example = ", ".join(f"{name}: {slot}" for slot, name in enumerate(machines, 1))
            raise Refusal(
                key,
                "is required with more than one machine, so that adding one moves no address. "
                f"Add `slots: {{{example}}}`, giving 1 to a machine that has been served alone.",
            )
        owners: dict[int, str] = {}
        for name, slot in self.slots.items():
            if owners.setdefault(slot, name) != name:
                raise Refusal(f"{key}.{name}", f"is {slot}, which {owners[slot]} has too. Give each its own.")
        for name, machine in machines.items():
            if self.slots and name not in self.slots:
                raise Refusal(key, f"lacks {name}, so the DCS would not see it. Give it a slot that is not in use.")
            if len(machine.vibration) > MAX_CHANNELS:
                raise Refusal(
                    f"machines.{name}.vibration",
                    f"has {len(machine.vibration)} channels, but the Modbus server has room for {MAX_CHANNELS}. "
                    "Split the machine in two.",
                )


class Mqtt(Endpoint, frozen=True, kw_only=True):
    port: Port | None = None
    topic: str | None = None
    client_id: str | None = None
    interval: Duration = Duration(10.0)
    version: Annotated[int, Meta(ge=3, le=5)] = 5
    tls: bool | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    username: str | None = None
    password_file: Path | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.topic is not None and not re.fullmatch(r"[^$+#/\x00-\x1f]+(/[^+#/\x00-\x1f]+)*", self.topic):
            raise Refusal("topic", f"is {self.topic!r}, but must be names joined by /, with no $, + or #. Correct it.")
        if not 1 <= self.interval <= 86400:
            raise Refusal("interval", f"is {self.interval:g} s, but must be from 1s to 1d. Changes go out at once.")
        if self.version == 4:
            raise Refusal("version", "is 4, which MQTT never had. Use 5, or 3 for MQTT 3.1.1.")
        if self.password_file and self.username is None:
            raise Refusal("username", "is required with password_file. Add it.")
        if self.key_file and not self.cert_file:
            raise Refusal("cert_file", "is required with key_file. Add it.")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise Refusal("tls", "is false, so the certificates would not be used. Remove one or the other.")

    @property
    def uses_tls(self) -> bool:
        """Unless the site has chosen, only a broker on the gateway itself is spoken to in the clear."""
        if self.tls is not None:
            return self.tls
        address = ip_address(self.host)
        local = address.is_loopback if address else self.host == "localhost"
        return not local or bool(self.ca_file or self.cert_file) or self.port == 8883

    @property
    def broker_port(self) -> int:
        return self.port or (8883 if self.uses_tls else 1883)


class Publish(Section, frozen=True, kw_only=True):
    http: Http | None = None
    modbus: Modbus | None = None
    mqtt: Mqtt | None = None

    def check(self, machines: Mapping[str, Machine]) -> None:
        if self.modbus:
            self.modbus.check(machines)


def ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """None for a name."""
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
