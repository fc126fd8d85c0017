"""A fleet of simulated turbines, fitted on one core, on all cores and on a local Dask cluster.

Every file of every model, its report included, must be the same each time. Exits 1 if one is not.
"""

import argparse
import json
import logging
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from distributed import LocalCluster
from fit_and_replay import frame_of

from shaftwatch.simulator.scenarios import SCENARIOS, TRIP_MM
from shaftwatch.simulator.turbine import DAY_S, simulate


def write_histories(folder: Path, machines: int, days: float) -> list[str]:
    """Every other machine is healthy, and the rest take the scenarios in turn."""
    names = [f"GT-{number:02}" for number in range(machines)]
    for number, name in enumerate(names):
        scenario = list(SCENARIOS)[number // 2 % len(SCENARIOS)] if number % 2 else "healthy"
        frame_of(simulate(scenario, days * DAY_S, seed=number)).to_csv(folder / f"{name}.csv", index=False)
    return names


def run(folder: Path, names: list[str], out: str, *words: str) -> tuple[float, int, dict[str, dict[str, bytes]]]:
    """Seconds, how many machines were fitted, and each one's files."""
    defaults = {"files": "{machine}.csv", "trip": TRIP_MM}
    (folder / "fleet.yaml").write_text(json.dumps({"out": out, "defaults": defaults, "machines": dict.fromkeys(names)}))
    command = [sys.executable, "-m", "shaftwatch_training", "fleet", str(folder / "fleet.yaml"), "--json", *words]
    start_s = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    took_s = time.perf_counter() - start_s
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    fitted = sum(machine["result"] == "fitted" for machine in json.loads(done.stdout)["machines"])
    return took_s, fitted, {name: {f.name: f.read_bytes() for f in (folder / out / name).iterdir()} for name in names}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=int, default=50)
    parser.add_argument("--days", type=float, default=90, help="of each history, at 30 min")
    parser.add_argument("--workers", type=int, default=2, help="of the Dask cluster")
    arguments = parser.parse_args()
    cluster = LocalCluster(
        n_workers=arguments.workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
    )
    ways = {
        "one core": ("one", "--jobs", "1"),
        "all cores": ("all",),
        f"Dask, {arguments.workers} workers": ("dask", "--scheduler", cluster.scheduler_address),
        "again, unchanged": ("one",),
    }
    print(f"{'run':20}{'s':>8}{'faster':>8}{'fitted':>8}  same as on one core")
    with cluster, tempfile.TemporaryDirectory() as folder:
        names, results = write_histories(Path(folder), arguments.machines, arguments.days), []
        for way, words in ways.items():
            results.append(run(Path(folder), names, *words))
            (took_s, fitted, models), (first_s, _, first) = results[-1], results[0]
            same = sum(models[name] == first[name] for name in names)
            print(f"{way:20}{took_s:8.1f}{first_s / took_s:7.1f}x{fitted:8}  {same} of {len(names)}", flush=True)
    sys.exit(any(models != results[0][2] for _, _, models in results))


if __name__ == "__main__":
    main()
