"""Time and memory of reading history, against the number of rows and beside plain pandas.

Each reading runs in a process of its own, so that its peak memory is its own. Imports are not timed.
"""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from shaftwatch_training.history import read_history

TARGET_S, TARGET_MIB = 20, 2e9 / 2**20
DAY_FIRST = "%d.%m.%Y %H:%M:%S"
# pandas is told each file's format. shaftwatch has to find it.
PANDAS_OPTIONS = {
    "clean": {},
    "european": {"sep": ";", "decimal": ",", "date_format": DAY_FIRST, "na_values": ["Bad"]},
    "long": {},
}


def write(path: Path, form: str, rows: int) -> None:
    random = np.random.default_rng(0)
    times = pa.array(np.datetime64("2024-01-13", "s") + np.arange(rows))
    speed = pa.array((3000 + random.normal(0, 5, rows)).round(1))
    vibration = pa.array((0.12 + random.normal(0, 0.004, rows)).round(5))
    columns = {"time": times, "speed": speed, "vibration": vibration}
    if form == "european":
        speed, vibration = (pc.replace_substring(cells.cast(pa.string()), ".", ",") for cells in (speed, vibration))
        vibration = pc.if_else(random.random(rows) < 0.001, "Bad", vibration)
        columns = {"time": pc.strftime(times, DAY_FIRST), "speed": speed, "vibration": vibration}
    elif form == "long":
        is_speed = np.arange(rows) % 2 == 0
        columns = {
            "tag": pc.if_else(is_speed, "speed", "vibration"),
            "time": times,
            "value": pc.if_else(is_speed, speed, vibration),
            "quality": pc.if_else(random.random(rows) < 0.001, "Bad", "Good"),
        }
    options = pyarrow.csv.WriteOptions(delimiter=";" if form == "european" else ",", quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns), path, options)


def measure(reader: str, path: Path, form: str, rows: int) -> tuple[float, float]:
    """Seconds, and the process's peak memory in MiB."""
    start_s = time.perf_counter()
    if reader == "pandas":
        read = len(pd.read_csv(path, parse_dates=["time"], **PANDAS_OPTIONS[form]))
    else:
        read = len(read_history([path]).time_s) * (2 if form == "long" else 1)
    took_s = time.perf_counter() - start_s
    if read != rows:
        raise SystemExit(f"{reader} read {read} of {rows} rows")
    return took_s, int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000, 10_000_000])
    parser.add_argument("--forms", nargs="+", choices=PANDAS_OPTIONS, default=list(PANDAS_OPTIONS))
    arguments = parser.parse_args()
    print(f"{'form':9}{'rows':>11}{'s':>7}{'us/row':>8}{'MiB':>6}{'pandas s':>10}{'MiB':>6}{'faster':>8}  20 s, 2 GB")
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with fresh, tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "history.csv"
        for form in arguments.forms:
            for rows in arguments.rows:
                fresh.submit(write, path, form, rows).result()
                ours_s, ours_mib = fresh.submit(measure, "shaftwatch", path, form, rows).result()
                peer_s, peer_mib = fresh.submit(measure, "pandas", path, form, rows).result()
                verdict = "" if rows < 10**7 else "met" if ours_s < TARGET_S and ours_mib < TARGET_MIB else "MISSED"
                print(
                    f"{form:9}{rows:11,}{ours_s:7.2f}{ours_s / rows * 1e6:8.2f}{ours_mib:6.0f}"
                    f"{peer_s:10.2f}{peer_mib:6.0f}{peer_s / ours_s:7.1f}x  {verdict}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
