"""Durations as people write them: 300ms, 3s, 30min, 10h, 7d."""

import re

_SECONDS = {"ms": 0.001, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_SPELLINGS = {
    **{unit: unit for unit in _SECONDS},
    **dict.fromkeys(["sec", "secs", "second", "seconds"], "s"),
    **dict.fromkeys(["m", "mins", "minute", "minutes"], "min"),
    **dict.fromkeys(["hr", "hrs", "hour", "hours"], "h"),
    **dict.fromkeys(["day", "days"], "d"),
}
_DURATION = re.compile(r"\s*(\d{1,12}(?:\.\d*)?|\.\d+)\s*([a-z]+)\s*")


def parse_duration(text: str) -> float:
    """Return seconds. A bare number other than 0 is refused: 300 could mean seconds or milliseconds."""
    if text.strip() == "0":
        return 0.0
    found = _DURATION.fullmatch(text.lower())
    if not found or found[2] not in _SPELLINGS:
        raise ValueError("must be a number with a unit. Write it like 300ms, 3s, 30min, 10h or 7d")
    return float(found[1]) * _SECONDS[_SPELLINGS[found[2]]]


def format_duration(seconds: float) -> str:
    """Round to the unit that a person would use."""
    for unit, least in (("d", 2), ("h", 1.5), ("min", 1.5), ("s", 1)):
        count = seconds / _SECONDS[unit]
        if count >= least:
            return f"{round(count, 1 if count < 10 else 0):g} {unit}"
    return f"{seconds * 1000:.0f} ms" if seconds else "0 s"
