"""Polls simulated devices on a real pty or socket through mixed faults, on a clock that skips the waiting."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.bus import fast_forward
from support.soak import soak

CASES = {
    "rtu": {"protocol": "rtu", "serial": True},
    "rtu, echo, any order": {"protocol": "rtu", "serial": True, "echo": True, "in_order": False},
    "ascii": {"protocol": "ascii", "serial": True},
    "tcp": {"protocol": "tcp", "serial": False, "in_order": False},
    "rtu-over-tcp": {"protocol": "rtu-over-tcp", "serial": False},
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polls", type=int, default=100_000, help="for each case")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--case", choices=CASES, action="append")
    arguments = parser.parse_args()
    columns = ["polls", "faults", "reopened", "good", "bad", "wrong", "+KiB", "+threads", "+files"]
    print(f"{'case':<22}" + "".join(f"{name:>10}" for name in columns))
    failed = False
    for name in arguments.case or CASES:
        case = dict(CASES[name])
        with tempfile.TemporaryDirectory() as folder:
            place = Path(folder) if case.pop("serial") else None
            counts, growth, status = fast_forward(
                soak(folder=place, polls=arguments.polls, seed=arguments.seed, **case)
            )
        row = [status.polls, counts["faults"], status.reconnects, counts["good"], counts["bad"], counts["wrong"]]
        row += [growth["resident_kib"], growth["threads"], growth["descriptors"]]
        print(f"{name:<22}" + "".join(f"{number:>10}" for number in row), flush=True)
        failed |= bool(counts["wrong"] or growth["threads"] or growth["descriptors"] or growth["resident_kib"] > 1024)
    print("Target: no wrong value, and no growth after the first fifth.", "Missed." if failed else "Met.")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
