"""The figures that the publishers derive from a snapshot. None means not known."""

from collections.abc import Iterable

from shaftwatch.levels import RANK, Level
from shaftwatch.monitor.assessment import Assessment, Forecast
from shaftwatch.snapshot import AlarmState, ChannelStatus, MachineStatus


def level_number(level: Level) -> int:
    """From 1, since a DCS or PLC shows 0 for a point that it has never read."""
    return RANK[level] + 1


def unacknowledged(machine: MachineStatus) -> int:
    waiting = AlarmState.UNACKNOWLEDGED, AlarmState.RETURNED, AlarmState.LATCHED
    return sum(alarm.state in waiting for alarm in machine.alarms)


def _current(channel: ChannelStatus) -> Assessment | None:
    """A model keeps its last verdict while it cannot judge, but its figures are then out of date."""
    assessment = channel.assessment
    return assessment if assessment and assessment.state == "judging" and channel.value is not None else None


def forecast_of(channel: ChannelStatus) -> Forecast | None:
    assessment = _current(channel)
    return assessment.forecast if assessment else None


def normal_band(channel: ChannelStatus) -> tuple[float, float] | None:
    assessment = _current(channel)
    return (assessment.normal[0], assessment.normal[2]) if assessment and assessment.normal else None


def trip_probability(channels: Iterable[ChannelStatus]) -> float | None:
    """The highest among the channels."""
    return max((forecast.trip_probability for forecast in map(forecast_of, channels) if forecast), default=None)


def time_to_trip_s(channels: Iterable[ChannelStatus]) -> float | None:
    """The shortest of the channels' likeliest times."""
    times = [forecast.time_to_trip_s[1] for forecast in map(forecast_of, channels) if forecast]
    return min((time_s for time_s in times if time_s is not None), default=None)
