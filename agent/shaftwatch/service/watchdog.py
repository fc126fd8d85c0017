"""Feeds systemd's watchdog only while every bus is polled and its readings are judged."""

import asyncio
import os
import time

from shaftwatch.durations import format_duration
from shaftwatch.service import codes
from shaftwatch.service.hub import Hub, points_on
from shaftwatch.service.notify import notify

GRACE_S = 5.0


async def run(hub: Hub) -> None:
    interval_s = min(1.0, int(os.environ.get("WATCHDOG_USEC", 4e6)) / 4e6)
    allowed_s = {bus: _slowest_poll_s(hub, bus) for bus in hub.assessed_s}
    while True:
        silent_s = {bus: time.monotonic() - hub.assessed_s[bus] for bus in allowed_s}
        stalled = {bus for bus in allowed_s if silent_s[bus] > allowed_s[bus]}
        for bus in allowed_s:
            fact = None
            if bus in stalled:
                fact = f"Nothing from bus {bus} has been judged for {format_duration(silent_s[bus])}."
            hub.set_fault(codes.POLLING_STALLED, fact, f"bus {bus}")
        if not stalled:
            notify("WATCHDOG=1")
        await asyncio.sleep(interval_s)


def _slowest_poll_s(hub: Hub, bus: str) -> float:
    """A dead device is no stall, so there is time for each one to run into its timeouts."""
    devices = {point.device for point in points_on(hub.config, bus).values()}
    return GRACE_S + 3 * hub.config.poll_interval + 4 * hub.config.buses[bus].timeout * len(devices)
