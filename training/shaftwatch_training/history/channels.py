"""One machine's speed and vibration, from the files that a plant exports."""

from dataclasses import dataclass, field, replace

import numpy as np

from shaftwatch.durations import format_duration
from shaftwatch.errors import InputError
from shaftwatch_training.history.catalog import Catalog
from shaftwatch_training.history.cells import Floats
from shaftwatch_training.history.clock import Clock
from shaftwatch_training.history.findings import Findings, counted, listing, quoted
from shaftwatch_training.history.interpolation import Drawn, find_interpolation
from shaftwatch_training.history.names import key, unit_in_name
from shaftwatch_training.history.options import DEFAULTS, ReadOptions
from shaftwatch_training.history.roles import choose_speed, choose_vibration, refuse_several_machines
from shaftwatch_training.history.slips import Slip, find_slips
from shaftwatch_training.history.sources import Sources
from shaftwatch_training.history.table import is_dead, load_table

_FULL_SCALE = (9999, 99999, 999999, 32767, 65535)
_ROUND_PERIODS_S = np.array(
    [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 20, 30]
    + [60 * minutes for minutes in (1, 2, 5, 10, 15, 20, 30)]
    + [3600 * hours for hours in (1, 2, 3, 4, 6, 8, 12, 24, 168)]
)
_LISTED_SLIPS = 20


@dataclass(frozen=True)
class History:
    time_s: Floats
    """Unix seconds, strictly increasing."""
    speed: Floats
    """NaN where unknown."""
    vibration: dict[str, Floats]
    """By channel. NaN where there is no good reading."""
    units: dict[str, str | None]
    """Of "speed" and of each channel."""
    period_s: float
    """The usual time between rows; zero if there is only one."""
    interpolated: bool
    """Whether some vibration values were drawn between samples, and so contain the future."""
    notes: list[str]
    """What was read and what was left out, as sentences."""
    counts: dict[str, int]
    """The same as a table of data quality."""
    clock: Clock
    slips: list[Slip] = field(default_factory=list)
    """Likely typing slips. Their values are still in `speed` and `vibration`."""
    drawn: dict[str, Drawn] = field(default_factory=dict)
    """How each interpolated channel was interpolated."""
    rebaselined_s: dict[str, float] = field(default_factory=dict)
    """From when a channel has a new normal, where the gateway's export marks one."""
    dead: list[str] = field(default_factory=list)
    """Channels that were found unaided, and left out for never reading or never changing."""
    named: bool = False
    """Whether the user named the channels."""
    speed_column: str | None = None
    """The speed's column, if it was named and is not simply "speed"."""

    def measured(self) -> "History":
        """Without interpolated values, where the real ones can be told apart.

        For fitting only: telling them apart looks at later rows.
        """
        recoverable = {name: drawn for name, drawn in self.drawn.items() if drawn.recoverable}
        if not recoverable:
            return self
        real = {name: drawn.real(self.time_s, self.vibration[name]) for name, drawn in recoverable.items()}
        rows = np.any([real.get(name, np.isfinite(values)) for name, values in self.vibration.items()], axis=0)
        vibration = {
            name: np.where(real.get(name, True), values, np.nan)[rows] for name, values in self.vibration.items()
        }
        period_s = _period_s(self.time_s[rows])
        left = {name: drawn for name, drawn in self.drawn.items() if name not in recoverable}
        note = (
            f"Only the real samples of {listing(real)} are used: "
            f"{counted(int(rows.sum()), 'row')}, usually {format_duration(period_s)} apart."
        )
        removed = {
            "Rows used": int(rows.sum()),
            "Interpolated values left out": sum(int((~r).sum()) for r in real.values()),
        }
        return replace(
            self,
            time_s=self.time_s[rows],
            speed=self.speed[rows],
            vibration=vibration,
            period_s=period_s,
            interpolated=bool(left),
            notes=[*self.notes, note],
            counts=self.counts | removed,
            drawn=left,
        )


