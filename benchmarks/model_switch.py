"""Installs and rolls back models under a fast-polling agent, and watches the polls from the device's side."""

import argparse
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from agent_rig import SHAFTWATCH, agent, bytecode_cache, device, machine, verdict, write_config

from shaftwatch.service.client import ask
from shaftwatch_training.signing import generate_keys, load_key, sign_model

DEMO_MODEL = Path(__file__).resolve().parents[1] / "exported_models" / "demo"


def measure(folder: Path, interval_ms: int, installs: int) -> None:
    generate_keys(folder)
    for sequence in range(installs):
        sign_model(DEMO_MODEL, load_key(folder / "signing.key"), "GT-1", sequence, folder / f"{sequence}.swm")
    actions = [*(["install", folder / f"{sequence}.swm"] for sequence in range(installs)), ["rollback"]]
    with device() as server:
        machines = {"GT-1": machine(1, 1, DEMO_MODEL) | {"model": None}}
        updates = {"trusted_keys": ["signing.pub"]}
        config = write_config(folder, server, machines, poll_interval=f"{interval_ms}ms", updates=updates)
        with agent(config) as process:
            while len(server.reads) < 20:
                if process.poll() is not None:
                    sys.exit("The agent did not start.")
                time.sleep(0.1)
            time.sleep(3)  # for the start to be over
            print(f"{'action':<10}{'took':>8}{'longest gap':>14}{'missed polls':>14}  (target 0, at {interval_ms} ms)")
            for words in actions:
                before, first, began_s = missed_polls(folder), len(server.reads) - 1, time.monotonic()
                subprocess.run([*SHAFTWATCH, "model", *words, "-c", config], check=True, stdout=subprocess.DEVNULL)
                took_s, missed = time.monotonic() - began_s, missed_polls(folder) - before
                time.sleep(2 * interval_ms / 1000)
                gap_s = max(later[0] - earlier[0] for earlier, later in pairwise(server.reads[first:]))
                print(f"{words[0]:<10}{took_s:>6.2f} s{1000 * gap_s:>11.0f} ms{missed:>14}  {verdict(missed, 0)}")


def missed_polls(folder: Path) -> int:
    return ask(folder / "state", "status")["buses"]["rack"]["missed_polls"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--interval-ms", type=int, default=50)
    parser.add_argument("--installs", type=int, default=4)
    options = parser.parse_args()
    with bytecode_cache(), tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), options.interval_ms, options.installs)


if __name__ == "__main__":
    main()
