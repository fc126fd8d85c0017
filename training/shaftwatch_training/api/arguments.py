"""Turns a notebook's arguments into the commands' options, and refuses what the commands would."""

import datetime
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict, TypeVar, get_args

import msgspec

from shaftwatch.durations import parse_duration
from shaftwatch.errors import InputError
from shaftwatch_training.history import ReadOptions
from shaftwatch_training.history.options import DateOrder, DecimalMark, TimeUnit

T = TypeVar("T")
PathLike = str | os.PathLike[str]
Duration = str | datetime.timedelta
Texts = str | Sequence[str]


class Reading(TypedDict, total=False):
    """How to read a history: the options of docs/history-files.md."""

    time: str
    speed: str
    vibration: Texts
    date_order: DateOrder
    decimal: DecimalMark
    timezone: str
    time_unit: TimeUnit
    sheet: str
    encoding: str
    missing: float | Sequence[float]
    good_quality: Texts
    hold: Duration
    where: Texts


def read_options(reading: Reading) -> ReadOptions:
    given: dict[str, Any] = {name: value for name, value in reading.items() if value is not None}
    if unknown := given.keys() - Reading.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    for name in given.keys() & {"vibration", "missing", "good_quality", "where"}:
        given[name] = several(given[name])
    given["hold"] = seconds("hold", given.get("hold"), zero=True)
    try:
        return msgspec.convert(given, ReadOptions)
    except msgspec.ValidationError as error:
        raise InputError(f"A reading option is wrong: {error}. See docs/history-files.md.") from None


def several(values: Any) -> tuple[Any, ...]:
    """A single value stands for a list of one."""
    return (values,) if isinstance(values, str | int | float) else tuple(values)


def limits(trip: float | Mapping[str, float]) -> dict[str, float]:
    try:
        return {name: float(limit) for name, limit in (trip if isinstance(trip, Mapping) else {"": trip}).items()}
    except (TypeError, ValueError):
        raise InputError(f"trip is {trip!r}, but must be a number, or a dict of one for each channel.") from None


def date_ranges(name: str, values: Texts) -> tuple[str, ...]:
    """A lone date stands for its day, so a start and an end would pass for two days."""
    ranges = tuple(map(str, several(values)))
    if len(ranges) == 2 and ".." not in " ".join(ranges):
        raise InputError(
            f"{name} could be one range or two days. Write '{ranges[0]}..{ranges[1]}', or each day as START..END."
        )
    return ranges


def pairs(values: Texts | Mapping[str, str]) -> tuple[str, ...]:
    """A mapping as the command line's NAME=VALUE."""
    return tuple(map("=".join, values.items())) if isinstance(values, Mapping) else several(values)


def parsed(name: str, value: object, parse: Callable[[str], T]) -> T:
    try:
        return parse(str(value))
    except ValueError as error:
        raise InputError(f"{name} is {value!r}, but {error}.") from None


def seconds(name: str, value: Duration | None, zero: bool = False) -> float | None:
    if value is None:
        return None
    found = value.total_seconds() if isinstance(value, datetime.timedelta) else parsed(name, value, parse_duration)
    if found < 0 or not (found or zero):
        raise InputError(f"{name} is {value!r}, but must be longer than zero.")
    return found


def require_choice(name: str, value: str | None, choices: object) -> None:
    """`choices` is a Literal type."""
    if value is not None and value not in get_args(choices):
        raise InputError(f"{name} is {value!r}, but must be one of: {', '.join(get_args(choices))}.")


def checked_seed(seed: int) -> int:
    if seed < 0:
        raise InputError(f"seed is {seed}, but must be zero or more.")
    return seed
