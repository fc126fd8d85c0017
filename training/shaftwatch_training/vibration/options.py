"""What the user decides about a fit. Light to import, since `--help` reads it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shaftwatch.durations import parse_duration
from shaftwatch.monitor.steps import Aggregate

Predictor = Literal["auto", "arx", "jordan", "elman", "fcrnn"]

YEAR_S = 365 * 86400.0
_PERIODS_S = {"year": YEAR_S, "month": YEAR_S / 12, "week": 7 * 86400.0, "day": 86400.0}


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    trip: float | Mapping[str, float]  # for every channel, or by name; the name "" stands for the others
    unit: str | None = None
    horizon_s: float | None = None
    step_s: float | None = None
    aggregate: Aggregate | None = None  # by default the mean, where a step holds several rows
    predictor: Predictor = "auto"
    false_alarms_a_year: float | None = None  # by default the previous model's, or else one
    healthy: tuple[str, ...] = ()  # date ranges, as START..END
    exclude: tuple[str, ...] = ()
    previous: Path | None = None
    seed: int = 0


def parse_rate(text: str | float) -> float:
    """A rate such as 1/year, 0.5/month or 1/90d, as a count a year."""
    if not isinstance(text, str):
        return text
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*/\s*(.+?)\s*", text.lower())
    if not found or not float(found[1]) or not (period_s := _PERIODS_S.get(found[2]) or parse_duration(found[2])):
        raise ValueError("must be a count above zero and a period. Write it like 1/year or 2/month")
    return float(found[1]) * YEAR_S / period_s
