"""Works out a new normal from recorded history. The running agent does this, or else the command itself."""

import math
import statistics
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from shaftwatch.config.machines import Machine
from shaftwatch.config.site import Config
from shaftwatch.durations import format_duration
from shaftwatch.errors import InputError, ShaftwatchError
from shaftwatch.events import Event
from shaftwatch.journal.history import Row
from shaftwatch.models.model import load_model
from shaftwatch.models.vibration import VibrationModel
from shaftwatch.monitor import codes
from shaftwatch.monitor.baseline import Baseline
from shaftwatch.monitor.machine import MachineMonitor
from shaftwatch.monitor.pairing import normal_of, pair, scales
from shaftwatch.readings import SPEED
from shaftwatch.service.baselines import Change, read_changes
from shaftwatch.units import format_value
from shaftwatch.updates.store import active_folder

DEFAULT_S = 3600.0
FINE_S = 6 * 3600.0  # as far back as the journal keeps a row a second
GAP_S = 30.0  # a longer one may hide a stop or a sensor swap
MOST_READINGS = 1000


class Wish(msgspec.Struct, frozen=True, kw_only=True):
    machine: str
    channel: str | None = None
    last_s: float | None = None
    undo: bool = False
    dry_run: bool = False
    by: str | None = None
    why: str = ""

    @property
    def history(self) -> tuple[float, float]:
        """The span and the step to ask the journal for."""
        span_s = self.last_s or DEFAULT_S
        return span_s, 0.0 if span_s <= FINE_S else math.inf


class Comparison(msgspec.Struct, frozen=True):
    """A channel's normal at one speed, as low, middle and high, in the site's units."""

    channel: str
    speed: float
    speed_unit: str | None
    unit: str | None
    old: tuple[float, ...]
    new: tuple[float, ...]


class Plan(NamedTuple):
    changes: list[Change]  # to store in place of the machine's
    comparisons: list[Comparison]
    events: list[Event]


def refuse_during_warning(monitor: MachineMonitor, wish: Wish) -> None:
    serious = [alarm for alarm in monitor.board.counting() if alarm.serious]
    if serious and not wish.undo:
        raise ShaftwatchError(
            f"{monitor.name} has {serious[0].code.name} on {serious[0].channel}, so its vibration cannot be taken "
            "as normal. Deal with the cause, reset the alarm if it is latched, and try again."
        )


def make_plan(config: Config, wish: Wish, user: str, rows: Sequence[Row]) -> Plan:
    machine, changes = config.machines[wish.machine], read_changes(config.state_dir, wish.machine)
    before = changes[-1].baselines if changes else {}
    if wish.undo and not changes:
        raise InputError(f"{wish.machine} has no rebaseline to undo. It is judged against its model's own normal.")
    parts = _parts(config, wish)
    if wish.undo:
        changes = changes[:-1]
    else:
        fresh = {name: _record(part, machine, name, rows, wish) for name, part in parts.items()}
        changes = [*changes, Change(user, wish.why, before | fresh)]
    after = changes[-1].baselines if changes else {}
    comparisons = [
        _compare(part, machine, name, before.get(name), after.get(name))
        for name, part in parts.items()
        if before.get(name) != after.get(name)
    ]
    return Plan(changes, comparisons, [_event(wish, user, comparison, after) for comparison in comparisons])


def _parts(config: Config, wish: Wish) -> dict[str, VibrationModel]:
    folder = active_folder(config, wish.machine)
    if folder is None:
        raise InputError(f"{wish.machine} has no model, so it has no normal to replace. Fit and install one.")
    parts = pair(load_model(folder), config.machines[wish.machine])
    if wish.channel is None:
        return {name: part for name, part in parts.items() if config.machines[wish.machine].vibration[name].in_service}
    if wish.channel not in parts:
        raise InputError(f"The model of {wish.machine} has no channel {wish.channel!r}. Use: {', '.join(parts)}.")
    return {wish.channel: parts[wish.channel]}


def _record(part: VibrationModel, machine: Machine, name: str, rows: Sequence[Row], wish: Wish) -> Baseline:
    """The running readings of the period asked for, or else those since the last stop or gap."""
    running_speed = part.spec.normal.running_speed * scales(part, machine, name)[0]
    kept: list[tuple[float, float, float]] = []
    for newer, row in pairwise([*rows[-1:], *reversed(rows)]):
        values = row.values(part.spec.aggregate)
        speed, value = values.get(SPEED), values.get(name)
        unbroken = row.age_s - newer.age_s <= max(GAP_S, 3 * row.period_s)
        if speed is not None and value is not None and speed >= running_speed and (unbroken or wish.last_s):
            kept.append((row.time_s, speed, value))
        elif not wish.last_s and (not unbroken or (speed is not None and speed < running_speed) or _lost(kept, row)):
            break
    if not kept:
        raise InputError(
            f"{wish.machine} {name} has no good readings of a running machine "
            f"{f'in the last {format_duration(wish.last_s)}' if wish.last_s else 'since its last stop or gap'}. "
            "Let the agent watch it run, then try again, or give a longer period with --last."
        )
    thinned = kept[:: -math.ceil(len(kept) / MOST_READINGS)]
    return Baseline(
        start=kept[-1][0] - rows[-1].period_s,
        end=kept[0][0],
        unit=machine.vibration[name].unit or part.spec.unit,
        speed_unit=(machine.speed and machine.speed.unit) or part.spec.speed_unit,
        speeds=[speed for _, speed, _ in thinned],
        values=[value for _, _, value in thinned],
    )


def _lost(kept: list[tuple[float, float, float]], row: Row) -> bool:
    """Whether the sensor was away for long enough to have been swapped."""
    return bool(kept) and kept[-1][0] - row.time_s > GAP_S


def _compare(
    part: VibrationModel, machine: Machine, name: str, old: Baseline | None, new: Baseline | None
) -> Comparison:
    per_speed, scale = scales(part, machine, name)
    after, before = normal_of(part, new), part.spec.normal
    with suppress(InputError):  # a baseline that no longer fits the model must still be replaceable
        before = normal_of(part, old)
    speed = statistics.median(new.in_units(part.spec.speed_unit, None)[0]) if new else part.spec.typical_speed
    bands = (tuple(float(edge * scale) for edge in normal.band(speed)) for normal in (before, after))
    speed_unit = machine.speed.unit if machine.speed else None
    return Comparison(name, speed * per_speed, speed_unit, machine.vibration[name].unit, *bands)


def _event(wish: Wish, user: str, comparison: Comparison, baselines: dict[str, Baseline]) -> Event:
    old, new = (format_value(band[1], comparison.unit) for band in (comparison.old, comparison.new))
    source = "The last rebaseline is undone"
    if not wish.undo:
        baseline = baselines[comparison.channel]
        source = f"A new normal is set from {format_duration(baseline.end - baseline.start)} of running"
    fact = (
        f"{source}: at {format_value(comparison.speed, comparison.speed_unit)} it was {old} and is now {new}. "
        f"By {user}: {wish.why}"
    )
    event = codes.REBASELINE.event("noted", fact, wish.machine, comparison.channel)
    return replace(event, user=user, reason=wish.why)
