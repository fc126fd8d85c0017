"""From a history and the user's options to each channel's running steps."""

import math
from dataclasses import dataclass

import numpy as np

from shaftwatch.durations import format_duration
from shaftwatch.errors import InputError
from shaftwatch.models.vibration import MOST_HORIZON_STEPS
from shaftwatch.monitor.steps import Aggregate, Stepper
from shaftwatch.readings import SPEED
from shaftwatch.units import conversion
from shaftwatch_training.history import History
from shaftwatch_training.history.names import key, split_unit
from shaftwatch_training.vibration.normal import Array, Mask, find_running_speed
from shaftwatch_training.vibration.options import FitOptions

LEAST_STEPS = 60
SPARE_STEPS = 10  # of those, so many may be stopped or unreadable
LEAST_STEP_S = 0.1
USUAL_HORIZON_S = 10 * 3600.0


@dataclass(frozen=True)
class ChannelSteps:
    name: str
    unit: str | None
    speed_unit: str | None
    speed_column: str | None
    trip: float
    step_s: float
    horizon: int  # in steps
    aggregate: Aggregate
    running_speed: float
    speed: Array
    value: Array
    commissioning: Mask  # the steps that the normal may be learnt from
    recommissioned: bool  # those steps were named: by --healthy, or by a rebaseline on the gateway
    readings: tuple[Array, Array]  # the speeds and values that the steps were made from


def plan_steps(history: History, options: FitOptions) -> tuple[float, int]:
    """The step in seconds, and the horizon in steps."""
    period_s = max(history.period_s, LEAST_STEP_S)
    step_s = options.step_s or period_s
    if step_s < 0.9 * period_s:
        raise InputError(
            f"--step is {format_duration(step_s)}, but the history allows no less than {format_duration(period_s)}. "
            "Interpolating would leak later samples into earlier ones. Leave --step out, or lengthen it."
        )
    if options.horizon_s is None:
        return step_s, int(np.clip(min(USUAL_HORIZON_S, len(history.time_s) * period_s / 20) / step_s, 5, 600))
    if options.horizon_s / step_s > MOST_HORIZON_STEPS and options.step_s is None:
        step_s *= math.ceil(options.horizon_s / step_s / 600)
    horizon = round(options.horizon_s / step_s)
    if not 1 <= horizon <= MOST_HORIZON_STEPS:
        raise InputError(
            f"--horizon is {format_duration(options.horizon_s)}, but must be 1 to {MOST_HORIZON_STEPS} steps of "
            f"{format_duration(step_s)}. Change --horizon or --step."
        )
    return step_s, horizon


def channel_steps(history: History, name: str, options: FitOptions, running_speed: float | None) -> ChannelSteps:
    step_s, horizon = plan_steps(history, options)
    aggregate = options.aggregate or ("mean" if step_s >= 1.5 * history.period_s else "last")
    unit, value = _in_unit(history, name, options.unit)
    slips = np.isin(history.time_s, [slip.time_s for slip in history.slips if slip.channel in (name, SPEED)])
    value = np.where(slips | in_ranges(history, history.time_s, options.exclude), np.nan, value)
    running_speed = running_speed or find_running_speed(history.speed)
    stepper = Stepper(step_s, aggregate, running_speed)
    time_s, speed, stepped = running_steps(history.time_s, history.speed, value, stepper, running_speed)
    commissioning = (
        in_ranges(history, time_s, options.healthy)
        if options.healthy
        else time_s >= history.rebaselined_s.get(name, -math.inf)
    )
    trip = _trip(history, name, options)
    _require_enough(history, name, int(commissioning.sum()), step_s, options)
    _require_plausible(name, stepped[commissioning], trip)
    return ChannelSteps(
        name=name,
        unit=unit,
        speed_unit=history.units.get(SPEED),
        speed_column=history.speed_column,
        trip=trip,
        step_s=step_s,
        horizon=horizon,
        aggregate=aggregate,
        running_speed=running_speed,
        speed=speed,
        value=stepped,
        commissioning=commissioning,
        recommissioned=bool(options.healthy) or name in history.rebaselined_s,
        readings=(history.speed, value),
    )


def in_ranges(history: History, time_s: Array, ranges: tuple[str, ...]) -> Mask:
    inside = np.zeros(len(time_s), bool)
    for start_s, end_s in map(history.clock.parse_range, ranges):
        inside |= (start_s <= time_s) & (time_s < end_s)
    return inside


def running_steps(time_s: Array, speed: Array, value: Array, stepper: Stepper, running_speed: float) -> Array:
    """The time, speed and value of each step that ends with the machine running, as three rows."""
    speeds, values = (np.where(np.isnan(each), np.array(None), each).tolist() for each in (speed, value))
    ended = map(stepper.add, (time_s - time_s[0]).tolist(), speeds, values)
    table = np.array([(at_s, *step[:2]) for at_s, step in zip(time_s.tolist(), ended, strict=True) if step], float)
    return np.ascontiguousarray(table[(table[:, 1] >= running_speed) & np.isfinite(table[:, 2])].T)


def _in_unit(history: History, name: str, wanted: str | None) -> tuple[str | None, Array]:
    found = history.units.get(name)
    try:
        return wanted or found, history.vibration[name] * conversion(found, wanted)
    except ValueError as error:
        raise InputError(f"{name} is in {found}, but --unit is {wanted}: {error}. Correct --unit.") from error


def _trip(history: History, name: str, options: FitOptions) -> float:
    given = {"": options.trip} if isinstance(options.trip, float | int) else options.trip
    known = {"", *map(key, [*history.vibration, *history.dead])}
    trips = {key(text if key(text) in known else split_unit(text)[0] or text): trip for text, trip in given.items()}
    if unknown := set(trips) - known:
        raise InputError(f"--trip names {min(unknown)}, but the channels are {', '.join(history.vibration)}.")
    trip = trips.get(key(name), trips.get(""))
    if trip is None:
        raise InputError(f"{name} has no trip limit. Add --trip '{name}=VALUE'.")
    if not 0 < trip < math.inf:
        raise InputError(f"The trip limit of {name} is {trip}, but must be above zero. Correct --trip.")
    return float(trip)


def _require_enough(history: History, name: str, steps: int, step_s: float, options: FitOptions) -> None:
    if steps >= LEAST_STEPS - SPARE_STEPS and np.ptp(history.time_s) >= (LEAST_STEPS - 1.5) * step_s:
        return
    if not (history.speed > 0).any():
        raise InputError("The speed is never above zero, so the machine never ran. Check the export and --speed.")
    within = " in the --healthy ranges" if options.healthy else " outside --exclude" if options.exclude else ""
    needed = f": {format_duration(LEAST_STEPS * step_s)} of running at this step" if history.period_s else ""
    remedy = ", or name the other channels with --vibration" if len(history.vibration) > 1 else ""
    raise InputError(
        f"{name} has {steps} usable rows{within} with the machine running, but a model needs {LEAST_STEPS}{needed}. "
        f"Give more history{remedy}."
    )


def _require_plausible(name: str, value: Array, trip: float) -> None:
    usual = float(np.quantile(value, 0.4))
    if usual >= trip or trip > 200 * np.quantile(value, 0.95):
        raise InputError(
            f"{name} usually reads {usual:.3g}, which does not fit a trip limit of {trip:g}. "
            "Check that --trip is in the same unit as the history, and that the sensor works."
        )
