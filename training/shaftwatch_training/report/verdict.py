"""Is the model fit to deploy? docs/report.md gives the rules."""

import statistics
from collections.abc import Iterator
from typing import Literal, get_args

import msgspec
import numpy as np

from shaftwatch.durations import format_duration
from shaftwatch.levels import Level
from shaftwatch_training.history.findings import counted, listing
from shaftwatch_training.report.alarms import PROVEN_A_MONTH, Lead, Rate
from shaftwatch_training.report.backtest import Evidence
from shaftwatch_training.report.forecasts import Skill
from shaftwatch_training.report.record import Record
from shaftwatch_training.report.trial import Trial

Status = Literal["fit", "check", "unproven", "unfit"]  # from best to worst
Reason = tuple[Status, str]

HEADLINES: dict[Status, str] = {
    "fit": "Fit to deploy",
    "check": "Check before deploying",
    "unproven": "Too little evidence to say",
    "unfit": "Not fit to deploy",
}
MOST_FALSE_SHARE = 0.1  # of the tested time
LEAST_JUDGED_SHARE = 0.8
ENDING_STEPS = 15


class Ending(msgspec.Struct, frozen=True):
    """How the channel stood when the machine last ran."""

    level: Level
    above_normal: float | None  # 0.1 is 10 %; None without recent readings at a known speed
    way_to_trip: float | None  # 0 at the normal, 1 at the trip limit


class ChannelVerdict(msgspec.Struct, frozen=True, kw_only=True):
    status: Status
    reasons: list[str]
    ending: Ending | None
    false_alarms: Rate | None = None  # advisories or worse
    false_warnings: Rate | None = None
    false_fixed_alerts: Rate | None = None
    lead: Lead | None = None  # the median over the trips
    trips: int = 0
    simulated: bool = False  # whether those trips are simulated ones
    forecast: Skill | None = None


class Verdict(msgspec.Struct, frozen=True):
    """The worst channel decides."""

    status: Status
    headline: str
    channels: dict[str, ChannelVerdict]


def judge(found: list[Evidence]) -> Verdict:
    channels = {evidence.name: _judge_channel(evidence) for evidence in found}
    status = max((channel.status for channel in channels.values()), key=get_args(Status).index)
    return Verdict(status, HEADLINES[status], channels)


def _judge_channel(evidence: Evidence) -> ChannelVerdict:
    trial, ending = evidence.trial, _ending(evidence.record, evidence.trial)
    reasons: list[Reason] = [("unproven", evidence.doubt)] if evidence.doubt else []
    if trial:
        accepted_a_month = evidence.record.spec.false_alarms_a_year / 12
        reasons += [
            *_on_false_alarms(trial, accepted_a_month, unseen=not evidence.doubt),
            *_on_warning(trial),
            *_on_coverage(trial),
        ]
    if ending and ending.level in (Level.ADVISORY, Level.WARNING):
        advice = "Inspect the machine, and keep the rise out of the normal by naming good dates with --healthy."
        reasons.append(("check", f"Vibration has risen, and is still up when the history ends. {advice}"))
    if ending and ending.level is Level.UNKNOWN:
        reasons.append(("check", "The history ends with no usable reading at a known speed. Check the sensors."))
    if evidence.dead:
        reasons.append(("check", f"There is no model of {listing(evidence.dead)}, whose sensor seems dead. Check it."))
    reasons.sort(key=lambda reason: -get_args(Status).index(reason[0]))
    verdict = ChannelVerdict(status=reasons[0][0], reasons=[text for _, text in reasons], ending=ending)
    if not trial:
        return verdict
    leads = zip(*map(msgspec.structs.astuple, trial.leads), strict=True)
    return msgspec.structs.replace(
        verdict,
        false_alarms=trial.rate(trial.lanes.notice),
        false_warnings=trial.rate(trial.lanes.warning),
        false_fixed_alerts=trial.rate(trial.lanes.fixed),
        lead=Lead(*map(statistics.median, leads)) if trial.leads else None,
        trips=len(trial.leads),
        simulated=bool(trial.simulations),
        forecast=trial.skill,
    )


