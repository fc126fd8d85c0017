"""The long versions of the tests' kills, power cuts, disk faults and clock steps. Needs gcc, unshare and pytest."""

import argparse
import logging
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import hardship

TROUBLES = {
    "nothing wrong": hardship.undisturbed,
    "clock stepping by years": hardship.stepping_clock,
    "disk full": hardship.on_small_disk,
    "disk hung": hardship.hung_disk,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--alarms", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # the device complains of every agent that is killed
    lost = 0
    for name, power_cut in (("SIGKILL", False), ("simulated power cut", True)):
        with tempfile.TemporaryDirectory() as scratch:
            tally, _ = hardship.kill_repeatedly(Path(scratch), options.kills, power_cut, options.seed)
        lost += tally["events lost"] + tally["latches lost"]
        print(f"{name:<24}", ", ".join(f"{count} {what}" for what, count in tally.items()), flush=True)
    for name, trouble in TROUBLES.items():
        with tempfile.TemporaryDirectory() as scratch:
            delays_s, events = trouble(Path(scratch), options.alarms)
        stored = sum((event.code, event.state) == ("TRIP_LIMIT", "raised") for event in events)
        lost += options.alarms - stored
        print(
            f"{name:<24} {stored} of {options.alarms} alarms stored; reply to log line (seen within 2 ms): "
            f"median {1000 * statistics.median(delays_s):.1f} ms, worst {1000 * max(delays_s):.1f} ms",
            flush=True,
        )
    sys.exit(1 if lost else 0)


if __name__ == "__main__":
    main()
