"""m-of-n voting."""

from collections.abc import Mapping

from shaftwatch.config.machines import Vote
from shaftwatch.monitor.channel import ChannelMonitor


def carried(vote: Vote, channels: Mapping[str, ChannelMonitor]) -> tuple[bool, bool]:
    """Whether enough channels agree on the shutdown warning, and on the trip limit."""
    voters = [channels[name] for name in vote.channels if channels[name].settings.in_service]
    failed = [channel.sensor.fault.active for channel in voters]
    warns = [channel.warns or channel.trip.active for channel in voters]
    return _enough(vote, warns, failed), _enough(vote, [channel.trip.active for channel in voters], failed)


def _enough(vote: Vote, says: list[bool], failed: list[bool]) -> bool:
    """A channel that failed while it said yes keeps its vote, since a lost sensor is no evidence of recovery."""
    silent = sum(lost and not yes for yes, lost in zip(says, failed, strict=True))
    ayes = sum(says) + (silent if vote.failed_channel == "agree" else 0)
    voters = len(says) - (silent if vote.failed_channel == "drop" else 0)
    return ayes >= min(vote.needs, voters)
