"""One connection to an MQTT broker. Nothing is queued beyond it: the journal is the only queue."""

import ssl
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from shaftwatch.config.publish import Mqtt
from shaftwatch.errors import ShaftwatchError

KEEPALIVE_S = 10  # the broker sends the last will after one and a half of these in silence
REPLY_S = 20.0
MAX_PASSWORD_BYTES = 65535  # MQTT's own limit


class BrokerError(ShaftwatchError):
    """The message never holds a secret."""


class Connection:
    """Runs on its caller's thread. Each message is sent at least once, or `settle` raises."""

    def __init__(self, settings: Mqtt, client_id: str, will_topic: str, will: bytes) -> None:
        self._settings = settings
        self._client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            protocol=MQTTv5 if settings.version == 5 else MQTTv311,
            reconnect_on_failure=False,
        )
        self._client.on_connect = self._on_connect
        self._client.on_publish = self._on_publish
        self._client.will_set(will_topic, will, qos=1, retain=True)
        self._client.max_inflight_messages = 10  # within what common brokers accept
        self._waiting: dict[int, str] = {}  # what the broker has yet to answer, by packet number
        self._refusal = ""

    def open(self) -> None:
        """The password and certificates are read each time, so renewing them needs no restart."""
        settings = self._settings
        if settings.username is not None:
            password = read_password(settings.password_file) if settings.password_file else None
            self._client.username_pw_set(settings.username, password)
        if settings.uses_tls:
            self._client.tls_set_context(_tls_context(settings))
        self._client.connect(settings.host, settings.broker_port, KEEPALIVE_S)
        self._waiting[0] = "the connection"
        self.settle()

    def send(self, topic: str, payload: bytes, kept_s: float | None = None, retain: bool = False) -> None:
        """An MQTT 5 broker forgets the message after `kept_s`."""
        properties = None
        if kept_s and self._settings.version == 5:
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            properties.MessageExpiryInterval = round(kept_s)
        self._waiting[self._client.publish(topic, payload, 1, retain, properties).mid] = f"a message on {topic}"

    def settle(self) -> None:
        """Return once the broker has accepted everything sent."""
        while count := len(self._waiting):
            deadline_s = time.monotonic() + REPLY_S
            while len(self._waiting) == count:
                if time.monotonic() > deadline_s:
                    raise BrokerError("it does not answer")
                self.pause(0.1)

    def pause(self, seconds: float) -> None:
        """Serve the connection for at most this long."""
        failed = self._client.loop(seconds)
        if self._refusal or failed:
            raise BrokerError(self._refusal or "the connection was lost")

    def disconnect(self) -> None:
        """Leave without the last will."""
        self._client.disconnect()

    def close(self) -> None:
        if link := self._client.socket():
            with suppress(OSError):
                link.close()
        self._client.on_connect = self._client.on_publish = None  # else a cycle keeps paho's own sockets open

    def _on_connect(self, client: Client, userdata: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        self._on_publish(client, userdata, 0, reason, properties)

    def _on_publish(self, client: Client, userdata: Any, number: int, reason: ReasonCode, properties: Any) -> None:
        subject = self._waiting.pop(number, "a message")
        if reason.is_failure:
            self._refusal = f"it refused {subject} ({reason})"


def read_password(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            password = file.read(MAX_PASSWORD_BYTES).strip()
    except OSError as error:
        raise BrokerError(f"password_file {path} cannot be read ({error.strerror})") from None
    except UnicodeError:  # its text would quote the password
        password = ""
    if not password or not password.isprintable() or len(password.encode()) >= MAX_PASSWORD_BYTES:
        raise BrokerError(f"password_file {path} must hold the password alone, on one line, saved as UTF-8")
    return password


def _tls_context(settings: Mqtt) -> ssl.SSLContext:
    """It verifies the broker's certificate and name, and no setting turns that off."""
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise BrokerError(f"ca_file {settings.ca_file} is not a readable PEM file ({error.strerror})") from None
    if settings.cert_file:
        try:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")  # never prompts
        except OSError as error:
            raise BrokerError(
                f"cert_file {settings.cert_file} and its key must be readable PEM files, with no passphrase "
                f"({error.strerror})"
            ) from None
    return context
