"""Keeps a broker supplied with each machine's state and with every event in the journal, in order."""

import hashlib
import re
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing
from itertools import islice
from urllib.parse import quote

import msgspec
from msgspec.structs import asdict

from shaftwatch.config.publish import Mqtt
from shaftwatch.errors import ShaftwatchError
from shaftwatch.events import as_json
from shaftwatch.journal.database import reading
from shaftwatch.journal.store import select_events
from shaftwatch.publish.board import Board, View
from shaftwatch.publish.broker import Connection
from shaftwatch.publish.link import Health, Report, Sent, Setup
from shaftwatch.snapshot import MachineStatus

BATCH = 100  # events between two saves of the position, and so the most that can be repeated
RETRY_S, LONGEST_RETRY_S = 1.0, 30.0
KEPT_INTERVALS = 3
OFFLINE = msgspec.json.encode({"online": False, "fresh": False})


class MqttPublisher:
    """`run` blocks, and so has a thread to itself."""

    def __init__(self, settings: Mqtt, setup: Setup, board: Board, report: Callable[[Report], None]) -> None:
        self._settings, self._state_dir, self._board, self._report = settings, setup.state_dir, board, report
        self._topic = settings.topic or f"shaftwatch/{topic_level(socket.gethostname())}"
        # The same after a restart, so that the broker ends the old session first; different for cloned gateways.
        identity = hashlib.sha256(repr((self._topic, sorted(board.view().status.machines))).encode())
        self._client_id = settings.client_id or f"shaftwatch{identity.hexdigest()[:12]}"
        self._sent_id = setup.sent_event_id
        self._sent_states: dict[str, tuple[object, float]] = {}  # by topic: the gist, and when it is due again
        self._health: Health | None = None
        self.stopping = threading.Event()

    def run(self) -> None:
        pause_s = RETRY_S
        while True:
            began_s = time.monotonic()
            try:
                self._session()
            except Exception as error:  # whatever a broker does, the other publishers must go on
                cause = getattr(error, "strerror", None) or error
                place = f"{self._settings.host} port {self._settings.broker_port}"
                self._tell(f"cannot use the broker at {place}: {cause}. Events wait in the journal.")
            if time.monotonic() - began_s > 2 * LONGEST_RETRY_S:
                pause_s = RETRY_S
            if self.stopping.wait(pause_s):
                return
            pause_s = min(1.5 * pause_s, LONGEST_RETRY_S)

    def _session(self) -> None:
        self._sent_states.clear()
        with closing(Connection(self._settings, self._client_id, f"{self._topic}/status", OFFLINE)) as broker:
            broker.open()
            while not self.stopping.is_set():
                self._send_states(broker, self._board.view())
                self._send_events(broker)
                broker.pause(0.1 if self._sent_id >= self._board.last_event_id else 0.02)
            self._send_states(broker, self._board.view().as_stale())
            broker.send(f"{self._topic}/status", OFFLINE, retain=True)
            self._send_events(broker)
            broker.settle()
            broker.disconnect()

    def _send_states(self, broker: Connection, view: View) -> None:
        """They expire, since a last will can replace only one topic when the gateway loses power."""
        kept_s = KEPT_INTERVALS * self._settings.interval
        gateway = {"online": True, "fresh": view.fresh, **asdict(view.status)}
        gateway["machines"] = levels = {name: machine.level for name, machine in view.status.machines.items()}
        states: dict[str, tuple[object, object]] = {"status": (gateway, (levels, view.status.faults))}
        for name, machine in view.status.machines.items():
            state = {"machine": name, "time": view.status.time, "fresh": view.fresh, **asdict(machine)}
            states[f"machines/{topic_level(name)}"] = state, _gist(machine)
        now_s = time.monotonic()
        for topic, (body, gist) in states.items():
            sent_gist, due_s = self._sent_states.get(topic, (None, 0.0))
            if (view.fresh, gist) != sent_gist or now_s >= due_s:
                self._sent_states[topic] = (view.fresh, gist), now_s + self._settings.interval
                broker.send(f"{self._topic}/{topic}", msgspec.json.encode(body), kept_s, retain=True)
        broker.settle()

    def _send_events(self, broker: Connection) -> None:
        """One batch. The position moves only once the broker has accepted all of it."""
        if self._sent_id < self._board.last_event_id:
            try:
                with reading(self._state_dir) as database:
                    events = list(islice(select_events(database, self._sent_id), BATCH))
            except ShaftwatchError as error:
                self._tell(f"cannot send events. {error}")
                self.stopping.wait(RETRY_S)
                return
            for event in events:
                broker.send(f"{self._topic}/events", msgspec.json.encode(as_json(event)))
            broker.settle()
            if events and events[-1].id:
                self._sent_id = events[-1].id
                self._report(Sent(self._sent_id))
        self._tell(None)

    def _tell(self, problem: str | None) -> None:
        if (health := Health("mqtt", problem)) != self._health:
            self._health = health
            self._report(health)


def topic_level(name: str) -> str:
    """Percent-encodes what MQTT would take for a separator or a wildcard, or would refuse."""
    return re.sub(r"[/+#%\x00-\x1f\x7f-\x9f]", lambda found: quote(found[0], safe=""), name)


def _gist(machine: MachineStatus) -> object:
    """What is sent as soon as it changes. The figures wait for the interval."""
    channels = [(channel.level, channel.quality) for channel in machine.channels.values()]
    return machine.level, machine.speed_quality, channels, machine.alarms, machine.model.state
