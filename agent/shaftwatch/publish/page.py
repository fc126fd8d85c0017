"""What the status page is sent: every machine in brief, and one in full."""

import asyncio
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from shaftwatch.errors import ShaftwatchError
from shaftwatch.events import Event
from shaftwatch.journal.database import reading
from shaftwatch.journal.store import select_events
from shaftwatch.levels import RANK
from shaftwatch.publish.board import Board, View
from shaftwatch.publish.outlook import forecast_of, unacknowledged
from shaftwatch.publish.trends import SPANS_S, Trends, stored_trend
from shaftwatch.snapshot import MachineStatus

EVENTS = 30


class Page:
    def __init__(self, board: Board, state_dir: Path) -> None:
        self._board, self._state_dir = board, state_dir
        self.trends = Trends(board.view())
        self._events: list[Event] | None = []  # newest first; None while the journal cannot be read
        self._events_id = 0
        self._horizons_s: dict[str, float] = {}  # remembered, so that the scale stays when a forecast pauses
        self._filled: dict[tuple[str, int], bool] = {}  # the trends that have been asked for
        self._asked = asyncio.Event()

    def to_json(self, view: View, choice: Mapping[str, str]) -> bytes:
        """Without a usable choice, it shows the worst machine over twice its horizon or more."""
        machines = view.status.machines
        worst = max(machines, key=lambda name: _urgency(machines[name]))
        selected = choice["machine"] if choice.get("machine") in machines else worst
        span_s = self._span_s(selected, machines[selected], choice.get("span"))
        self._filled.setdefault((selected, span_s), False)
        self._asked.set()
        channels = [
            {
                "name": name,
                "forecast": forecast_of(channel),
                "points": self.trends.rings[selected, name][span_s].points(view.status.time),
            }
            for name, channel in machines[selected].channels.items()
        ]
        return msgspec.json.encode(
            {
                **msgspec.structs.asdict(view.status),
                "gateway": socket.gethostname(),
                "fresh": view.fresh,
                "age_s": time.monotonic() - view.advanced_s if view.advanced_s else None,
                "machines": [_in_brief(name, machine) for name, machine in machines.items()],
                "worst": _in_brief(worst, machines[worst]),
                "selected": selected,
                "machine": machines[selected],
                "channels": channels,
                "span_s": span_s,
                "spans_s": SPANS_S,
                "horizon_s": self._horizons_s.get(selected, 0),
                "events": self._events,
            }
        )

    async def read_journal(self) -> None:
        """Only while someone is looking, and beside the replies, so that a slow disk holds up no client."""
        while True:
            await self._asked.wait()
            self._asked.clear()
            if (last_id := self._board.last_event_id) != self._events_id:
                try:
                    self._events, self._events_id = await asyncio.to_thread(self._recent_events), last_id
                except ShaftwatchError:
                    self._events = None
            for name, span_s in [key for key, filled in self._filled.items() if not filled]:
                self._filled[name, span_s], machine = True, self._board.view().status.machines[name]
                with suppress(ShaftwatchError):
                    stored = await asyncio.to_thread(stored_trend, self._state_dir, name, machine, span_s)
                    self.trends.fill(name, span_s, stored)

    def _recent_events(self) -> list[Event]:
        with reading(self._state_dir) as database:
            return list(islice(select_events(database, newest_first=True), EVENTS))

    def _span_s(self, name: str, machine: MachineStatus, chosen: str | None) -> int:
        for forecast in filter(None, map(forecast_of, machine.channels.values())):
            self._horizons_s[name] = forecast.ahead_s[-1]
        fitting = next((span_s for span_s in SPANS_S if span_s >= 2 * self._horizons_s.get(name, 0)), SPANS_S[-1])
        return next((span_s for span_s in SPANS_S if str(span_s) == chosen), fitting)


def _urgency(machine: MachineStatus) -> tuple[int, int]:
    """A machine that has probably tripped is only `stopped`, but it is the one to look at."""
    return max(RANK[machine.level], RANK[machine.annunciated]), RANK[machine.level]


def _in_brief(name: str, machine: MachineStatus) -> dict[str, object]:
    channels = machine.channels.values()
    shares = [channel.value / (channel.trip * machine.multiplier) for channel in channels if channel.value is not None]
    share = max(shares, default=None)
    return {"name": name, "level": machine.level, "share_of_trip": share, "unacknowledged": unacknowledged(machine)}
