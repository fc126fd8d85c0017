"""Time of `fit` with its report, and speed of `replay`, through the commands and through the Python API.

The histories are the simulated turbine's. A command's time is that of its whole process. The API is timed after
its import and a first small fit, as in a notebook that is in use.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import shaftwatch_training as st
from shaftwatch.simulator.scenarios import TRIP_MM
from shaftwatch.simulator.turbine import Run, simulate

YEAR_ROWS = 17_520
YEAR_S, LONG_S, STEPS_A_SECOND = 15, 90, 5000


def history(rows: int, period_s: float) -> pd.DataFrame:
    return frame_of(simulate("healthy", rows * period_s, period_s))


def frame_of(run: Run) -> pd.DataFrame:
    times = pd.Timestamp("2025-01-01") + pd.to_timedelta(run.time_s, unit="s")
    return pd.DataFrame({"time": times, "speed": run.speed_rpm, "vibration": run.vibration_mm})


def train(*words: object, **environment: str) -> None:
    command = [sys.executable, "-m", "shaftwatch_training", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, check=False)
    if done.returncode or "Warning:" in done.stderr:
        raise SystemExit(done.stderr)


def seconds(work: Callable[[], object]) -> float:
    start_s = time.perf_counter()
    work()
    return time.perf_counter() - start_s


def show(work: str, way: str, figure: float, unit: str, target: float | None) -> None:
    met = "" if target is None else "met" if (figure <= target) == (unit == "s") else "MISSED"
    print(f"{work:28}{way:30}{figure:10,.1f} {unit:9}{target or '':>6}  {met}", flush=True)


def measure(name: str, frame: pd.DataFrame, folder: Path, target_s: float) -> None:
    file, model, rows = folder / "history.csv", folder / "model", len(frame)
    frame.to_csv(file, index=False)
    fit = "fit", file, "--trip", TRIP_MM, "--out", model
    with tempfile.TemporaryDirectory() as empty:
        show(
            f"fit {name}",
            "command, first run: compiles",
            seconds(lambda: train(*fit, NUMBA_CACHE_DIR=empty)),
            "s",
            None,
        )
    show(f"fit {name}", "command, --no-report", seconds(lambda: train(*fit, "--no-report")), "s", None)
    show(f"fit {name}", "command", seconds(lambda: train(*fit)), "s", target_s)
    show(f"fit {name}", "API", seconds(lambda: st.fit(frame, trip=TRIP_MM, progress=False).report), "s", target_s)
    replays = {
        "command, with --out": lambda: train("replay", model, file, "--out", folder / "rows.csv"),
        "API": lambda: st.replay(model, frame, progress=False),
    }
    for way, work in replays.items():
        show(f"replay {name}", way, rows / seconds(work), "steps/s", STEPS_A_SECOND)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the long history, 10 s apart; 0 skips it")
    rows = parser.parse_args().rows
    st.fit(history(200, 1800), trip=TRIP_MM, progress=False)
    print(f"{'work':28}{'through':30}{'measured':>10} {'':9}{'target':>6}")
    with tempfile.TemporaryDirectory() as folder:
        measure("a year at 30 min", history(YEAR_ROWS, 1800), Path(folder), YEAR_S)
        if rows:
            measure(f"{rows:,} rows", history(rows, 10), Path(folder), LONG_S)


if __name__ == "__main__":
    main()
