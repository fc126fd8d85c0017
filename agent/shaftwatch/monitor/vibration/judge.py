"""Follows one channel with its model, and says how it stands."""

import math
from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from shaftwatch.durations import format_duration
from shaftwatch.models.artmap import UNFAMILIAR, Vote
from shaftwatch.models.normal import Normal
from shaftwatch.models.vibration import VibrationModel
from shaftwatch.monitor.assessment import Assessment, Forecast, Past, State
from shaftwatch.monitor.channel import STAND_IN_ALERT
from shaftwatch.monitor.steps import Aggregate, Stepper
from shaftwatch.monitor.vibration import condition, risk
from shaftwatch.monitor.vibration.departure import CALM_JUDGEMENTS, Departure, Latch
from shaftwatch.monitor.vibration.forecast import Forecaster
from shaftwatch.monitor.vibration.jumps import SUDDEN_SPREADS, JumpWatch
from shaftwatch.monitor.vibration.scaling import ScalingCheck
from shaftwatch.monitor.vibration.scatter import Scatter
from shaftwatch.monitor.vibration.trend import Trend

RECOGNISED_SHARE = 0.9  # of ARTMAP's voters
OUTRUN_AT, CAUGHT_UP_AT = 0.5, 0.2  # how far single readings are above the steps' level, in thresholds for a jump
AVERAGED_AT = 1.5  # if single readings scatter this much more than the history's rows did, those were averages


