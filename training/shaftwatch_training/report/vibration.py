"""The report on a vibration model: after a fit, or after a replay."""

from dataclasses import dataclass
from typing import Any

from shaftwatch.models.artmap import Box
from shaftwatch.models.model import Model
from shaftwatch_training.history import Clock, History
from shaftwatch_training.progress import Progress
from shaftwatch_training.report import charts, words
from shaftwatch_training.report.alarms import NOTICES, Episode
from shaftwatch_training.report.backtest import Evidence, backtest, replayed
from shaftwatch_training.report.page import render
from shaftwatch_training.report.trial import Trial
from shaftwatch_training.report.verdict import Verdict, judge
from shaftwatch_training.vibration.fit import Fit
from shaftwatch_training.vibration.options import FitOptions
from shaftwatch_training.vibration.replay import Replay

LISTED_EPISODES = 12
LISTED_CATEGORIES = 4  # of each label


@dataclass(frozen=True)
class Report:
    verdict: Verdict
    html: str


def fit_report(title: str, fit: Fit, history: History, options: FitOptions, progress: Progress) -> Report:
    found = backtest(fit, history, options, progress)
    fitted = None if history.clock.elapsed else f"{history.time_s[0]:.6f} {history.time_s[-1]:.6f}"
    return _report(title, found, history.measured(), options=options, fitted=fitted)


def replay_report(
    title: str, model: Model, history: History, result: Replay, span_s: tuple[float, float] | None
) -> Report:
    """`span_s` is that of the model's own history, where it is known."""
    span_s = None if history.clock.elapsed else span_s
    found = replayed(model, history, result, span_s)
    return _report(title, found, history, options=None, fitted=None, dated=bool(span_s))


def _report(title: str, found: list[Evidence], history: History, **more: Any) -> Report:
    verdict = judge(found)
    channels = [_channel(evidence, history.clock) | {"verdict": verdict.channels[evidence.name]} for evidence in found]
    span = [_moment(history.clock, time_s) for time_s in history.time_s[[0, -1]].tolist()]
    html = render(
        "vibration.html",
        title=title,
        verdict=verdict,
        history=history,
        span=span,
        channels=channels,
        words=words,
        **more,
    )
    return Report(verdict, html)


def _channel(evidence: Evidence, clock: Clock) -> dict[str, Any]:
    trial, record, artmap = evidence.trial, evidence.record, evidence.part.classifier.model
    view = {
        "name": evidence.name,
        "spec": record.spec,
        "record": record,
        "trial": trial,
        "ranking": evidence.ranking,
        "artmap": artmap,
        "categories": _largest(artmap.boxes()),
        "history_chart": charts.history_chart(evidence, clock) if len(record) else None,
        "speed_chart": charts.speed_chart(evidence) if len(record) else None,
    }
    if not trial:
        return view
    return view | {
        "tested_from": _moment(clock, record.time_s[trial.first]),
        "episodes": [_episode(trial, each, clock) for each in trial.lanes.notice.episodes[-LISTED_EPISODES:]],
        "trips": [(_moment(clock, record.time_s[row]), lead) for row, lead in trial.trips.items()],
        "forecast_chart": charts.forecast_chart(trial, clock) if trial.skill else None,
        "timeline_chart": charts.timeline_chart(trial, clock),
        "simulation_chart": charts.simulation_chart(trial.simulations[len(trial.simulations) // 2])
        if trial.simulations
        else None,
    }


def _moment(clock: Clock, time_s: float) -> str:
    if clock.elapsed:
        minutes, seconds = divmod(round(time_s), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return clock.show(round(time_s))


def _episode(trial: Trial, episode: Episode, clock: Clock) -> dict[str, Any]:
    record, names = trial.record, {code.name for code in NOTICES}
    start_s = record.time_s[episode.start]
    raised = [e for time_s, e in trial.events if time_s <= start_s and e.code in names and e.state == "raised"]
    return {
        "began": _moment(clock, start_s),
        "duration_s": record.run_s[episode.end - 1] - record.run_s[episode.start] + record.period_s,
        "warned": trial.lanes.warning.on[episode.start : episode.end].any(),
        "outcome": episode.outcome,
        "message": raised[-1].message,
    }


def _largest(boxes: list[Box]) -> list[Box]:
    labels = sorted({box.label for box in boxes}, reverse=True)
    return [box for label in labels for box in [each for each in boxes if each.label == label][:LISTED_CATEGORIES]]
