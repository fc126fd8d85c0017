"""What a user can say about a gas-path fit. Each field is an option of `gaspath fit`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from shaftwatch_training.gaspath.engine.sheet import DataSheet

Baseline = Literal["quadratic", "model"]


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """A signal is written COLUMN or NAME=COLUMN, and a unit NAME=UNIT."""

    engine: "Path | str | DataSheet | None" = None
    load: str | None = None
    conditions: tuple[str, ...] = ()
    sensors: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    baseline: Baseline | None = None
    """Unset, it is the quadratic if there is history, and the engine model if not."""
    label: str | None = None
    severity: str | None = None
    healthy: tuple[str, ...] = ("healthy", "normal", "ok", "none")
    transients: bool = False
    pool: int = 10
    false_alarm_percent: float = 1.0
    step_s: float | None = None
    settle_s: float = 60.0
    hold_s: float = 1800.0
    seed: int = 0
