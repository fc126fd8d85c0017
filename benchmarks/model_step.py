"""One whole step of the monitor (forecast distribution, ARTMAP, alarms) beside Chronos-Bolt-tiny's forecast alone."""

import argparse
import statistics
import time

import torch
from chronos import BaseChronosPipeline

from shaftwatch.config.machines import machine_for_replay
from shaftwatch.models.model import load_model
from shaftwatch.monitor.machine import MachineMonitor
from shaftwatch.monitor.pairing import make_judges
from shaftwatch.readings import SPEED, Reading
from shaftwatch.simulator.demo import demo_model
from shaftwatch.simulator.scenarios import TRIP_MM
from shaftwatch.simulator.turbine import DAY_S, simulate

TARGET = 25


def median_s(work, cases):
    times = []
    for case in cases:
        began = time.perf_counter()
        work(case)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    run, model = simulate("bearing", 120 * DAY_S, seed=11), load_model(demo_model())
    machine = machine_for_replay({"vibration": TRIP_MM}, {})
    monitor = MachineMonitor("GT-1", machine)
    monitor.attach(make_judges(model, machine))
    polls = [
        (time_s, {SPEED: Reading(speed), "vibration": Reading(value)})
        for time_s, speed, value in zip(
            *(each.tolist() for each in (run.time_s, run.speed_rpm, run.vibration_mm)), strict=True
        )
    ]
    ours_s = median_s(lambda poll: monitor.update(*poll), polls)
    print(f"shaftwatch: {1e6 * ours_s:.0f} us a step")

    torch.set_num_threads(1)
    peer = BaseChronosPipeline.from_pretrained("amazon/chronos-bolt-tiny")
    values, horizon = torch.tensor(run.vibration_mm, dtype=torch.float32), model.vibration["vibration"].spec.horizon
    for context in (64, 512):
        windows = [values[start : start + context] for start in range(200)]
        theirs_s = median_s(lambda window: peer.predict_quantiles(window, horizon, [0.1, 0.5, 0.9]), windows)
        ratio = theirs_s / ours_s
        print(f"Chronos-Bolt-tiny on {context} past steps: {1e3 * theirs_s:.1f} ms, {ratio:.0f}x (target {TARGET}x)")


if __name__ == "__main__":
    main()
