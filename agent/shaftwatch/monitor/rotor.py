"""What the speed says: whether the machine is at rest or starting, and whether the reading can be believed."""

import math

from shaftwatch.config.machines import DELAY, Machine
from shaftwatch.durations import format_duration
from shaftwatch.events import Event
from shaftwatch.monitor import codes
from shaftwatch.monitor.limits import Delayed
from shaftwatch.monitor.sensor import Sensor
from shaftwatch.readings import SPEED, Quality, Reading

ZERO_SPEED = 0.02  # of a model's running speed: a dead current loop seldom reads exactly 0
_LOSS = "A model cannot judge without the speed; the fixed vibration limits still run."


class Rotor:
    def __init__(self, machine: str, settings: Machine) -> None:
        self._machine, self._point, self._startup = machine, settings.speed, settings.startup
        delay_s = self._point.delay if self._point else DELAY
        self.sensor = Sensor(machine, SPEED, self._point.unit if self._point else None, delay_s, _LOSS)
        self.speed: float | None = None  # None unless it can be believed
        self.lost = False  # the speed has been read, and cannot be believed now
        self.contradicted = False  # it reads zero, but the machine vibrates
        self.at_rest = False  # by the latest readings alone
        self.stopped = Delayed(delay_s)
        self.multiplier, self.multiplier_until_s = 1.0, math.inf
        self._standstill = Delayed(delay_s)  # arms the multiplier; never stored, so a restart cannot
        self._zero_speed = self._rest_speed = 0.0
        self.learn(0.0)

    def learn(self, running_speed: float) -> None:
        """Take a model's idea of running, unless the site has its own."""
        given = self._point.stopped if self._point else None
        self._zero_speed = ZERO_SPEED * running_speed if given is None else given
        self._rest_speed = math.nextafter(running_speed, 0) if given is None else given

    def is_running(self, reading: Reading) -> bool:
        return reading.value is not None and self._rest_speed < reading.value < math.inf

    def take(self, now_s: float, reading: Reading, turning: bool | None) -> bool:
        """Return whether the sensor's alarm or `stopped` has to change.

        `turning` says whether the speed or any channel shows a running machine. It is None if no channel can tell.
        """
        self.contradicted = bool(turning and reading.value is not None and reading.value <= self._zero_speed)
        if self.contradicted:
            reading = Reading.bad(
                Quality.INVALID,
                f"the speed reads {reading.value:g}, but the vibration is that of a running machine. "
                "The speed sensor has failed, or a vibration sensor reads high at rest",
            )
        changed = self.sensor.take(now_s, reading)
        speed = self.speed = self.sensor.reading.value
        self.lost = speed is None
        self.at_rest = speed is not None and turning is False
        if not self.at_rest and not turning:
            return changed  # no evidence either way
        return self.stopped.active is not self.stopped.update(now_s, self.at_rest) or changed

    def follow_start(self, now_s: float) -> list[Event]:
        """Only a standstill that this agent has seen arms the start-up multiplier."""
        startup, speed, standstill = self._startup, self.speed, self._standstill
        if startup is None:
            return []
        if self.sensor.fault.active:
            standstill.force(False)  # the machine may start unseen
        elif speed is not None and speed > self._zero_speed and standstill.active:
            standstill.force(False)
            self.multiplier, self.multiplier_until_s = startup.multiplier, now_s + startup.duration
            lasting = format_duration(startup.duration)
            fact = f"The machine is starting, so its vibration limits are x{startup.multiplier:g} for {lasting}."
            return [codes.STARTUP_MULTIPLIER.event("raised", fact, self._machine)]
        elif speed is not None:
            standstill.update(now_s, speed <= self._zero_speed)
        if self.multiplier > 1 and (now_s >= self.multiplier_until_s or standstill.active):
            return [self.end_start()]
        return []

    def end_start(self) -> Event:
        self.multiplier, self.multiplier_until_s = 1.0, math.inf
        return codes.STARTUP_MULTIPLIER.event("cleared", "The usual vibration limits apply again.", self._machine)

    def shown(self) -> str:
        return f"speed {self.sensor.shown() if self._point else 'not measured'}"