def read_history(sources: Sources, options: ReadOptions = DEFAULTS) -> History:
    """Read files, folders or a DataFrame. Raises `InputError` for what cannot be read, or could be read in two ways."""
    findings = Findings()
    catalog = Catalog(sources, options, findings)
    if not catalog.has_time:
        names = listing(tag.name for tag in catalog.tags.values())
        raise InputError(f"{catalog.place}: no column is clearly the time. Found: {names}. Name it with --time.")
    refuse_several_machines(catalog)
    speed_tag = choose_speed(catalog, options)
    channels = choose_vibration(catalog, speed_tag, options)
    tags = {"speed": speed_tag, **channels}
    table = load_table(catalog, list(tags.values()), list(channels.values()), [], options, findings)
    time_s, clock = np.asarray(table.time_s), table.clock
    if unused := [tag.name for tag in catalog.tags.values() if tag not in tags.values()]:
        findings.say(f"Not used: {listing(unused, 8)}.")
    speed = table.columns[speed_tag.name]
    vibration = {name: _amplitudes(name, table.columns[tag.name], findings) for name, tag in channels.items()}
    _refuse_if_empty(catalog.place, {speed_tag.name: speed}, vibration, options, findings)
    dead = [] if options.vibration or options.prefer else _dead_channels(vibration, findings)
    vibration = {name: values for name, values in vibration.items() if name not in dead}
    period_s = _period_s(time_s)
    _count_gaps(time_s, period_s, clock, findings)
    slips = _list_slips(time_s, period_s, {"speed": speed, **vibration}, clock, findings)
    drawn = _notice_interpolation(time_s, vibration, findings)
    tags = {name: tag for name, tag in tags.items() if name not in dead}
    units = {name: tag.unit or unit_in_name(tag.name) for name, tag in tags.items()}
    described = [quoted(tag.name) + (f" in {quoted(units[name])}" if units[name] else "") for name, tag in tags.items()]
    chosen = (
        f"Speed is {described[0]}; vibration is {', '.join(described[1:])}; rows are {format_duration(period_s)} apart."
    )
    notes = findings.notes(table.notes[0], chosen)
    counts = {label: findings.counts[label] for label in ("Rows read", "Rows used", *findings.counts)}
    marks = {name: start_s for name, tag in channels.items() if (start_s := catalog.rebaselined_s(tag)) is not None}
    return History(
        time_s=time_s,
        speed=speed,
        vibration=vibration,
        units=units,
        period_s=period_s,
        interpolated=bool(drawn),
        notes=notes,
        counts=counts,
        clock=clock,
        slips=slips,
        drawn=drawn,
        rebaselined_s=marks,
        dead=dead,
        named=bool(options.vibration),
        speed_column=speed_tag.name if options.speed and key(speed_tag.name) != "speed" else None,
    )


def _amplitudes(name: str, values: Floats, findings: Findings) -> Floats:
    impossible = values < 0
    if (values >= min(_FULL_SCALE)).any():
        impossible |= np.isin(values, _FULL_SCALE)
    if not impossible.any():
        return values
    example = f"{values[impossible.argmax()]:g} in {quoted(name)}"
    findings.count("Vibration values left out as negative or full scale", impossible.sum(), example)
    return np.where(impossible, np.nan, values)


def _refuse_if_empty(
    place: str, speed: dict[str, Floats], vibration: dict[str, Floats], options: ReadOptions, findings: Findings
) -> None:
    """A model's own channel may be dead throughout, which `replay` should show. Anything else is a wrong column."""
    for option, columns in (("--speed", speed), ("--vibration", vibration)):
        if not options.prefer and all(np.isnan(values).all() for values in columns.values()):
            why = " ".join(note for note in findings.notes() if note.startswith(("Cells", "Vibration")))
            raise InputError(f"{place}: {listing(columns)} has no good reading. {why} Check the export and {option}.")


def _dead_channels(vibration: dict[str, Floats], findings: Findings) -> list[str]:
    """One dead sensor should not cost the other channels their model."""
    dead = [name for name, values in vibration.items() if len(vibration) > 1 and is_dead(values)]
    if not 0 < len(dead) < len(vibration):
        return []
    findings.say(f"Left out for never changing or having no good reading: {listing(dead)}. Check the sensor.")
    return dead


def _period_s(time_s: Floats) -> float:
    """The median interval. If rounds come early and late, the round figure that they keep to."""
    every = len(time_s) // 100_003 | 1  # a long history's period shows in a part of its intervals
    steps_s = np.round(time_s[1::every] - time_s[:-1:every], 3)
    if not len(steps_s):
        return 0.0
    median_s = float(np.quantile(steps_s, 0.5, method="lower"))
    if np.mean(steps_s == median_s) < 0.5:
        nearest_s = float(_ROUND_PERIODS_S[np.abs(_ROUND_PERIODS_S - median_s).argmin()])
        if abs(nearest_s - median_s) <= 0.1 * nearest_s:
            return nearest_s
    return max(median_s, 0.001)


def _count_gaps(time_s: Floats, period_s: float, clock: Clock, findings: Findings) -> None:
    steps_s = np.diff(time_s)
    if count := (steps_s > 1.75 * period_s).sum():
        longest = int(steps_s.argmax())
        example = f"the longest is {format_duration(steps_s[longest])}, after {clock.show(time_s[longest])}"
        findings.count("Gaps", count, example)


def _list_slips(
    time_s: Floats, period_s: float, columns: dict[str, Floats], clock: Clock, findings: Findings
) -> list[Slip]:
    slips = [slip for name, values in columns.items() for slip in find_slips(name, time_s, period_s, values)]
    for slip in slips[:_LISTED_SLIPS]:
        findings.say(
            f"Likely typing slip: {quoted(slip.channel)} is {slip.value:g} at {clock.show(slip.time_s)}, "
            f"perhaps for {slip.likely:g}."
        )
    findings.count("Likely typing slips", len(slips), "a model does not learn from them; correct them in the file")
    return slips


def _notice_interpolation(time_s: Floats, vibration: dict[str, Floats], findings: Findings) -> dict[str, Drawn]:
    found = {name: drawn for name, values in vibration.items() if (drawn := find_interpolation(time_s, values))}
    for name, drawn in found.items():
        between = f"samples {format_duration(drawn.every_s)} apart" if drawn.every_s else "samples"
        findings.say(
            f"{quoted(name)} was interpolated between {between}. Such values contain the next sample, so forecasts "
            "look better on them than they will be. Export recorded (raw) values if you can."
        )
    return found
