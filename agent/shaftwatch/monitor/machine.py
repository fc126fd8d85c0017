"""One machine: the monitor that the agent, replay, the report and an update's trial all run."""

from collections.abc import Mapping

import msgspec

from shaftwatch.config.machines import DELAY, Machine
from shaftwatch.events import Event
from shaftwatch.levels import RANK, Level
from shaftwatch.monitor import codes
from shaftwatch.monitor.alarms import Alarm
from shaftwatch.monitor.assessment import Judge
from shaftwatch.monitor.board import Board
from shaftwatch.monitor.channel import ChannelMonitor
from shaftwatch.monitor.diagnosis import Diagnoser
from shaftwatch.monitor.gas_path_alarm import GasPathAlarm
from shaftwatch.monitor.rotor import Rotor
from shaftwatch.monitor.saved import VERSION, Saved, read_saved
from shaftwatch.monitor.sensor import Sensor
from shaftwatch.monitor.speed_limits import SpeedLimits
from shaftwatch.monitor.trips import TripWatch
from shaftwatch.monitor.voting import carried
from shaftwatch.readings import SPEED, Reading
from shaftwatch.snapshot import AlarmStatus, MachineStatus


class MachineMonitor:
    """Every change of alarm state comes with an event, so saving after events loses nothing."""

    def __init__(self, name: str, settings: Machine) -> None:
        self.name, self.settings = name, settings
        self._rotor = Rotor(name, settings)
        self.channels = {key: ChannelMonitor(name, key, each, self._rotor) for key, each in settings.vibration.items()}
        self._in_service = [channel for channel in self.channels.values() if channel.settings.in_service]
        self._others = {
            key: Sensor(name, key, point.unit, DELAY, "The gas-path diagnosis lacks this signal.")
            for key, point in settings.gas_path.items()
        }
        self._sensors = {
            SPEED: self._rotor.sensor,
            **{key: channel.sensor for key, channel in self.channels.items()},
            **self._others,
        }
        speed = settings.speed
        limited = speed and (speed.alert or speed.trip or speed.low)
        self._speed_limits = SpeedLimits(name, speed) if speed and limited else None
        self._trips, self._gas_path = TripWatch(name), GasPathAlarm(name)
        self.board = Board(name, self._all_alarms())

    @property
    def readings(self) -> dict[str, Reading]:
        """The latest of each signal. One that the monitor does not believe is bad here."""
        return {name: sensor.reading for name, sensor in self._sensors.items()}

    @property
    def level(self) -> Level:
        level = Level.UNKNOWN if self._rotor.lost else Level.STOPPED
        for other in (self.board.level, *[channel.level for channel in self._in_service]):
            if RANK[other] > RANK[level]:
                level = other
        return level

    @property
    def annunciated(self) -> Level:
        """The worst active alarm that is not shelved. Relays follow this."""
        return self.board.annunciated

    def attach(self, judges: Mapping[str, Judge], diagnoser: Diagnoser | None = None) -> None:
        """Switch to a model's parts, between two polls. No alarm clears until they have had time to judge it."""
        for name, channel in self.channels.items():
            channel.attach(judges.get(name))
        self._rotor.learn(min((judge.running_speed for judge in judges.values()), default=0.0))
        self._gas_path.attach(diagnoser)

    def update(self, now_s: float, readings: Mapping[str, Reading]) -> list[Event]:
        """Take new readings of some of the machine's signals, and return what changed."""
        rotor, changed, fresh = self._rotor, False, []
        events: list[Event] = []
        for name, reading in readings.items():
            if name != SPEED:
                changed |= self._sensors[name].take(now_s, reading)
                if name in self.channels:
                    fresh.append(self.channels[name])
        if SPEED in readings:
            changed |= self._take_speed(now_s, readings[SPEED], events)
        if self.settings.startup:
            events += rotor.follow_start(now_s)
        for channel in fresh:
            changed |= channel.assess(now_s)
        if changed:
            events += self._annunciate(now_s)
        if self._gas_path.diagnoser:
            events += self._gas_path.update(now_s, {name: each.reading.value for name, each in self._sensors.items()})
        if events:
            self.board.mark_first_out(events)
        if now_s >= self.board.next_expiry_s:
            events += self.board.expire(now_s)
        if changed or events:
            self.refresh(now_s)
        return events

    def refresh(self, now_s: float) -> None:
        """Call after changing an alarm from outside."""
        self.board.refresh()
        for channel in self.channels.values():
            channel.refresh()
        if not self._rotor.stopped.active:
            self._trips.note(now_s, self.board.standing(), self._rotor.speed)

    def objection(self, alarm: Alarm) -> str | None:
        """Why this active alarm cannot be reset now, if it cannot."""
        if alarm.channel in self.channels:
            return self.channels[alarm.channel].objection(alarm)
        if alarm.memory.latched and self._speed_limits:
            return self._speed_limits.objection(alarm, self._rotor.speed)
        orphaned = alarm is self._gas_path.alarm and self._gas_path.diagnoser is None
        return None if orphaned else "the cause lasts"

    def save(self, now_s: float, wall_s: float) -> bytes:
        return msgspec.json.encode(Saved(VERSION, now_s, wall_s, self.board.save(), self._rotor.multiplier > 1))

    def restore(self, stored: bytes | str, now_s: float, wall_s: float) -> list[Event]:
        """Take back what `save` gave, before the first update."""
        try:
            saved = read_saved(stored)
        except ValueError as error:
            return [codes.ALARM_STATE_LOST.event("noted", f"The stored alarms cannot be read: {error}.", self.name)]
        events = self.board.restore(saved, now_s, wall_s)
        for sensor in self._sensors.values():
            sensor.fault.force(sensor.alarm.memory.present)
        for channel in self.channels.values():
            channel.resume()
        if self._speed_limits:
            self._speed_limits.resume()
        self.refresh(now_s)
        return [*events, self._rotor.end_start()] if saved.starting else events

    def alarm_statuses(self, epoch_s: float = 0.0) -> list[AlarmStatus]:
        return [alarm.status(epoch_s) for alarm in self.board.listed()]

    def status(self, epoch_s: float = 0.0) -> MachineStatus:
        """`epoch_s` is the Unix time at which the monitor's clock read 0."""
        rotor, speed = self._rotor, self.settings.speed
        return MachineStatus(
            level=self.level,
            speed=rotor.speed,
            speed_quality=rotor.sensor.reading.quality,
            speed_unit=speed.unit if speed else None,
            channels={name: channel.status() for name, channel in self.channels.items()},
            alarms=self.alarm_statuses(epoch_s),
            gas_path=self._gas_path.diagnosis,
            annunciated=self.annunciated,
            multiplier=rotor.multiplier,
            multiplier_until=epoch_s + rotor.multiplier_until_s if rotor.multiplier > 1 else None,
            signals={name: self._sensors[name].reading for name in self.settings.points() if name not in self.channels},
        )

    def _all_alarms(self) -> list[Alarm]:
        alarms = [alarm for channel in self.channels.values() for alarm in channel.alarms]
        if self.settings.speed:
            alarms += [self._rotor.sensor.alarm, *(self._speed_limits.alarms if self._speed_limits else [])]
        return [*alarms, *(sensor.alarm for sensor in self._others.values()), self._trips.alarm, self._gas_path.alarm]

    def _take_speed(self, now_s: float, reading: Reading, events: list[Event]) -> bool:
        rotor, was_stopped = self._rotor, self._rotor.stopped.active
        changed = rotor.take(now_s, reading, True if rotor.is_running(reading) else self._shaking())
        if self._trips.cause:
            self._trips.follow(now_s, None if rotor.at_rest else rotor.speed)
            if rotor.stopped.active and not was_stopped:
                events += self._trips.stop(now_s, rotor.stopped.since_s)
        if self._speed_limits:
            events += self._speed_limits.update(now_s, rotor.speed, rotor.stopped.active)
        return changed

    def _shaking(self) -> bool | None:
        """Whether any channel shows running vibration. None if none can be read."""
        read = [(each.reading.value, each.running_vibration) for each in self._in_service]
        return max((bool(value > running) for value, running in read if value is not None), default=None)

    def _annunciate(self, now_s: float) -> list[Event]:
        allowed = {}
        for vote in self.settings.votes:
            allowed.update(dict.fromkeys(vote.channels, carried(vote, self.channels)))
        events = [event for sensor in self._sensors.values() for event in sensor.annunciate(now_s)]
        # Channels that a vote releases together are announced in the order in which they crossed their limits.
        for channel in sorted(self.channels.values(), key=lambda channel: channel.crossed_s):
            may_warn, may_trip = allowed.get(channel.name, (True, True))
            events += channel.annunciate(now_s, may_warn=may_warn, may_trip=may_trip)
        return events
