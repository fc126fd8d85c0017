"""One vibration channel: its fixed limits, its model's verdicts, and the alarms that follow."""

from shaftwatch.config.machines import Channel
from shaftwatch.durations import format_duration
from shaftwatch.events import Code, Event
from shaftwatch.levels import Level, worst
from shaftwatch.monitor import codes
from shaftwatch.monitor.alarms import Delayed
from shaftwatch.monitor.assessment import Assessment, Judge
from shaftwatch.readings import Quality, Reading
from shaftwatch.snapshot import ChannelStatus

STAND_IN_ALERT = 0.75  # of the trip limit, while no model can judge
HYSTERESIS = 0.9


class ChannelMonitor:
    def __init__(self, machine: str, name: str, settings: Channel) -> None:
        self._machine, self.name, self._settings = machine, name, settings
        self.judge: Judge | None = None
        self.assessment: Assessment | None = None
        self.reading = Reading.bad(Quality.WAITING)
        self.alarms: dict[Code, Event] = {}
        self._speed: float | None = None
        self._trip, self._alert, self._fault = (Delayed(settings.delay) for _ in range(3))

    def update(self, now_s: float, speed: float | None, reading: Reading) -> list[Event]:
        self.reading, self._speed = reading, speed
        if self.judge:
            self.assessment = self.judge.update(now_s, speed, reading.value)
        self._fault.update(now_s, reading.value is None)
        if reading.value is not None:
            for held, limit in ((self._trip, self._settings.trip), (self._alert, self._alert_limit())):
                held.update(now_s, limit is not None and reading.value > limit * (HYSTERESIS if held.active else 1))
        verdict = self.assessment
        wanted = {
            codes.SENSOR_FAULT: self._fault.active,
            codes.VIBRATION_CHANGE: bool(verdict and verdict.changed),
            codes.SHUTDOWN_WARNING: self._alert.active or bool(verdict and verdict.trip_likely),
            codes.TRIP_LIMIT: self._trip.active,
        }
        return [self._change(code, on) for code, on in wanted.items() if on != (code in self.alarms)]

    @property
    def level(self) -> Level:
        state = self.assessment.state if self.assessment else "judging"
        base = {"judging": Level.NORMAL, "stopped": Level.STOPPED}.get(state, Level.UNKNOWN)
        return worst([Level.UNKNOWN if self.reading.value is None else base, *(code.level for code in self.alarms)])

    def status(self) -> ChannelStatus:
        settings, reading = self._settings, self.reading
        return ChannelStatus(
            reading.value,
            reading.quality,
            self.level,
            settings.unit,
            settings.trip,
            self._alert_limit(),
            self.assessment,
        )

    def _alert_limit(self) -> float | None:
        judged = self.assessment is not None and self.assessment.state == "judging"
        return self._settings.alert or (None if judged else STAND_IN_ALERT * self._settings.trip)

    def _change(self, code: Code, on: bool) -> Event:
        event = code.event("raised" if on else "cleared", self._facts(on), self._machine, self.name)
        if on:
            self.alarms[code] = event
        else:
            del self.alarms[code]
        return event

    def _facts(self, raised: bool) -> str:
        if self.reading.value is None:
            return f"No usable reading: {self.reading.cause}."
        unit = f" {self._settings.unit}" if self._settings.unit else ""
        speed = "unknown" if self._speed is None else f"{self._speed:.0f}"
        facts = f"Vibration {self.reading.value:.3g}{unit}, trip limit {self._settings.trip:g}{unit}, speed {speed}."
        if raised and self.assessment:
            forecast = self.assessment.forecast
            likeliest_s = forecast.time_to_trip_s[1] if forecast else None
            facts += f" {self.assessment.why}" + (
                f" Trip in about {format_duration(likeliest_s)}." if likeliest_s else ""
            )
        return facts