class VibrationJudge:
    """`trip` and all values are in the site's unit, of which `scale` make one of the model's.

    `normal` replaces the commissioned one after a rebaseline.
    """

    def __init__(self, model: VibrationModel, trip: float, scale: float = 1.0, normal: Normal | None = None) -> None:
        self._classifier, self._spec, self._scale, self._trip = model.classifier, model.spec, scale, trip / scale
        self._normal = normal or model.spec.normal
        self.assessment = Assessment(state="no_data")
        self.steps = 0
        self.needs_refit = not math.isclose(self._trip, self._spec.trip, rel_tol=0.005)
        self.running_speed = self._normal.running_speed
        self.running_vibration = (
            max(0.5 * self._normal.band(self._spec.typical_speed)[1], 1.5 * self._spec.at_rest) * scale
        )
        self._ahead_s = tuple(steps * self._spec.step_s for steps in self._spec.ahead)
        self._stepper = Stepper(self._spec.step_s, self._spec.aggregate, self.running_speed)
        self._scaling = ScalingCheck(self._normal, self._spec.thresholds.sudden)
        self._trend = Trend(self._spec.horizon, self._spec.noise)
        self._departure = Departure(self._spec.thresholds)
        self._jumps = JumpWatch(self._spec.step_s)
        self._scatter = Scatter()
        self._near = STAND_IN_ALERT * self._trip
        self._forecaster = Forecaster(model)
        self._warning = risk.TripWarning(self._spec.horizon)
        self._forecast: Forecast | None = None
        self._vote: Vote | None = None
        self._outrun = Latch(CALM_JUDGEMENTS)  # the readings have jumped ahead of the steps
        self._lifted: Forecast | None = None  # replaces the last step's forecast meanwhile
        self._warned_of_jump = False
        self._at_rest_s = -math.inf

    def update(self, now_s: float, speed: float | None, value: float | None) -> Assessment:
        value = None if value is None else value / self._scale
        step = self._stepper.add(now_s, speed, value)
        judged = False
        if step:
            self.steps += 1
            if step.missed >= self._spec.horizon:
                self._trend.restart()
            if step.speed is not None and step.value is not None and self._knows(step.speed):
                if not self._scaling.collapsed:  # such readings are no evidence of recovery
                    self._take_step(step.speed, step.value)
                judged = True
        if speed is not None and speed < self.running_speed:
            self._pause("stopped")
        elif speed is None or value is None:
            self._pause("no_data")
        elif not self._knows(speed):
            self._pause("unseen_speed")
        else:
            if not step and self._scatter.is_due(now_s):
                self._scatter.add(now_s, self._normal.evidence(speed, value))
                self._choose_aggregate()
            if self._jumps.is_due(now_s, value >= self._near or not self._scaling.passed, between_steps=not judged):
                if not self._scaling.collapsed:
                    self._glance(speed, value, between_steps=not judged)
                judged = True
            if judged or self.assessment.state != "judging":
                self._report(now_s, speed, value, judged)
        return self.assessment

    def survey(self, readings: Iterable[Past]) -> Aggregate:
        for time_s, speed, value in readings:
            if speed is not None and value is not None and self._scatter.is_due(time_s) and self._knows(speed):
                self._scatter.add(time_s, self._normal.evidence(speed, value / self._scale))
        self._choose_aggregate()
        return self._stepper.aggregate

    def trust(self) -> None:
        """Skip the check of the first readings: an earlier judge passed it, and has seen the rise since."""
        self._scaling.passed, self._scaling.ratio = True, None

    @property
    def _changed(self) -> bool:
        return self._departure.changed or self._jumps.jumped

    def _knows(self, speed: float) -> bool:
        return speed >= self.running_speed and self._normal.covers(speed)

    def _choose_aggregate(self) -> None:
        averaged = self._scatter.sigma > AVERAGED_AT * self._normal.usual_spread
        self._stepper.aggregate = "mean" if averaged else self._spec.aggregate

    def _pause(self, state: State) -> None:
        if state == self.assessment.state:
            return
        if state == "stopped":
            self._trend.restart()
            self._warning = risk.TripWarning(self._spec.horizon)
            self._forecast = self._lifted = self._vote = None
            self._warned_of_jump = self._outrun.on = False
        self.assessment = replace(
            self.assessment,
            state=state,
            trip_likely=self.assessment.trip_likely and state != "stopped",
            condition=UNFAMILIAR if state == "unseen_speed" else None,
            normal=None,
            forecast=None,
        )

    def _take_step(self, speed: float, value: float) -> None:
        normal, trend = self._normal, self._trend
        centre = normal.at(speed)[0]
        trend.add(normal.to_log(value) - centre, centre)
        self._departure.step(normal.evidence(speed, value))
        said = self._forecaster.step(trend)
        median, low, high = np.maximum((np.exp(said) - normal.offset) * self._scale, 0.0).tolist()
        coming = min(float(said[0, 0]), trend.ceiling)
        outlook, recognised = self._weigh(speed, centre, trend.level, coming)
        signs = risk.Signs(self._changed, recognised, normal.from_log(coming) >= self._near)
        trip_share = normal.from_log(centre + self._departure.windows.long) / self._trip
        self._warning.update(outlook.probability, signs, trip_share)
        time_to_trip_s = outlook.time_to_trip(self._ahead_s[-1])
        self._forecast = Forecast(self._ahead_s, median, low, high, outlook.probability, time_to_trip_s)
        self._warned_of_jump &= not self._warning.on  # the steps' own warning takes over

    def _jump_threshold(self, speed: float) -> float:
        """However noisy the readings have become, they never raise it past where a fixed alert would stand."""
        fitted, live = self._spec.thresholds.sudden, SUDDEN_SPREADS * self._scatter.sigma
        if live <= fitted:
            return fitted
        return max(fitted, min(live, self._normal.evidence(speed, self._near)))

    def _glance(self, speed: float, value: float, between_steps: bool) -> None:
        """So little evidence warns only near the limit. It lifts the last step's forecast until the steps catch up."""
        threshold = self._jump_threshold(speed)
        level, centre = self._jumps.glance(self._normal.evidence(speed, value), threshold), self._normal.at(speed)[0]
        vibration = self._normal.from_log(centre + level)
        warns = self._jumps.jumped and between_steps and vibration >= self._near
        self._warned_of_jump = warns or (self._warned_of_jump and self._jumps.jumped)
        if warns and self._departure.changed:  # no passing burst, so the warning must not come and go with each peak
            self._warning.force()
        # A gradual fault is far above its normal too, but the steps have followed it and can time it.
        lead = (level - self._trend.level) / threshold
        if not self._outrun.update(raised=warns and lead > OUTRUN_AT, calm=lead < CAUGHT_UP_AT):
            self._lifted = None
        elif lead >= CAUGHT_UP_AT and (old := self._forecast):
            outlook, _ = self._weigh(speed, centre, level, centre + level)
            lift = max(vibration * self._scale - old.median[0], 0.0)
            median, low, high = ([each + lift for each in path] for path in (old.median, old.low, old.high))
            too_sudden_to_time = 0.0, None, None
            self._lifted = Forecast(self._ahead_s, median, low, high, outlook.probability, too_sudden_to_time)

    def _weigh(self, speed: float, centre: float, level: float, coming: float) -> tuple[risk.Outlook, bool]:
        """The outlook from the log vibration to come, and whether ARTMAP recognises this state as a fault."""
        faulty_share, past = 0.0, self._trend.past
        if not self.needs_refit:
            features = condition.describe(self._normal, self._trip, speed, centre, level, past)
            self._vote = self._classifier.classify(features)
            faulty_share = self._vote.shares.get(condition.FAULTY, 0.0)
        gap = self._normal.to_log(self._trip) - coming
        # Rises within the normal wander lead nowhere, and nor do large ratios between values far below the limit.
        telling = self._changed and self._normal.from_log(coming) > risk.LEAST_SHARE * self._trip
        rise, excess = (level - past, level) if telling else (0.0, 0.0)
        return risk.outlook(gap, rise, excess, self._trend.jitter, faulty_share), faulty_share >= RECOGNISED_SHARE

    def _report(self, now_s: float, speed: float, value: float, judged: bool) -> None:
        if (self._departure.at_rest and self._jumps.at_rest) or self._at_rest_s == -math.inf:
            self._at_rest_s = now_s
        low, middle, high = self._normal.band(speed)
        if judged:
            self._scaling.add(speed, value, middle)
        trusted, blind = self._scaling.passed, self._scaling.collapsed
        self.assessment = Assessment(
            state="judging",
            changed=trusted and self._changed,
            trip_likely=trusted and (self._warning.on or self._warned_of_jump),
            mismatch=self._scaling.ratio is not None,
            why=self._why(now_s, value, middle),
            condition=UNFAMILIAR if blind else self._vote.label if self._vote else None,
            normal=(low * self._scale, middle * self._scale, high * self._scale),
            forecast=None if blind else self._lifted or self._forecast,
        )

    def _why(self, now_s: float, value: float, usual: float) -> str:
        if self._scaling.ratio is not None:
            return f"The readings are {self._scaling.ratio:.2g} times the model's normal for their speed."
        if not (self._changed or self._warning.on):
            return ""
        reasons = []
        if self._changed:
            since = format_duration(now_s - self._at_rest_s)
            share = value / usual - 1 if usual else math.inf
            distance = f"{100 * share:.0f} % above" if 0 < share < math.inf else "away from"
            evidence = self._departure.evidence if self._departure.changed else "a jump"
            reasons.append(f"It is {distance} its normal for this speed, after {evidence} that began {since} ago.")
        if self._warning.on and self._vote and self._vote.label == condition.FAULTY:
            reasons.append("ARTMAP matches it to states that ended in a trip.")
        return " ".join(reasons)
