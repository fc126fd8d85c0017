"""The verdict's figures in words, for the terminal and the page alike."""

import math
from typing import NamedTuple

from shaftwatch.durations import format_duration
from shaftwatch.levels import Level
from shaftwatch_training.history.findings import counted
from shaftwatch_training.report.alarms import LEAST_RUNNING_S, Rate
from shaftwatch_training.report.verdict import ChannelVerdict, Ending, Verdict

UNKNOWN = "Not known"
ENDINGS = {
    Level.NORMAL: "Normal",
    Level.UNKNOWN: UNKNOWN,
    Level.ADVISORY: "Changed",
    Level.WARNING: "Trip likely",
    Level.DANGER: "At trip level",
}


class Figure(NamedTuple):
    title: str
    value: str
    detail: str
    simulated: bool = False


def number(value: float) -> str:
    """Two significant digits."""
    return f"{float(f'{value:.2g}'):,.10g}"


def extent(ends: tuple[float, float], full_scale: float) -> str:
    """A range, to about a thousandth of the full scale."""
    decimals = max(2 - math.floor(math.log10(abs(full_scale) or 1)), 0)
    return " to ".join(f"{end:z,.{decimals}f}" for end in ends)


def lead_text(lead_s: float) -> str:
    return format_duration(lead_s) if lead_s else "none"


def figures(channel: ChannelVerdict) -> list[Figure]:
    return [false_alarms(channel.false_alarms), *leads(channel), ending(channel.ending)]


def false_alarms(rate: Rate | None) -> Figure:
    title = "False alarms a month"
    if rate is None:
        return Figure(title, UNKNOWN, "no healthy running was tested")
    seen = f"{rate.count or 'none'} in {format_duration(rate.running_s)}"
    if rate.count < 2 and rate.running_s < LEAST_RUNNING_S:
        return Figure(title, UNKNOWN, f"{seen}, which is too little evidence")
    if not rate.count:
        return Figure(title, f"under {number(rate.high)}", f"{seen}; at 95 % confidence")
    return Figure(title, number(rate.a_month), f"{seen}; {number(rate.low)} to {number(rate.high)} at 90 % confidence")


def leads(channel: ChannelVerdict) -> list[Figure]:
    titles, lead = ("First notice before a trip", "Shutdown warning before it"), channel.lead
    if lead is None:
        return [Figure(title, UNKNOWN, "nothing to measure it on") for title in titles]
    trips = counted(channel.trips, "simulated fault" if channel.simulated else "recorded trip")
    basis = f"{'median of' if channel.trips > 1 else 'on'} {trips}; a fixed alert gave {lead_text(lead.fixed_s)}"
    times_s = lead.notice_s, lead.warning_s
    return [Figure(t, lead_text(each), basis, channel.simulated) for t, each in zip(titles, times_s, strict=True)]


def ending(found: Ending | None) -> Figure:
    title = "When the history ends"
    if found is None:
        return Figure(title, UNKNOWN, "the machine never ran")
    if found.above_normal is None:
        return Figure(title, ENDINGS[found.level], "no recent reading at a known speed")
    side = "above" if found.above_normal > 0 else "below"
    return Figure(title, ENDINGS[found.level], f"{100 * abs(found.above_normal):,.0f} % {side} normal for its speed")


def verdict_text(verdict: Verdict) -> str:
    lines = [f"Verdict: {verdict.headline}."]
    for name, channel in verdict.channels.items():
        lines += [f"  {name}"] * (len(verdict.channels) > 1)
        indent = "    " if len(verdict.channels) > 1 else "  "
        lines += [indent + reason for reason in channel.reasons]
        lines += [f"{indent}{each.title}: {each.value.lower()} ({each.detail})." for each in figures(channel)]
    return "\n".join(lines)
