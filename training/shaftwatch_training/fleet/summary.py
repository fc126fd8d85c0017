"""The fleet's machines, ranked by concern."""

from typing import Literal, get_args

import msgspec

from shaftwatch.levels import RANK, Level
from shaftwatch_training.report import words
from shaftwatch_training.report.page import render
from shaftwatch_training.report.verdict import ChannelVerdict, Ending, Status, Verdict

Result = Literal["fitted", "unchanged", "failed"]

HEADINGS = ["Machine", "When its history ends", "Model", "False alarms a month", "First notice", "This run"]


class Outcome(msgspec.Struct, kw_only=True):
    name: str
    result: Result
    verdict: Verdict | None = None  # None if this run has no sound model of the machine
    error: str | None = None
    bad_input: bool = False
    notes: list[str] = []
    model: str | None = None  # the folder
    signed: str | None = None  # the file
    sequence: int | None = None

    @property
    def worst(self) -> ChannelVerdict | None:
        """The channel of most concern."""
        return max(self.verdict.channels.values(), key=_concern) if self.verdict else None

    @property
    def remarks(self) -> list[str]:
        channels = self.verdict.channels if self.verdict else {}
        reasons = [f"{name}: {each.reasons[0]}" for name, each in channels.items() if each.status != "fit"]
        return [*filter(None, [self.error]), *reasons, *self.notes]


def _concern(channel: ChannelVerdict) -> tuple[int, int, float]:
    ending = channel.ending or Ending(Level.UNKNOWN, None, None)
    alarm = RANK[ending.level] if RANK[ending.level] >= RANK[Level.UNKNOWN] else 0
    return alarm, 0 if alarm else get_args(Status).index(channel.status), ending.way_to_trip or 0.0


def ranked(outcomes: list[Outcome]) -> list[Outcome]:
    """By the machine's level, then failures, then doubtful models; within each, the nearest to a trip first."""
    unjudged = (0, len(get_args(Status)), 0.0)
    by_name = sorted(outcomes, key=lambda outcome: outcome.name)
    return sorted(by_name, key=lambda outcome: _concern(outcome.worst) if outcome.worst else unjudged, reverse=True)


def cells(outcome: Outcome) -> list[str]:
    """Under HEADINGS."""
    done = outcome.result + (f", signed as {outcome.sequence}" if outcome.signed else "")
    if not (outcome.verdict and (channel := outcome.worst)):
        return [outcome.name, "-", "-", "-", "-", done]
    above = channel.ending.above_normal if channel.ending else None
    ending = words.ending(channel.ending).value + ("" if above is None else f", {100 * above:+z,.0f} %")
    notice = words.leads(channel)[0].value + " (simulated)" * channel.simulated
    return [
        outcome.name,
        ending,
        outcome.verdict.headline,
        words.false_alarms(channel.false_alarms).value,
        notice,
        done,
    ]


def totals(outcomes: list[Outcome]) -> str:
    results = [outcome.result for outcome in outcomes]
    return ", ".join(f"{results.count(result):,} {result}" for result in get_args(Result))


def summary_text(outcomes: list[Outcome]) -> str:
    rows = [HEADINGS, *map(cells, outcomes)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    remarks = [f"{outcome.name}: {remark}" for outcome in outcomes for remark in outcome.remarks]
    return "\n\n".join(filter(None, ["\n".join(table), "\n".join(remarks), f"{totals(outcomes)}."]))


def summary_page(title: str, outcomes: list[Outcome]) -> str:
    rows = [(outcome, cells(outcome)) for outcome in outcomes]
    return render("fleet.html", title=title, rows=rows, headings=HEADINGS, totals=totals(outcomes))
