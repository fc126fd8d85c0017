"""Runs the benchmarks in turn. Each measures shaftwatch beside its peer or target, so keep the machine idle."""

import argparse
import subprocess
import sys
from pathlib import Path

SPEED = [
    *("levenberg_marquardt", "time_to_error", "artmap", "model_step", "gas_path_solves", "reading"),
    *("fit_and_replay", "monitor", "agent_load", "agent_latency", "model_switch", "publishers"),
]
OTHERS = ["warning_quality", "cascaded_tanks", "gas_path_data", "fleet", "bus_faults", "durability", "aarch64"]
# Where in the folder of public data each looks. docs/results.md gives the sources.
DATA = {"artmap": "benchmarks", "cascaded_tanks": "benchmarks", "gas_path_data": "gas_path", "warning_quality": "."}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default those of speed; also: {', '.join(OTHERS)}")
    parser.add_argument("--data", type=Path, help="the folder of public data")
    options = parser.parse_args()
    failed = []
    for name in options.names or SPEED:
        print(f"\n== {name}", flush=True)
        if name in DATA and not options.data:
            print("Skipped: it needs --data.")
            continue
        arguments = [options.data / DATA[name]] if name in DATA else []
        if subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments], check=False).returncode:
            failed.append(name)
    sys.exit(f"\nFailed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
