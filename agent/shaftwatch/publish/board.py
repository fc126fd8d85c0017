"""The latest snapshot. Every publisher reads it here, so that none can show old data as fresh."""

import threading
import time

import msgspec
from msgspec.structs import replace

from shaftwatch.levels import Level, worst
from shaftwatch.publish.link import Update
from shaftwatch.readings import Quality, Reading
from shaftwatch.snapshot import AgentStatus, MachineStatus

STALE_AFTER_S = 5.0  # real seconds, whatever the agent's clock does


class View(msgspec.Struct, frozen=True):
    status: AgentStatus
    fresh: bool
    advanced_s: float  # when the monitor was last seen to advance, by the monotonic clock; 0 if never

    def to_json(self) -> bytes:
        return msgspec.json.encode({"fresh": self.fresh, **msgspec.structs.asdict(self.status)})

    def as_stale(self) -> "View":
        return View(_without_readings(self.status), False, self.advanced_s)


class Board:
    def __init__(self, first: Update) -> None:
        self._lock = threading.Lock()  # MQTT has a thread of its own
        self._view = View(first.status, False, 0.0)
        self.post(first)

    def post(self, update: Update) -> None:
        with self._lock:
            self.last_event_id = update.last_event_id
            if update.advancing:
                self._view = View(update.status, True, update.taken_s)
            else:
                self._view = replace(self._view, status=update.status).as_stale()

    def view(self) -> View:
        """The same object until something changes."""
        with self._lock:
            if self._view.fresh and time.monotonic() - self._view.advanced_s > STALE_AFTER_S:
                self._view = self._view.as_stale()
            return self._view


def _without_readings(status: AgentStatus) -> AgentStatus:
    """A stalled monitor is treated like a lost sensor: it gives no numbers, is never normal, and clears no alarm."""
    return replace(status, machines={name: _blank(machine) for name, machine in status.machines.items()})


def _blank(machine: MachineStatus) -> MachineStatus:
    channels = {
        name: replace(
            channel,
            value=None,
            quality=Quality.STALE,
            cause="",
            level=worst([channel.level, Level.UNKNOWN]),
            assessment=None,
            trend_per_h=None,
        )
        for name, channel in machine.channels.items()
    }
    return replace(
        machine,
        level=worst([machine.level, Level.UNKNOWN]),
        annunciated=worst([machine.annunciated, Level.UNKNOWN]),
        speed=None,
        speed_quality=Quality.STALE,
        channels=channels,
        signals=dict.fromkeys(machine.signals, Reading.bad(Quality.STALE)),
        gas_path=None,
    )
