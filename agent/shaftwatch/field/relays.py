"""Keeps the coils of one device in their wanted states, and proves each by reading it back."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from shaftwatch.config.outputs import Coil
from shaftwatch.field.failures import Failure, Refused, Unrouted
from shaftwatch.field.master import Master

CHECK_S = 2.0  # between read-backs, which also catch a module that has rebooted
RETRY_S = 0.25
LONGEST_RETRY_S = 10.0
FAILURES_TO_FAULT = 3  # in a row; a slow module may show its old state at the first read-back
TICK_S = 0.25  # for what changes with time alone: the heartbeat, and the end of a hold


@dataclass(eq=False)
class Relay:
    name: str
    settings: Coil
    wanted: bool | None = None  # whether it should be active; None leaves the coil as it is
    tried: bool | None = None  # the last state that a write was attempted for
    shown: bool | None = None  # as last read back
    must_write: bool = False
    due_s: float = 0.0
    failures: int = 0
    stuck: bool | None = None  # a state that it would not take, and has not taken since
    fault: str | None = None


class RelayModule:
    """`decide` gives a relay's wanted state. `report` hears when its read-back or its fault changes."""

    def __init__(
        self,
        master: Master,
        relays: list[Relay],
        decide: Callable[[Relay], bool | None],
        report: Callable[[Relay, bool | None], None],
    ) -> None:
        self._master, self._relays, self._decide, self._report = master, relays, decide, report
        self._news = asyncio.Event()
        self._rest_s = 0.0  # since the module last answered

    def wake(self) -> None:
        self._news.set()

    async def run(self) -> None:
        while True:
            self._news.clear()
            if relay := self._most_urgent():
                await self.serve(relay)
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(TICK_S):
                        await self._news.wait()

    async def serve(self, relay: Relay) -> None:
        """One request: a write if one is owed, and otherwise a read-back."""
        coil, before = relay.settings, relay.shown
        try:
            if relay.wanted is not None and (relay.must_write or relay.wanted != relay.tried):
                relay.tried, relay.must_write = relay.wanted, True
                await self._master.write_coil(coil.device, coil.coil, relay.wanted != coil.invert)
                relay.must_write, relay.due_s = False, 0.0
                return
            on = any(await self._master.read(coil.device, "coil", coil.coil, 1))
        except Failure as failure:
            self._unreachable(relay, failure)
        else:
            self._compare(relay, on != coil.invert)
            self._report(relay, before)

    def _most_urgent(self) -> Relay | None:
        """A change goes before everything else, even while the module is resting. A heartbeat's does not."""
        for relay in self._relays:
            relay.wanted = self._decide(relay)
        changed = [relay for relay in self._relays if relay.wanted not in (None, relay.tried)]
        for relay in changed:
            if relay.settings.follows != "heartbeat":
                return relay
        longest_due = min(self._relays, key=lambda relay: relay.due_s)
        if longest_due.due_s <= time.monotonic():
            return longest_due
        return next((relay for relay in changed if not self._rest_s), None)

    def _compare(self, relay: Relay, active: bool) -> None:
        self._rest_s, relay.shown, relay.due_s = 0.0, active, time.monotonic() + CHECK_S
        if relay.wanted not in (None, active):
            relay.stuck, relay.must_write = relay.wanted, True
            state = "on" if active != relay.settings.invert else "off"
            self._fail(relay, f"the coil reads back {state} after it was written. Check that nothing else writes it")
        elif relay.stuck in (None, active):
            relay.failures, relay.stuck, relay.fault = 0, None, None

    def _unreachable(self, asked: Relay, failure: Failure) -> None:
        """A refusal concerns one coil. Any other failure concerns them all, and the module rests."""
        refused = isinstance(failure, Refused) and not isinstance(failure, Unrouted)
        self._rest_s = 0.0 if refused else min(max(2 * self._rest_s, RETRY_S), LONGEST_RETRY_S)
        for relay in [asked] if refused else sorted(self._relays, key=lambda relay: (relay is asked, relay.due_s)):
            relay.shown, relay.must_write = None, True
            self._fail(relay, str(failure))
            if not refused:
                relay.due_s = time.monotonic() + self._rest_s  # in this order, so that each coil takes its turn
            self._report(relay, None)

    def _fail(self, relay: Relay, cause: str) -> None:
        relay.failures += 1
        relay.due_s = time.monotonic() + (RETRY_S if relay.failures < FAILURES_TO_FAULT else CHECK_S)
        if relay.failures >= FAILURES_TO_FAULT:
            coil = relay.settings
            relay.fault = f"{cause} (bus {coil.bus}, device {coil.device}, coil {coil.coil})"
