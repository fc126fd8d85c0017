"""Turns a YAML value's text into the type that its key needs.

The key decides, never the look of the text. So YAML 1.1 cannot make 010 eight, 1:30 ninety, or a bus named `no` false.
Each ValueError reads on from "is 'x', but", and ends with the remedy.
"""

import math
import re
from collections.abc import Callable
from enum import Enum
from typing import Any, Literal, get_args, get_origin

import msgspec

from shaftwatch.durations import parse_duration

_YES, _NO = {"true", "yes", "on"}, {"false", "no", "off"}


class Duration(float):
    """Seconds, written with a unit."""


class Percent(float):
    """A fraction, written like 5%."""


def parse_scalar(text: str, kind: Any) -> Any:
    if get_origin(kind) is Literal:
        return _choice(text, get_args(kind))
    if isinstance(kind, type) and issubclass(kind, Enum):
        return kind(_choice(text, tuple(member.value for member in kind)))
    return _PARSERS[kind](text)


def check_bounds(value: Any, meta: msgspec.Meta) -> None:
    if meta.gt is not None and value <= meta.gt:
        raise ValueError(f"must be above {meta.gt:.10g}. Raise it")
    if meta.ge is not None and value < meta.ge:
        raise ValueError(f"must be at least {meta.ge:.10g}. Raise it")
    if meta.lt is not None and value >= meta.lt:
        raise ValueError(f"must be below {meta.lt:.10g}. Lower it")
    if meta.le is not None and value > meta.le:
        raise ValueError(f"must be at most {meta.le:.10g}. Lower it")
    if meta.min_length is not None and len(value) < meta.min_length:
        raise ValueError(f"must have a length of at least {meta.min_length}. Add to it")
    if meta.max_length is not None and len(value) > meta.max_length:
        raise ValueError(f"must have a length of at most {meta.max_length}. Shorten it")
    if meta.pattern is not None and not re.search(meta.pattern, value):
        raise ValueError(f"must {meta.description or f'match {meta.pattern}'}. Correct it")


def _choice(text: str, choices: tuple[object, ...]) -> object:
    spelt = {str(choice).lower(): choice for choice in choices}
    word = text.strip().lower()
    if word in spelt:
        return spelt[word]
    if word in _NO and "none" in spelt:
        return spelt["none"]
    raise ValueError(f"must be one of: {', '.join(map(str, choices))}. Choose one")


def _flag(text: str) -> bool:
    word = text.strip().lower()
    if word not in _YES | _NO:
        raise ValueError("must be true or false. Choose one")
    return word in _YES


def _whole(text: str) -> int:
    try:
        return int(text, 0 if re.match(r"\s*[-+]?0[xob]", text, re.IGNORECASE) else 10)
    except ValueError:
        raise ValueError("must be a whole number. Write it like 5200, or in hex like 0x1450") from None


def _number(text: str) -> float:
    try:
        number = float.fromhex(text) if "0x" in text.lower() else float(text)
    except (ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise ValueError("must be a finite number. Write it like 0.22 or 1e-4, with a decimal point and no unit")
    return number


def _percent(text: str) -> Percent:
    if not re.fullmatch(r"\s*(0|\d{1,3}(\.\d+)?\s*%)\s*", text):
        raise ValueError("must be a percentage. Write it with its sign, like 5%")
    return Percent(float(text.replace("%", "")) / 100)


_PARSERS: dict[type, Callable[[str], object]] = {
    str: str,
    bool: _flag,
    int: _whole,
    float: _number,
    Percent: _percent,
    Duration: lambda text: Duration(parse_duration(text)),
}
