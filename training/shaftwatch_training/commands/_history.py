"""The options of every command that reads history files."""

import functools
from collections.abc import Callable
from typing import Any, get_args

import click

from shaftwatch.durations import parse_duration
from shaftwatch_training.history.options import DateOrder, DecimalMark, ReadOptions, TimeUnit

Command = Callable[..., Any]

_CHANNEL_OPTIONS: dict[str, dict[str, Any]] = {
    "speed": {"metavar": "COL", "help": "The column or tag of shaft speed."},
    "vibration": {"metavar": "COL", "multiple": True, "help": "A column or tag of vibration. Repeat for more."},
}
_TABLE_OPTIONS: dict[str, dict[str, Any]] = {
    "time": {"metavar": "COL", "help": "The column of times."},
    "date_order": {"type": click.Choice(get_args(DateOrder)), "help": "How to read a date such as 01/02/2024."},
    "decimal": {"type": click.Choice(get_args(DecimalMark)), "help": "How to read a number such as 1,234."},
    "timezone": {"metavar": "ZONE", "help": "The zone of times that name none, such as Europe/Oslo.  [default: UTC]"},
    "time_unit": {"type": click.Choice(get_args(TimeUnit)), "help": "What a time column of plain numbers counts."},
    "sheet": {"metavar": "NAME", "help": "The sheet of an Excel workbook."},
    "encoding": {"metavar": "NAME", "help": "The encoding of text that is not Unicode, such as cp1252."},
    "missing": {"type": float, "multiple": True, "help": "A number that means no reading. Repeat for more."},
    "good_quality": {"metavar": "CODE", "multiple": True, "help": "A quality code that means good. Repeat for more."},
    "hold": {"type": parse_duration, "metavar": "DURATION", "help": "How long a tag's value stands until its next."},
    "where": {"metavar": "COL=TEXT", "multiple": True, "help": "Read only such rows, as in machine=GT-1."},
}


def _adding(settings: dict[str, dict[str, Any]]) -> Callable[[Command], Command]:
    def decorate(function: Command) -> Command:
        @functools.wraps(function)
        def with_options(*args: Any, **values: Any) -> Any:
            options = ReadOptions(**{name: values.pop(name) for name in settings})
            return function(*args, read_options=options, **values)

        for name in reversed(settings):
            click.option("--" + name.replace("_", "-"), **settings[name])(with_options)
        return with_options

    return decorate


history_options = _adding(_CHANNEL_OPTIONS | _TABLE_OPTIONS)
"""Adds the reading options to a command, which receives them as `read_options: ReadOptions`."""

table_options = _adding(_TABLE_OPTIONS)
"""The same without --speed and --vibration, for commands that call `read_table`."""
