"""The agent's CPU, memory and missed polls, with a model on every channel and the journal on its defaults.

The baseline for the first row is ThingsBoard IoT Gateway 3.8.5, only polling and publishing: 7.1 % of a core and
63 MiB. Those figures are stated, not measured here, since that program contacts its maker when it starts.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import agent_rig as rig
import numpy as np
from msgspec.structs import replace

from shaftwatch.config.site import load_config
from shaftwatch.journal import store, timeline
from shaftwatch.journal.chunks import put_chunks
from shaftwatch.journal.database import open_for_writing
from shaftwatch.journal.recorder import Recorder
from shaftwatch.journal.sources import sources_of
from shaftwatch.readings import SPEED, Reading
from shaftwatch.service.clock import Clock
from shaftwatch.simulator.turbine import DAY_S, simulate

# machines, channels beside the speed, seconds between polls, and the targets for % of a core and MiB
CASES = {"small": (1, 15, 0.1, 2.5, 80), "fleet": (100, 4, 1.0, 50, 200)}


def fit_model(folder, channels):
    run, noise = simulate("healthy", 60 * DAY_S, 1800.0, 1), np.random.default_rng(0)
    columns = [run.vibration_mm * noise.normal(1, 0.01, len(run.time_s)) for _ in range(channels)]
    names = [f"v{at}" for at in range(1, channels + 1)]
    history, model = folder / "history.csv", folder / f"model-{channels}"
    table = np.column_stack([1.75e9 + run.time_s, run.speed_rpm, *columns])
    np.savetxt(history, table, "%.10g", ",", header=",".join(["time", "speed", *names]), comments="")
    options = [
        "--trip",
        "0.22",
        "--unit",
        "mm",
        "--no-report",
        "--out",
        model,
        *(f"--vibration={name}" for name in names),
    ]
    if not model.exists():
        subprocess.run(
            [sys.executable, "-m", "shaftwatch_training", "fit", history, *options], check=True, capture_output=True
        )
    return model


def record_history(config_path, days=5):
    """The models rebuild their state from this at the start, as on a gateway that has been in service."""
    config, noise = load_config(config_path), np.random.default_rng(0)
    sources = sources_of(config.machines["GT-1"])
    recorder, saved = Recorder("GT-1", sources, config.journal, 60.0), timeline.Timeline(Clock(), None).saved()
    for minute in range(-days * 1440, 0):
        readings = {name: Reading(noise.normal(rig.NORMAL_COUNTS, 20) * rig.MM_PER_COUNT) for name in sources}
        recorder.add(60.0 * minute, readings | {SPEED: Reading(noise.normal(rig.RPM, 5))})
    chunks = [chunk for chunk in recorder.take() if chunk.tier == "history"]
    config.state_dir.mkdir()
    with closing(open_for_writing(config.state_dir)) as database, database:
        put_chunks(database, (replace(chunk, machine=name) for name in config.machines for chunk in chunks))
        store.put_state(database, {timeline.KEY: store.encode(saved)})


def family(pid):
    children = (child for tasks in Path(f"/proc/{pid}/task").glob("*/children") for child in tasks.read_text().split())
    return [pid, *(member for child in children for member in family(child))]


def cpu_s(pid):
    fields = [Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split() for member in family(pid)]
    return sum(int(ticks) for each in fields for ticks in each[11:15]) / os.sysconf("SC_CLK_TCK")


def peak_mib(pid):
    statuses = [Path(f"/proc/{member}/status").read_text() for member in family(pid)]
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024


def missed_polls(reads, interval_s):
    times_s = defaultdict(list)
    for time_s, unit, _ in reads:
        times_s[unit].append(time_s)
    gaps_s = (later - earlier for each in times_s.values() for earlier, later in pairwise(each))
    return sum(max(0, round(gap_s / interval_s) - 1) for gap_s in gaps_s)


def measure(name, models, seconds):
    count, channels, interval_s, cpu_target, memory_target = CASES[name]
    model = fit_model(models, channels)
    with tempfile.TemporaryDirectory() as scratch, rig.device() as device:
        folder = Path(scratch)
        machines = {
            f"GT-{unit}": rig.machine(unit, channels, shutil.copytree(model, folder / f"GT-{unit}"))
            for unit in range(1, count + 1)
        }
        config = rig.write_config(folder, device, machines, poll_interval=f"{interval_s}s")
        record_history(config)
        started_s = time.monotonic()
        with rig.agent(config) as process:
            rig.wait_for_models(config)
            loading_s = time.monotonic() - started_s
            before_s, first = cpu_s(process.pid), len(device.reads)
            time.sleep(seconds)
            percent, mib = 100 * (cpu_s(process.pid) - before_s) / seconds, peak_mib(process.pid)
            starting, missed = (missed_polls(part, interval_s) for part in (device.reads[:first], device.reads[first:]))
    print(f"{count} x (speed + {channels} channels) at {1 / interval_s:g} Hz, for {seconds:g} s")
    print(f"  % of a core   {percent:7.2f}  target {cpu_target:<4} {rig.verdict(percent, cpu_target)}")
    print(f"  peak MiB      {mib:7.1f}  target {memory_target:<4} {rig.verdict(mib, memory_target)}")
    print(f"  missed polls  {missed:7}  target 0    {rig.verdict(missed, 0)}")
    print(f"  before that, the models took {loading_s:.0f} s to start, with {starting} missed polls")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", choices=list(CASES), action="append")
    parser.add_argument("--seconds", type=float, default=130, help="the default takes in two of the journal's batches")
    parser.add_argument("--models", type=Path, help="keep the fitted models in this folder, and reuse them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, rig.bytecode_cache():
        for name in options.case or CASES:
            measure(name, options.models or Path(scratch), options.seconds)


if __name__ == "__main__":
    main()