def _on_false_alarms(trial: Trial, accepted_a_month: float, unseen: bool) -> Iterator[Reason]:
    """One false alarm may be chance, so it takes two to fail a model."""
    notice, rate = trial.lanes.notice, trial.rate(trial.lanes.notice)
    if rate is None:
        yield "unproven", "The test held no healthy running in which to count false alarms."
        return
    fact = f"{counted(rate.count, 'false alarm') if rate.count else 'No false alarm'} in "
    fact += f"{format_duration(rate.running_s)} of healthy running"
    remedy = "Refit with history that covers every load and season."
    if rate.count > 1 and rate.low > accepted_a_month:
        yield "unfit", f"{fact} is clearly more than the {12 * accepted_a_month:.3g} a year accepted. {remedy}"
    elif rate.high > max(PROVEN_A_MONTH, 2 * accepted_a_month):
        needed = format_duration(rate.running_s * rate.high / PROVEN_A_MONTH)
        yield "unproven", f"{fact}, but a monthly rate needs a test of about {needed}."
    else:
        yield "fit", f"{fact} that the model had not seen." if unseen else f"{fact}."
    if count := len(trial.lanes.warning.following("false")):
        yield "unfit" if count > 1 else "check", f"It gave {counted(count, 'false shutdown warning')}. {remedy}"
    if (share := trial.duration_s(notice.rows_of("false")) / trial.running_s) > MOST_FALSE_SHARE:
        yield "check", f"False alarms stood for {100 * share:.0f} % of the test. See whether the machine changed then."


def _on_warning(trial: Trial) -> Iterator[Reason]:
    count, noticed = len(trial.leads), sum(lead.notice_s > 0 for lead in trial.leads)
    trips = counted(count, "recorded trip" if trial.trips else "simulated trip")
    if not count:
        yield "unproven", "The test held no trip, and too little healthy running to lay simulated faults over."
    elif noticed == count:
        yield "fit", f"It gave notice of {'the' if count == 1 else 'each of'} {trips.removeprefix('1 ')}."
    elif trial.trips:
        yield "check", f"It gave no notice of {count - noticed} of {trips}. Some failures are too fast for any warning."
    else:
        status: Status = "unfit" if 2 * noticed < count else "check"
        yield status, f"It gave no notice of {count - noticed} of {trips}. Check the trip limit and the sensor's noise."


def _on_coverage(trial: Trial) -> Iterator[Reason]:
    if (share := trial.duration_s(trial.judged) / trial.running_s) < LEAST_JUDGED_SHARE:
        yield "check", f"For {100 - 100 * share:.0f} % of the test the speed was new, so only fixed limits judged."


def _ending(record: Record, trial: Trial | None) -> Ending | None:
    """By the trial's alarms, and by the normal of the model itself. A last run-down says nothing, so is passed over."""
    if not len(record):
        return None
    spec, rows_a_step = record.spec, record.rows_a_step
    known = np.flatnonzero(record.usual > 0)[-round(ENDING_STEPS * rows_a_step) :]
    known = known[known >= len(record) - max(ENDING_STEPS, spec.horizon) * rows_a_step]
    if np.count_nonzero(record.lost_s > record.time_s[-1]) > ENDING_STEPS * rows_a_step:
        known = known[:0]  # a lost sensor is never "normal"
    excess = spec.normal.excess(record.speed[known], record.value[known])
    signs = {
        Level.DANGER: len(record.trips) and record.fault[record.trips[-1] :].all(),
        Level.WARNING: trial and trial.lanes.warning.on[-1],
        Level.ADVISORY: (trial and trial.lanes.notice.on[-1])
        or (len(known) and np.median(excess) > spec.thresholds.windows[-1]),
        Level.NORMAL: len(known),
    }
    level = next((each for each, shown in signs.items() if shown), Level.UNKNOWN)
    if not len(known):
        return Ending(level, None, None)
    last = known if level is Level.NORMAL else known[-round(3 * rows_a_step) :]  # a failing machine changes fast
    above = float(np.median(record.value[last] / record.usual[last])) - 1
    return Ending(level, above, float(np.median(record.progress[last])))
