"""Feeds systemd's watchdog only while every bus is polled and its readings are judged."""

import asyncio
import os

from shaftwatch.service import codes
from shaftwatch.service.hub import Hub
from shaftwatch.service.notify import notify


async def run(hub: Hub) -> None:
    interval_s = min(1.0, int(os.environ.get("WATCHDOG_USEC", 4e6)) / 4e6)
    while True:
        stalled = hub.stalled_buses()
        for bus in hub.pollers:
            fact = f"Readings from bus {bus} are no longer being judged." if bus in stalled else None
            hub.set_fault(codes.POLLING_STALLED, fact, f"bus {bus}")
        if not stalled:
            notify("WATCHDOG=1")
        await asyncio.sleep(interval_s)
