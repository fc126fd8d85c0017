"""A simulated run as registers or as CSV, and the configuration that reads those registers."""

from pathlib import Path

import numpy as np

from shaftwatch.simulator import gaspath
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
GAS_PATH = gaspath.points("turbine", 2)


def registers_at(run: Run, time_s: float) -> list[int]:
    """After the run's end, its last values stay."""
    row = int(np.searchsorted(run.time_s, time_s, "right")) - 1
    return [
        round(run.speed_rpm[row]),
        round(run.vibration_mm[row] / MM_PER_COUNT),
        *gaspath.registers(run.gas_path, row),
    ]


def write_csv(run: Run, path: Path, with_gas_path: bool = False) -> None:
    moments = START + np.round(run.time_s * 1000).astype("timedelta64[ms]")
    times = np.datetime_as_string(moments, unit="ms" if np.any(run.time_s % 1) else "s").tolist()
    columns = {"speed": run.speed_rpm, "vibration": run.vibration_mm}
    if with_gas_path:
        columns = {"speed [rpm]": run.speed_rpm, "vibration [mm]": run.vibration_mm}
        columns |= {f"{name} [{unit}]": run.gas_path[name] for name, (unit, _) in gaspath.SIGNALS.items()}
    line = "%s" + ",%.5g" * len(columns) + "\n"
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join(["time", *columns]) + "\n")
        file.writelines(line % row for row in zip(times, *(each.tolist() for each in columns.values()), strict=True))
