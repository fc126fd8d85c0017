"""fleet.yaml."""

import re
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, field, structs

from shaftwatch.config.loader import Duration, Positive, Refusal, Section
from shaftwatch.monitor.steps import Aggregate
from shaftwatch.updates.signed import MOST_SEQUENCE
from shaftwatch_training.history import ReadOptions
from shaftwatch_training.history.options import DateOrder, DecimalMark, TimeUnit
from shaftwatch_training.vibration.options import FitOptions, Predictor, parse_rate

STATE, SUMMARY = "fleet.json", "fleet.html"

_FOLDER_NAME = re.compile(r'(?!\.)[^/\\:*?"<>|]{1,60}(?<![. ])')
Longer = Annotated[Duration, Meta(gt=0)]


class Settings(Section, frozen=True, kw_only=True):
    """Each key but `files` and `sequence` is the option of `fit` with that name."""

    files: tuple[str, ...] | None = None
    sequence: Annotated[int, Meta(ge=0, le=MOST_SEQUENCE)] | None = None
    trip: Positive | dict[str, Positive] | None = None
    unit: str | None = None
    horizon_s: Longer | None = field(default=None, name="horizon")
    step_s: Longer | None = field(default=None, name="step")
    aggregate: Aggregate | None = None
    predictor: Predictor | None = None
    false_alarms: str | None = None
    healthy: tuple[str, ...] | None = None
    exclude: tuple[str, ...] | None = None
    previous: Path | None = None
    seed: Annotated[int, Meta(ge=0)] | None = None
    time: str | None = None
    speed: str | None = None
    vibration: tuple[str, ...] | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    timezone: str | None = None
    time_unit: TimeUnit | None = None
    sheet: str | None = None
    encoding: str | None = None
    missing: tuple[float, ...] | None = None
    good_quality: tuple[str, ...] | None = None
    hold: Duration | None = None
    where: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        try:
            parse_rate(1.0 if self.false_alarms is None else self.false_alarms)
        except ValueError as error:
            raise Refusal("false_alarms", f"is {self.false_alarms!r}, but {error}.") from None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in structs.asdict(self).items() if value is not None}

    def options(self) -> tuple[FitOptions, ReadOptions]:
        given = self.given()
        if self.false_alarms:
            given["false_alarms_a_year"] = parse_rate(self.false_alarms)
        fit, read = (
            {f.name: given[f.name] for f in fields(kind) if f.name in given} for kind in (FitOptions, ReadOptions)
        )
        return FitOptions(**fit), ReadOptions(**read)


class Signing(Section, frozen=True, kw_only=True):
    key: Path
    out: Path

    @classmethod
    def expand(cls, given: dict[str, Any], folder: Path) -> dict[str, Any]:
        return {"out": "signed", **given}


class Fleet(Section, frozen=True, kw_only=True):
    out: Path
    signing: Signing | None = None
    defaults: Settings = Settings()
    machines: dict[str, Settings]

    @classmethod
    def expand(cls, given: dict[str, Any], folder: Path) -> dict[str, Any]:
        return {"out": "models", **given}

    def __post_init__(self) -> None:
        if not self.machines:
            raise Refusal("machines", "is empty. Add a machine.")
        taken = {STATE, SUMMARY}
        for name in self.machines:
            if not _FOLDER_NAME.fullmatch(name):
                rule = 'up to 60 characters, none of / \\ : * ? " < > |, and no dot at either end'
                raise Refusal(f"machines.{name}", f"cannot name a folder, which takes {rule}. Rename it.")
            if name.casefold() in taken:
                raise Refusal(f"machines.{name}", "would share its folder's name on some disks. Rename it.")
            taken.add(name.casefold())
            for key in ("files", "trip"):
                if not getattr(self.settings(name), key):
                    raise Refusal(f"machines.{name}.{key}", "is required, but missing. Add it here or to defaults.")

    def settings(self, name: str) -> Settings:
        return structs.replace(self.defaults, **self.machines[name].given())
