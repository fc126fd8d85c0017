"""One vibration channel: its fixed limits, its model's verdicts, and the alarms that follow."""

from shaftwatch.config.machines import Channel
from shaftwatch.events import Code, Event
from shaftwatch.levels import RANK, Level, worst
from shaftwatch.monitor import codes
from shaftwatch.monitor.alarms import Alarm
from shaftwatch.monitor.assessment import Assessment, Judge
from shaftwatch.monitor.limits import Delayed, Limit
from shaftwatch.monitor.rotor import Rotor
from shaftwatch.monitor.sensor import Sensor
from shaftwatch.monitor.verdicts import Verdicts
from shaftwatch.monitor.wording import model_grounds, sentences, time_to_trip
from shaftwatch.readings import Quality, Reading
from shaftwatch.snapshot import ChannelStatus
from shaftwatch.units import format_value

# Shares of the trip limit.
STAND_IN_ALERT = 0.75  # while no model can judge; a model warns of a changed machine no later than this
RUNNING_VIBRATION = 0.2  # more than a machine at rest has, unless the site or a model says otherwise
LEAST_READING = -0.1  # an amplitude is never negative, but a current loop's zero wanders a little

UNSEEN_AGAIN_S = 900.0  # every start passes through unseen speeds, so only the first is reported promptly
FORECAST = "forecast"  # the grounds of a warning that the model gave


