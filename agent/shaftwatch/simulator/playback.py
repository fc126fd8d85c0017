"""A simulated run as registers or as CSV, and the configuration that reads those registers."""

from pathlib import Path

import numpy as np

from shaftwatch.simulator.scenarios import TRIP_MM
from shaftwatch.simulator.turbine import Run

MM_PER_COUNT = 0.0001
START = np.datetime64("2025-01-01T00:00:00")

MACHINE = {
    "speed": {"bus": "turbine", "register": 0, "unit": "rpm"},
    "vibration": {
        "compressor": {"bus": "turbine", "register": 1, "scale": MM_PER_COUNT, "unit": "mm", "trip": TRIP_MM}
    },
}


def registers_at(run: Run, time_s: float) -> list[int]:
    """After the run's end, its last values stay."""
    row = int(np.searchsorted(run.time_s, time_s, "right")) - 1
    return [round(run.speed_rpm[row]), round(run.vibration_mm[row] / MM_PER_COUNT)]


def write_csv(run: Run, path: Path) -> None:
    whole_seconds = not np.any(run.time_s % 1)
    moments = START + np.round(run.time_s * 1000).astype("timedelta64[ms]")
    times = np.datetime_as_string(moments, unit="s" if whole_seconds else "ms").tolist()
    with path.open("w", encoding="utf-8") as file:
        file.write("time,speed,vibration\n")
        rows = zip(times, run.speed_rpm.tolist(), run.vibration_mm.tolist(), strict=True)
        file.writelines(f"{time},{speed:.0f},{vibration:.4f}\n" for time, speed, vibration in rows)
