"""Tells a sensor that has frozen from one that is merely steady. No I/O and no clock."""

import math
from collections import deque
from itertools import pairwise

from shaftwatch.config.buses import Point
from shaftwatch.config.machines import Limited, Machine
from shaftwatch.durations import format_duration
from shaftwatch.field.decode import place
from shaftwatch.readings import SPEED, Quality, Reading

VIBRATION_S, SPEED_S = 60.0, 1800.0  # the least hold that is a freeze, unless the site sets frozen_after
REMEMBERED, LEAST_CHANGES = 64, 16
HOLD_FACTOR = 20  # times the longest recent hold
NOISY_SHARE = 0.125  # of changes that turn back by more than the sensor's resolution
SPEED_SWING, FINE_STEPS, SWING_FACTOR = 1.25, 20, 10
RUNNING_SPEED, RUNNING_VIBRATION = 0.2, 0.1  # of the highest speed seen, and of the trip limit


class Stillness:
    """How one signal has moved, and for how long it has not."""

    def __init__(self, point: Point, least_s: float) -> None:
        self.point, self._least_s = point, least_s
        self.frozen = False
        self.held_s = 0.0  # while the machine ran and the sensor was read
        self._value: float | None = None
        self._seen_s: float | None = None
        self._changes: deque[float] = deque(maxlen=REMEMBERED)
        self._holds_s: deque[float] = deque(maxlen=REMEMBERED)
        self._slowest, self._fastest = math.inf, 0.0

    def update(self, now_s: float, value: float | None, running: bool, speed: float | None) -> None:
        if value is None:
            self._seen_s = None
            return
        if running and self._seen_s is not None:
            self.held_s += now_s - self._seen_s
        self._seen_s = now_s
        if value != self._value:
            self._move(value)
        elif running and not self.frozen:
            if speed:
                self._slowest, self._fastest = min(self._slowest, speed), max(self._fastest, speed)
            self.frozen = self.held_s >= self._least_s and self._cannot_be_steady(value)

    def _move(self, value: float) -> None:
        if self._value is not None:
            self._changes.append(value - self._value)
            self._holds_s.append(self.held_s)
        self._value, self.held_s, self.frozen = value, 0.0, False
        self._slowest, self._fastest = math.inf, 0.0

    def _cannot_be_steady(self, value: float) -> bool:
        """A live sensor goes on showing its noise, and follows a large change of speed unless it is coarse."""
        if self.held_s < HOLD_FACTOR * max(self._holds_s, default=0.0):
            return False
        step = min(map(abs, self._changes), default=abs(self.point.scale) if "int" in self.point.type else 0.0)
        turns = sum(one * other < 0 and abs(other) > 1.5 * step for one, other in pairwise(self._changes))
        if len(self._changes) >= LEAST_CHANGES and turns >= NOISY_SHARE * len(self._changes):
            return True
        swung = self._fastest > SPEED_SWING * self._slowest and self.held_s >= SWING_FACTOR * self._least_s
        return swung and (abs(value) > FINE_STEPS * step or value == 0)


class FreezeWatch:
    """Marks the frozen among one machine's readings, from whichever bus they come."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._signals = {}
        for name, point in machine.points().items():
            usual_s = VIBRATION_S if name in machine.vibration else SPEED_S if name == SPEED else 0.0
            if least_s := usual_s if point.frozen_after is None else point.frozen_after:
                delay_s = max(point.delay, point.trip_delay or 0.0) if isinstance(point, Limited) else 0.0
                self._signals[name] = Stillness(point, max(least_s, 2 * delay_s))  # a saturated sensor alarms first
        self._speed: float | None = None
        self._top_speed = 0.0

    def screen(self, now_s: float, readings: dict[str, Reading]) -> dict[str, Reading]:
        if SPEED in readings:
            self._speed = readings[SPEED].value
            self._top_speed = max(self._top_speed, self._speed or 0.0)
        for name, reading in readings.items():
            if signal := self._signals.get(name):
                signal.update(now_s, reading.value, self._running(name, reading.value), self._speed)
                if signal.frozen and reading.value is not None:
                    held = f"{reading.value:g} for {format_duration(signal.held_s)} of running"
                    cause = f"the sensor is frozen: it has given exactly {held} ({place(signal.point)})"
                    readings = {**readings, name: Reading.bad(Quality.FROZEN, cause)}
        return readings

    def _running(self, name: str, value: float | None) -> bool:
        if self._speed is not None and self._machine.speed:
            stopped = self._machine.speed.stopped
            return self._speed > (RUNNING_SPEED * self._top_speed if stopped is None else stopped)
        channel = self._machine.vibration.get(name)
        return bool(channel and value and value > (channel.running_above or RUNNING_VIBRATION * channel.trip))
