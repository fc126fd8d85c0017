"""How soon the agent acts: reply to log line and coil, start to first poll, and the quick commands."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import agent_rig as rig

MODEL = Path(__file__).parents[1] / "exported_models" / "demo"
HIGH_COUNTS = 2500
OUTPUTS = {"restart_hold": "0s", "coils": {"horn": {"bus": "rack", "coil": 0, "follows": "danger"}}}


def wait_until(condition):
    deadline_s = time.monotonic() + 60
    while not (found := condition()):
        if time.monotonic() > deadline_s:
            raise TimeoutError("The agent did not act.")
        time.sleep(0.005)
    return found


def read_until(log, text):
    next(line for line in log if text in line)
    return time.monotonic()


def alarm_delays_ms(device, log):
    device.reads.clear()
    device.writes.clear()
    device.counts = HIGH_COUNTS
    logged_s = read_until(log, b"TRIP_LIMIT raised")
    replied_s = next(time_s for time_s, _, counts in device.reads if counts == HIGH_COUNTS)
    switched_s = wait_until(lambda: next((time_s for time_s, _, on in device.writes if on), None))
    device.counts = rig.NORMAL_COUNTS
    read_until(log, b"TRIP_LIMIT cleared")
    wait_until(lambda: not device.coils[0])
    return 1000 * (logged_s - replied_s), 1000 * (switched_s - replied_s)


def start_s(device, config):
    device.reads.clear()
    started_s = time.monotonic()
    with rig.agent(config):
        return wait_until(lambda: device.reads)[0][0] - started_s


def command_s(*words):
    started_s = time.monotonic()
    subprocess.run([*rig.SHAFTWATCH, *words], stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - started_s


def report(name, value, target, unit):
    print(f"{name:<46} {value:7.3f} {unit:<2}  target {target:<4} {rig.verdict(value, target)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alarms", type=int, default=300)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, rig.bytecode_cache(), rig.device() as device:
        machines = {"GT-1": rig.machine(1, 1, MODEL, delay="0s")}
        config = rig.write_config(Path(scratch), device, machines, poll_interval="100ms", outputs=OUTPUTS)
        report(
            "start to first poll, median of 5", statistics.median(start_s(device, config) for _ in range(5)), 1.5, "s"
        )
        with rig.agent(config, subprocess.PIPE) as process:
            rig.wait_for_models(config)
            delays_ms = [alarm_delays_ms(device, process.stderr) for _ in range(options.alarms)]
            for name, each in zip(["log line", "coil request"], zip(*delays_ms, strict=True), strict=True):
                worst_ms = statistics.quantiles(each, n=100, method="inclusive")[-1]
                report(f"reply to {name}, 99th percentile of {len(each)}", worst_ms, 10, "ms")
            for words in (["status", "-c", config], ["events", "-c", config], ["--help"]):
                report(f"{words[0]}, median of 9", statistics.median(command_s(*words) for _ in range(9)), 0.2, "s")


if __name__ == "__main__":
    main()
