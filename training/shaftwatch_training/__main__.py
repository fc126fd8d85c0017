"""The `shaftwatch-train` command."""

import sys
from importlib.util import find_spec

from shaftwatch.cli import program

commands = program("shaftwatch_training.commands", "Learn from a machine's history and export models for the gateway.")


def main() -> None:
    if not all(map(find_spec, ["numba", "onnx", "pandas", "scipy"])):
        sys.exit("Error: this is the gateway's install. For training, install again with the extra: '.[train]'")
    commands()


if __name__ == "__main__":
    main()
