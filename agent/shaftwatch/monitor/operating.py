"""What an operator can do to a machine's alarms. `note` reads on from the verb, and says who and why."""

from collections.abc import Iterable

from shaftwatch.durations import format_duration
from shaftwatch.errors import InputError
from shaftwatch.events import Event
from shaftwatch.monitor import codes
from shaftwatch.monitor.alarms import Alarm
from shaftwatch.monitor.machine import MachineMonitor

LONGEST_SHELF_S = 7 * 86400.0


def select(monitor: MachineMonitor, channel: str | None = None, code: str | None = None) -> list[Alarm]:
    """The alarms that a channel and a code name, raised or not. With neither, those that are listed now."""
    if channel is None and code is None:
        return monitor.board.listed()
    return [
        alarm for alarm in monitor.board.alarms if channel in (None, alarm.channel) and code in (None, alarm.code.name)
    ]


def acknowledge(monitor: MachineMonitor, alarms: Iterable[Alarm], now_s: float, note: str) -> list[Event]:
    events = []
    for alarm in alarms:
        events += alarm.acknowledge(note)
        if alarm.code is codes.PROBABLE_TRIP and alarm.active:
            events += alarm.clear("The stop has been acknowledged.")
    monitor.refresh(now_s)
    return events


def reset(monitor: MachineMonitor, alarms: Iterable[Alarm], now_s: float, note: str) -> tuple[list[Event], list[str]]:
    """Release each alarm whose cause is over. Return the events, and a sentence for each that is refused.

    An advisory cannot latch, so it is worth a refusal only when there was nothing else to reset.
    """
    events: list[Event] = []
    refusals: list[str] = []
    lesser: list[str] = []
    for alarm in alarms:
        if not alarm.active or alarm.code is codes.PROBABLE_TRIP:
            continue
        if objection := monitor.objection(alarm):
            place = " ".join(filter(None, [monitor.name, alarm.channel]))
            (refusals if alarm.serious else lesser).append(
                f"{alarm.code.name} on {place} cannot be reset: {objection}."
            )
            continue
        if alarm.channel in monitor.channels:
            monitor.channels[alarm.channel].forget(alarm)
        events += alarm.clear(f"Reset {note}")
    monitor.refresh(now_s)
    return events, refusals if events or refusals else lesser


def shelve(monitor: MachineMonitor, alarms: Iterable[Alarm], now_s: float, duration_s: float, note: str) -> list[Event]:
    if not 0 < duration_s <= LONGEST_SHELF_S:
        raise InputError(
            f"An alarm can be shelved for at most {format_duration(LONGEST_SHELF_S)}. Give a shorter time or, "
            "for a long repair, set `in_service: false` on the channel."
        )
    events = [event for alarm in alarms if alarm.in_service for event in alarm.shelve(now_s, duration_s, note)]
    monitor.refresh(now_s)
    return events


def unshelve(monitor: MachineMonitor, alarms: Iterable[Alarm], now_s: float, note: str) -> list[Event]:
    events = [event for alarm in alarms for event in alarm.unshelve(f"Unshelved {note}")]
    monitor.refresh(now_s)
    return events


def accept(monitor: MachineMonitor, channels: Iterable[str], now_s: float) -> list[Event]:
    """After a rebaseline, end the advisories that were judged against the old normal."""
    events = [event for name in channels for event in monitor.channels[name].drop_advisories("A new normal is set.")]
    monitor.refresh(now_s)
    return events
