"""Reading history as plants export it. Every command reads through `read_history` or `read_table`.

Names are imported on first use, so that a command's `--help` does not wait for pandas.
"""

import importlib
from typing import TYPE_CHECKING, Any

from shaftwatch_training.history.options import ReadOptions

if TYPE_CHECKING:
    from shaftwatch_training.history.channels import History, read_history
    from shaftwatch_training.history.clock import Clock
    from shaftwatch_training.history.sources import Sources
    from shaftwatch_training.history.table import Table, read_table
    from shaftwatch_training.history.writer import write_csv

__all__ = ["Clock", "History", "ReadOptions", "Sources", "Table", "read_history", "read_table", "write_csv"]

_MODULES = {
    "Clock": "clock",
    "History": "channels",
    "read_history": "channels",
    "Sources": "sources",
    "Table": "table",
    "read_table": "table",
    "write_csv": "writer",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
