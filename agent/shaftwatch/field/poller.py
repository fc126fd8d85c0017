"""Polls the points of one bus, and reports on the bus itself."""

import asyncio
import time
from collections.abc import Callable

from shaftwatch.config.buses import Bus, Point
from shaftwatch.durations import format_duration
from shaftwatch.events import Code, Event
from shaftwatch.field import codes
from shaftwatch.field.lines import LineReader
from shaftwatch.field.master import Master
from shaftwatch.field.registers import RegisterReader
from shaftwatch.readings import SPEED, Reading, Signal
from shaftwatch.snapshot import BusStatus

# How long a condition must last to be logged, and be over to be cleared. A bus that flaps is logged once.
RAISE_AFTER_S = {codes.BUS_DOWN: 3.0, codes.BUS_ECHO: 0.0, codes.BUS_SLOW: 60.0}
CLEAR_AFTER_S = 10.0
SHORTEST_INTERVAL_S = 0.05  # that a site can set; a sped-up clock polls as fast as it can


class Poller:
    """Hands every point's reading, good or bad, to `deliver` once a poll: a machine at a time, as its reply comes."""

    def __init__(
        self,
        name: str,
        bus: Bus,
        points: dict[Signal, Point],
        interval_s: float,
        deliver: Callable[[dict[Signal, Reading]], None],
        emit: Callable[[Event], None],
    ) -> None:
        self.name, self.bus, self._points, self._interval_s = name, bus, points, interval_s
        self._deliver, self._emit = deliver, emit
        self.reader = LineReader(bus, points) if bus.protocol == "line" else RegisterReader(bus, points)
        self._with_speed = {machine for machine, signal in points if signal == SPEED}
        self._polls = self._missed = 0
        self._raised: set[Code] = set()
        self._changed_s: dict[Code, float] = {}

    @property
    def master(self) -> Master:
        """For others who use the bus. Their requests take turns with the polls."""
        if isinstance(self.reader, LineReader):
            raise TypeError(f"Bus {self.name} does not speak Modbus.")
        return self.reader.master

    def status(self) -> BusStatus:
        reader = self.reader
        counts = reader.counts if isinstance(reader, LineReader) else reader.master.counts
        return BusStatus(
            connected=reader.link.is_open,
            polls=self._polls,
            errors=counts["errors"],
            requests=counts["requests"],
            timeouts=counts["timeouts"],
            damaged=counts["damaged"],
            refusals=counts["refusals"],
            late=counts["late"],
            reconnects=max(reader.link.opens - 1, 0),
            missed_polls=self._missed,
            silent_devices=() if isinstance(reader, LineReader) else reader.silent_devices(),
            problem=reader.link.problem,
        )

    async def run(self) -> None:
        try:
            if not self._points:
                await asyncio.Event().wait()  # the bus serves outputs alone
            await self._keep_polling()
        except asyncio.CancelledError:
            self.reader.link.retire()
            raise
        finally:
            self.reader.link.close()

    async def _keep_polling(self) -> None:
        due_s = time.monotonic()
        while True:
            await self._poll()
            self._polls += 1
            due_s += self._interval_s
            missed = max(int((time.monotonic() - due_s) / self._interval_s), 0)
            due_s += missed * self._interval_s
            self._missed += missed if self._polls > 1 else 0  # the first poll includes opening the link
            self._report(slow=time.monotonic() > due_s and self._interval_s >= SHORTEST_INTERVAL_S)
            if isinstance(self.reader, RegisterReader):
                await self.reader.idle(due_s)
            await asyncio.sleep(due_s - time.monotonic())

    async def _poll(self) -> None:
        """A machine's other signals wait for its speed, if that is on this bus."""
        speed_due = set(self._with_speed)
        waiting: dict[str, dict[Signal, Reading]] = {}
        async for readings in self.reader.poll():
            for signal, reading in readings.items():
                waiting.setdefault(signal[0], {})[signal] = reading
                if signal[1] == SPEED:
                    speed_due.discard(signal[0])
            for machine in [machine for machine in waiting if machine not in speed_due]:
                self._deliver(waiting.pop(machine))
                await asyncio.sleep(0)  # an alarm's coil request goes before the next read

    def _report(self, slow: bool) -> None:
        link = self.reader.link
        echoes = isinstance(self.reader, RegisterReader) and self.master.echoes and not self.bus.echo
        down = bool(link.problem) and time.monotonic() - link.heard_s > self._interval_s
        if self._turns(codes.BUS_DOWN, down):
            self._announce(codes.BUS_DOWN, f"{link.problem}.", f"{self.bus.address} is open again.")
        if self._turns(codes.BUS_ECHO, echoes):
            self._announce(codes.BUS_ECHO, "the adapter sends back an echo of each request.", "the echo has stopped.")
        if self._turns(codes.BUS_SLOW, slow):
            late = f"polls take longer than the {format_duration(self._interval_s)} between them."
            self._announce(codes.BUS_SLOW, late, "polls are on time again.")

    def _turns(self, code: Code, present: bool) -> bool:
        if present == (code in self._raised):
            self._changed_s.pop(code, None)
            return False
        since_s = self._changed_s.setdefault(code, time.monotonic())
        return time.monotonic() - since_s >= (RAISE_AFTER_S[code] if present else CLEAR_AFTER_S)

    def _announce(self, code: Code, raised: str, cleared: str) -> None:
        self._raised ^= {code}
        del self._changed_s[code]
        state, fact = ("raised", raised) if code in self._raised else ("cleared", cleared)
        self._emit(code.event(state, f"Bus {self.name}: {fact}"))
