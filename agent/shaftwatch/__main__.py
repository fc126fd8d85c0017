"""The `shaftwatch` command."""

import os

from shaftwatch.cli import program

# The gateway's arrays are tiny, so a pool of BLAS threads would only cost memory.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

main = program("shaftwatch.commands", "Watch gas turbines from a gateway and warn before a vibration trip.")

if __name__ == "__main__":
    main()
