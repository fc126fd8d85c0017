"""Scores alarms against hindsight: which were false, how often, and how long before a trip they came."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec
import numpy as np
from scipy.special import gammaincinv

from shaftwatch.config.machines import Channel
from shaftwatch.events import Code, Event
from shaftwatch.monitor import codes
from shaftwatch.monitor.channel import STAND_IN_ALERT
from shaftwatch.monitor.limits import Limit
from shaftwatch_training.report.record import Record, marked, stretches
from shaftwatch_training.vibration.normal import Mask
from shaftwatch_training.vibration.options import YEAR_S

Outcome = Literal["trip", "fault", "open", "false"]

MONTH_S = YEAR_S / 12
PROVEN_A_MONTH = 4.0  # to count as evidence, a test must rule out about one false alarm a week
LEAST_RUNNING_S = -math.log(0.05) / PROVEN_A_MONTH * MONTH_S  # which takes this long, if it has none
GAP_STEPS = 10  # an alarm that comes back within this many steps is the same episode
WARNINGS = (codes.SHUTDOWN_WARNING, codes.TRIP_LIMIT)
NOTICES = (codes.VIBRATION_CHANGE, codes.NORMAL_MISMATCH, *WARNINGS)


class Rate(msgspec.Struct, frozen=True):
    """False alarms in some healthy running. The rate a month lies from `low` to `high`, each at 95 % confidence."""

    count: int
    running_s: float
    a_month: float
    low: float
    high: float


def poisson_rate(count: int, running_s: float) -> Rate:
    """With Garwood's exact interval."""
    months = running_s / MONTH_S
    low, high = gammaincinv(count, 0.05) if count else 0.0, gammaincinv(count + 1, 0.95)
    return Rate(count, running_s, count / months, float(low) / months, float(high) / months)


class Episode(NamedTuple):
    start: int
    end: int  # the row after its last
    outcome: Outcome  # what followed; "open" if the history ends first


class Lead(msgspec.Struct, frozen=True):
    """Running time from each kind of alarm to one trip. Zero if it did not come first."""

    notice_s: float
    warning_s: float
    fixed_s: float


@dataclass(frozen=True)
class Lane:
    """One kind of alarm over a record."""

    record: Record
    on: Mask
    episodes: list[Episode]

    def following(self, outcome: Outcome) -> list[Episode]:
        return [episode for episode in self.episodes if episode.outcome == outcome]

    def rows_of(self, outcome: Outcome) -> Mask:
        spans = np.array([episode[:2] for episode in self.following(outcome)], np.intp).reshape(-1, 2)
        return marked(len(self.record), *spans.T)

    def lead_s(self, trip: int) -> float:
        """Only the episode that lasts until the trip counts."""
        run_s, gap_s = self.record.run_s, GAP_STEPS * self.record.spec.step_s
        starts = [start for start, end, _ in self.episodes if start < trip and run_s[trip] - run_s[end - 1] <= gap_s]
        return float(run_s[trip] - run_s[starts[-1]]) if starts else 0.0


class Lanes(NamedTuple):
    notice: Lane  # an advisory or worse
    warning: Lane  # the shutdown warning or worse
    fixed: Lane  # the rival: an alert at 75 % of the trip limit

    def lead(self, trip: int) -> Lead:
        return Lead(*(lane.lead_s(trip) for lane in self))


def score_alarms(record: Record, events: list[tuple[float, Event]], settings: Channel, first: int) -> Lanes:
    """`events` are this channel's. Rows before `first` are not scored."""
    scored = np.arange(len(record)) >= first
    masks = _standing(record, events, NOTICES), _standing(record, events, WARNINGS), _fixed(record, settings, first)
    return Lanes(*(Lane(record, on & scored, _episodes(record, on & scored)) for on in masks))


def _standing(record: Record, events: list[tuple[float, Event]], kinds: tuple[Code, ...]) -> Mask:
    on = np.zeros(len(record), bool)
    for kind in kinds:
        own = [(time_s, event.state in ("raised", "updated")) for time_s, event in events if event.code == kind.name]
        states = np.array([False, *(raised for _, raised in own)])
        on |= states[np.searchsorted([time_s for time_s, _ in own], record.time_s, "right")]
    return on


def _fixed(record: Record, settings: Channel, first: int) -> Mask:
    """With the same delay and deadband as the agent's own limits."""
    limit, on = Limit.alert(STAND_IN_ALERT * record.trip, settings), np.zeros(len(record), bool)
    on[first:] = list(map(limit.check, record.time_s[first:].tolist(), record.value[first:].tolist()))
    return on


def _episodes(record: Record, on: Mask) -> list[Episode]:
    starts, ends = stretches(on)
    if not len(starts):
        return []
    apart = record.run_s[starts[1:]] - record.run_s[ends[:-1] - 1] > GAP_STEPS * record.spec.step_s
    spans = zip(starts[np.append(True, apart)].tolist(), ends[np.append(apart, True)].tolist(), strict=True)
    return [Episode(start, end, _outcome(record, start, end)) for start, end in spans]


def _outcome(record: Record, start: int, end: int) -> Outcome:
    if record.healthy[start:end].all():
        since_s = record.run_s[-1] - record.run_s[end - 1]
        return "open" if since_s <= GAP_STEPS * record.spec.step_s else "false"
    later = record.trips[record.trips >= start]
    return "trip" if len(later) and not record.healthy[end : later[0]].any() else "fault"
