"""What the alarm logic costs on a quiet poll, without a model, and what reading a large configuration costs."""

import argparse
import tempfile
import time
from pathlib import Path
from timeit import repeat

from shaftwatch.config.machines import machine_for_replay
from shaftwatch.config.site import load_config
from shaftwatch.monitor.machine import MachineMonitor
from shaftwatch.readings import SPEED, Reading

TARGET_US = 10.0  # for one channel, so that replay has its time for the model


def least_cpu_s(work):
    return min(repeat(work, timer=time.process_time, number=1, repeat=5))


def poll_us(channels, polls):
    names = [f"channel {number}" for number in range(channels)]
    monitor = MachineMonitor("GT-1", machine_for_replay(dict.fromkeys(names, 0.22), {}))
    readings = {SPEED: Reading(14000.0), **dict.fromkeys(names, Reading(0.1))}
    return 1e6 * least_cpu_s(lambda: [monitor.update(now_s, readings) for now_s in range(polls)]) / polls


def load_ms(machines):
    lines = ["buses: {rack: {protocol: tcp, host: 127.0.0.1}}", "machines:"]
    for number in range(machines):
        lines += [f"  GT-{number}:", f"    speed: {{bus: rack, register: {5 * number}}}", "    vibration:"]
        lines += [f"      c{at}: {{bus: rack, register: {5 * number + at}, trip: 0.22}}" for at in range(1, 5)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "config.yaml")
        path.write_text("\n".join(lines))
        return 1e3 * least_cpu_s(lambda: load_config(path))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polls", type=int, default=20_000)
    polls = parser.parse_args().polls
    print(f"quiet poll, 1 channel        {poll_us(1, polls):7.1f} us  (target {TARGET_US:g})")
    print(f"quiet poll, 4 channels       {poll_us(4, polls):7.1f} us")
    print(f"configuration, 100 machines  {load_ms(100):7.1f} ms")


if __name__ == "__main__":
    main()
