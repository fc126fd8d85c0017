"""Works out how fast each channel has been changing, for the snapshot."""

import asyncio
from contextlib import suppress

from shaftwatch.errors import ShaftwatchError
from shaftwatch.service.hub import Hub

SPAN_S, SLICES = 3600.0, 30
LEAST_SLICES = 5
INTERVAL_S = 60.0


async def run(hub: Hub) -> None:
    while True:
        for name, machine in hub.config.machines.items():
            slopes = {}
            with suppress(ShaftwatchError):  # the journal reports its own trouble
                trend = await hub.journal.trend(name, SPAN_S, SLICES)
                slopes = {key: slope_per_h(trend.time_s, trend.mean[key]) for key in machine.vibration}
            hub.trends_per_h[name] = slopes
        await asyncio.sleep(max(1.0, INTERVAL_S / hub.clock.speedup))


def slope_per_h(times_s: list[float], values: list[float | None]) -> float | None:
    """By least squares. None with too little to go on."""
    known = [(time_s / 3600, value) for time_s, value in zip(times_s, values, strict=True) if value is not None]
    if len(known) < LEAST_SLICES:
        return None
    middle_h, first = sum(time_h for time_h, _ in known) / len(known), known[0][1]
    spread = sum((time_h - middle_h) ** 2 for time_h, _ in known)
    return sum((time_h - middle_h) * (value - first) for time_h, value in known) / spread
