"""Annunciation outputs."""

from collections.abc import Collection
from typing import Literal

from shaftwatch.config.buses import Address, Bus, DeviceId, bus_of
from shaftwatch.config.loader import Duration, Refusal, Section


class Coil(Section, frozen=True, kw_only=True):
    bus: str
    device: DeviceId = 1
    coil: Address
    follows: Literal["advisory", "warning", "danger", "health", "heartbeat"] = "warning"
    machines: list[str] = []  # all, if empty
    invert: bool = False
    on_fault: Literal["hold", "alarm"] = "hold"  # while a sensor is lost


class LocalCommand(Section, frozen=True, kw_only=True):
    run: list[str]
    level: Literal["unknown", "advisory", "warning", "danger"] = "warning"
    machines: list[str] = []
    timeout: Duration = Duration(10.0)

    def __post_init__(self) -> None:
        if not self.run or not self.run[0].startswith("/"):
            example = "[/usr/local/bin/page, --urgent]"
            raise Refusal(
                "run", f"must start with a program's full path, since no shell runs. Write it like {example}."
            )
        if not 0 < self.timeout <= 60:
            raise Refusal("timeout", f"is {self.timeout:g} s, but must be above 0 and at most 1min. Change it.")


class Outputs(Section, frozen=True, kw_only=True):
    commissioning: bool = False
    restart_hold: Duration = Duration(30.0)
    coils: dict[str, Coil] = {}
    commands: dict[str, LocalCommand] = {}

    def __post_init__(self) -> None:
        for name in self.commands:
            if name in self.coils:
                raise Refusal(f"commands.{name}", "has the name of a coil. Rename one of them.")


def check_outputs(outputs: Outputs, buses: dict[str, Bus], machines: Collection[str]) -> None:
    owners: dict[tuple[str, int, int], str] = {}
    for name, coil in outputs.coils.items():
        key = f"outputs.coils.{name}"
        bus = bus_of(coil.bus, coil.device, buses, key)
        if bus.protocol == "line":
            raise Refusal(f"{key}.bus", f"is {coil.bus!r}, which does not speak Modbus. Name another bus.")
        if (owner := owners.setdefault((bus.address, coil.device, coil.coil), name)) != name:
            raise Refusal(f"{key}.coil", f"is also the coil of {owner}, and the two would fight. Give each its own.")
        _check_machines(coil.machines, machines, key)
    for name, command in outputs.commands.items():
        _check_machines(command.machines, machines, f"outputs.commands.{name}")


def _check_machines(named: list[str], machines: Collection[str], key: str) -> None:
    for name in named:
        if name not in machines:
            raise Refusal(f"{key}.machines", f"names {name!r}, which is no machine. Use: {', '.join(machines)}.")