class ChannelMonitor:
    def __init__(self, machine: str, name: str, settings: Channel, rotor: Rotor) -> None:
        self.name, self.settings, self._rotor = name, settings, rotor
        self.judge: Judge | None = None
        self.assessment: Assessment | None = None
        self.running_vibration = settings.running_above or RUNNING_VIBRATION * settings.trip
        loss = "This channel is not being watched, and its alarms stay as they are."
        self.sensor = Sensor(machine, name, settings.unit, settings.delay, loss, in_service=settings.in_service)
        self.sensor.least = LEAST_READING * settings.trip
        self.alert = Limit.alert(settings.alert or STAND_IN_ALERT * settings.trip, settings)
        self.trip = Limit.trip(settings.trip, settings)
        self._verdicts = Verdicts()
        self._unseen = Delayed(settings.delay)
        self._causes: tuple[bool, ...] = ()
        self._alarm_level = Level.STOPPED

        def alarm(code: Code, latches: bool = False) -> Alarm:
            return Alarm(code, machine, name, latches=latches, in_service=settings.in_service)

        self.warning = alarm(codes.SHUTDOWN_WARNING, self.alert.latches)
        self.danger = alarm(codes.TRIP_LIMIT, self.trip.latches)
        self._change, self._mismatch = alarm(codes.VIBRATION_CHANGE), alarm(codes.NORMAL_MISMATCH)
        self._outvoted, self._unseen_alarm = alarm(codes.OUTVOTED), alarm(codes.SPEED_UNSEEN)
        advisories = [self._change, self._mismatch, self._outvoted]
        self.alarms = [self.danger, self.warning, *advisories, self._unseen_alarm, self.sensor.alarm]

    @property
    def reading(self) -> Reading:
        return self.sensor.reading

    @property
    def warns(self) -> bool:
        """Whether the shutdown warning has a cause, whatever the vote."""
        return self.alert.active or self._verdicts.trip_likely

    @property
    def has_risen(self) -> bool:
        """Whether a model that agreed with the readings has seen them leave its normal."""
        return (self._verdicts.changed or self._verdicts.trip_likely) and not self._verdicts.mismatch

    @property
    def crossed_s(self) -> float:
        """When the highest limit that is passed was first passed."""
        return (self.trip if self.trip.active else self.alert).since_s

    @property
    def level(self) -> Level:
        rotor = self._rotor
        if self.sensor.reading.value is None or rotor.contradicted or not self.settings.in_service:
            base = Level.UNKNOWN
        elif rotor.at_rest:
            base = Level.STOPPED
        elif self.assessment is None or (self.assessment.state == "judging" and not rotor.lost):
            base = Level.NORMAL
        else:
            base = Level.UNKNOWN
        return base if RANK[base] >= RANK[self._alarm_level] else self._alarm_level

    def attach(self, judge: Judge | None) -> None:
        self.judge, self.assessment = judge, None
        self._verdicts.hand_over(judge)
        self._unseen.delay_s = self.settings.delay
        learnt = judge.running_vibration if judge else None
        self.running_vibration = self.settings.running_above or learnt or RUNNING_VIBRATION * self.settings.trip

    def assess(self, now_s: float) -> bool:
        """Judge the sensor's new reading. Return whether any alarm's cause has come or gone."""
        value, verdicts = self.sensor.reading.value, self._verdicts
        # A step with no speed yet would be empty, and would put the first forecast off by a whole one.
        if self.judge is not None and self._rotor.sensor.reading.quality is not Quality.WAITING:
            assessment = self.judge.update(now_s, self._rotor.speed, value)
            if assessment is not self.assessment:
                self.assessment = assessment
                verdicts.take(assessment, self.judge.steps)
        if value is None:
            self.alert.interrupt()
            self.trip.interrupt()
        else:
            self._check_limits(now_s, value)
        causes = (
            self.trip.active,
            self.alert.active,
            verdicts.trip_likely,
            verdicts.changed,
            verdicts.mismatch,
            self._unseen.active,
        )
        changed, self._causes = causes != self._causes, causes
        return changed

    def annunciate(self, now_s: float, *, may_warn: bool, may_trip: bool) -> list[Event]:
        """Bring the alarms into line with their causes. A vote can hold a new alarm off, but never clears one."""
        verdicts, warning, danger = self._verdicts, self.warning.memory, self.danger.memory
        verdicts.trip_likely &= not self._rotor.stopped.active
        self._change.suppressed = self._mismatch.suppressed = self._rotor.stopped.active
        warns = self.warns and (may_warn or warning.present)
        trips = self.trip.active and (may_trip or danger.present)
        events = []
        for alarm, wanted in (
            (self._unseen_alarm, self._unseen.active),
            (self._mismatch, verdicts.mismatch),
            (self._change, verdicts.changed),
            (self.warning, warns),
            (self.danger, trips),
            (self._outvoted, warns != self.warns or trips != self.trip.active),
        ):
            if wanted and not alarm.memory.present:
                events += alarm.start(now_s, self._raised(alarm), FORECAST if verdicts.trip_likely else "")
            elif alarm.memory.present and not wanted:
                events += alarm.end(self._cleared(alarm))
        if warns and verdicts.trip_likely and warning.grounds != FORECAST:
            events += self.warning.revise(self._raised(self.warning), FORECAST)
        if self._unseen.active:
            self._unseen.delay_s = self.settings.delay
        elif self._unseen_alarm.memory.since_s is not None:
            self._unseen.delay_s = UNSEEN_AGAIN_S
        return events

    def refresh(self) -> None:
        """Call after any change to the alarms. It keeps `level` cheap."""
        self._alarm_level = worst([Level.STOPPED, *(alarm.code.level for alarm in self.alarms if alarm.counts)])

    def resume(self) -> None:
        """Presume that each restored alarm's cause lasts, until readings show otherwise."""
        verdicts, warning, outvoted = self._verdicts, self.warning.memory, self._outvoted.memory.present
        self.trip.force(self.danger.memory.present or (outvoted and warning.present))
        self.alert.force(warning.present or outvoted)
        self._unseen.force(self._unseen_alarm.memory.present)
        verdicts.trip_likely = warning.present and warning.grounds == FORECAST
        verdicts.changed, verdicts.mismatch = self._change.memory.present, self._mismatch.memory.present

    def objection(self, alarm: Alarm) -> str | None:
        """Why this active alarm cannot be reset now. With no model left to take a verdict back, a person may."""
        value = self.reading.value
        if value is None:
            return "the sensor gives no usable reading, so the cause may last"
        limit = self.trip if alarm is self.danger else self.alert
        if alarm.serious and value > limit.value and (limit is self.trip or self._alert_applies()):
            return f"the cause lasts ({self._facts()})"
        orphaned = self.judge is None and alarm in (self.warning, self._change, self._mismatch)
        if alarm.memory.present and (not orphaned or (alarm is self.warning and self.alert.active)):
            return f"the cause lasts ({self._facts()})"
        return None

    def forget(self, alarm: Alarm) -> None:
        """Drop the verdict behind an alarm that has been reset."""
        self._verdicts.trip_likely &= alarm is not self.warning
        self._verdicts.changed &= alarm is not self._change
        self._verdicts.mismatch &= alarm is not self._mismatch

    def drop_advisories(self, fact: str) -> list[Event]:
        """The normal that they were judged against is gone."""
        self._verdicts.changed = self._verdicts.mismatch = False
        return [event for alarm in (self._change, self._mismatch) if alarm.active for event in alarm.clear(fact)]

    def status(self) -> ChannelStatus:
        applies = self._alert_applies() or self.alert.active
        return ChannelStatus(
            value=self.reading.value,
            quality=self.reading.quality,
            level=self.level,
            unit=self.settings.unit,
            trip=self.settings.trip,
            alert=self.alert.value if applies else None,
            assessment=self.assessment,
            cause=self.reading.cause,
            stand_in=applies and self.settings.alert is None,
            needs_refit=bool(self.judge and self.judge.needs_refit),
        )

    def _alert_applies(self) -> bool:
        return self.settings.alert is not None or not self._verdicts.judging or self._rotor.lost

    def _check_limits(self, now_s: float, value: float) -> None:
        multiplier, alert = self._rotor.multiplier, self.alert
        self.trip.check(now_s, value, multiplier)
        if self._alert_applies():
            if alert.check(now_s, value, multiplier) and self.settings.alert is None:
                self._verdicts.doubt()
        elif alert.active and not self._verdicts.settled:
            alert.check(now_s, value)
        else:
            alert.update(now_s, False)
        if not self._rotor.lost:
            self._unseen.update(now_s, self.assessment is not None and self.assessment.state == "unseen_speed")

    def _facts(self) -> str:
        trip = format_value(self.settings.trip, self.settings.unit)
        multiplier = f" (x{self._rotor.multiplier:g} during start-up)" if self._rotor.multiplier > 1 else ""
        return f"vibration {self.sensor.shown()}, trip limit {trip}{multiplier}, {self._rotor.shown()}"

    def _raised(self, alarm: Alarm) -> str:
        assessment = self.assessment
        why = assessment.why if assessment else ""
        forecast = assessment.forecast if assessment and self._verdicts.judging else None
        outlook = "" if (self.reading.value or 0.0) >= self.settings.trip else time_to_trip(forecast)
        if alarm is self.danger:
            return sentences(f"The trip limit is passed: {self._facts()}.", why)
        if alarm is self.warning:
            grounds = model_grounds(forecast) if self._verdicts.trip_likely else self._alert_grounds()
            return sentences(f"{grounds}: {self._facts()}.", outlook, why)
        if alarm is self._change:
            in_sight = forecast and forecast.trip_probability >= 0.01
            return sentences(f"Changed from its normal: {self._facts()}.", why, outlook if in_sight else "")
        if alarm is self._mismatch:
            return sentences(
                f"Far from the model's normal: {self._facts()}.",
                why,
                "Either the sensor or its scaling is wrong, or the machine has changed.",
                "The fixed limits judge meanwhile.",
            )
        if alarm is self._outvoted:
            return f"This channel calls for an alarm, but too few others agree: {self._facts()}."
        return f"The model has never seen this speed, so the fixed limits judge alone: {self._facts()}."

    def _alert_grounds(self) -> str:
        passed = f"The alert limit of {format_value(self.alert.value, self.settings.unit)} is passed"
        return passed if self.settings.alert else f"{passed} (75 % of the trip limit, while no model can judge)"

    def _cleared(self, alarm: Alarm) -> str:
        if self._rotor.stopped.active:
            reason = "The machine has stopped"
        elif alarm is self.danger:
            reason = "Back below the trip limit"
        elif alarm is self.warning:
            reason = "The model sees no trip coming" if self._verdicts.judging else "Back below the alert limit"
        elif alarm is self._outvoted:
            reason = "The channels agree again"
        else:
            reason = "No longer at an unseen speed" if alarm is self._unseen_alarm else "Back to its normal"
        return f"{reason}: {self._facts()}."
