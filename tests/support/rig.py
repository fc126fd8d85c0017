"""A monitor on a bench: the test supplies the readings, the time and the model's verdicts."""

from shaftwatch.config.machines import Channel, Machine, Speed
from shaftwatch.monitor import operating
from shaftwatch.monitor.assessment import Assessment
from shaftwatch.monitor.machine import MachineMonitor
from shaftwatch.readings import Quality, Reading

RUNNING = 14000.0
CALM, OVER_ALERT, OVER_TRIP = 0.1, 0.18, 0.25  # against a trip limit of 0.22 mm
LOST = Reading.bad(Quality.NO_REPLY, "device 2 does not answer")


def machine(names="x", speed=None, startup=None, votes=(), gas_path=None, **limits):
    """`speed=False` leaves the speed sensor out."""
    return Machine(
        speed=None if speed is False else Speed(bus="b", register=0, **{"unit": "rpm", **(speed or {})}),
        vibration={name: Channel(bus="b", register=1, **{"unit": "mm", "trip": 0.22, **limits}) for name in names},
        startup=startup,
        votes=list(votes),
        gas_path=gas_path or {},
    )


class ScriptedJudge:
    """Ends a step with every reading, and gives the verdicts that the test has put in `says`."""

    needs_refit = False
    running_speed, running_vibration, top_speed = 10000.0, 0.05, 15000.0

    def __init__(self, **says):
        self.says, self.steps, self.assessment = says, 0, Assessment(state="no_data")

    def update(self, now_s, speed, value):
        self.steps += 1
        if speed is not None and speed < self.running_speed:
            state = "stopped"
        elif speed is None or value is None:
            state = "no_data"
        else:
            state = "judging" if speed <= self.top_speed else "unseen_speed"
        self.assessment = Assessment(state=state, **self.says)
        return self.assessment


class Rig:
    def __init__(self, settings=None, judge=None, period_s=1.0):
        self.monitor = MachineMonitor("GT-1", settings or machine())
        self.now_s, self.period_s, self.events = 0.0, period_s, []
        if judge:
            self.monitor.attach({"x": judge})

    def poll(self, value=CALM, speed=RUNNING, times=1, **others):
        """Give every channel `value`, but those named. None is a lost sensor. Returns what changed."""
        values = {**dict.fromkeys(self.monitor.channels, value), **others}
        if self.monitor.settings.speed:
            values["speed"] = speed
        events = []
        for _ in range(times):
            self.now_s += self.period_s
            readings = {name: LOST if each is None else Reading(each) for name, each in values.items()}
            events += self.monitor.update(self.now_s, readings)
        return self._keep(events)

    def hold(self, value=CALM, speed=RUNNING, **others):
        """For just long enough to pass the default delay."""
        return self.poll(value, speed, times=4, **others)

    def ack(self, **which):
        return self._keep(operating.acknowledge(self.monitor, self._select(which), self.now_s, "by ann."))

    def reset(self, **which):
        events, self.refusals = operating.reset(self.monitor, self._select(which), self.now_s, "by ann.")
        return self._keep(events)

    def shelve(self, duration_s, **which):
        return self._keep(operating.shelve(self.monitor, self._select(which), self.now_s, duration_s, "by ann: test"))

    def restart(self, down_s=5.0, settings=None):
        saved = self.monitor.save(self.now_s, 1e9)
        self.monitor, self.now_s = MachineMonitor("GT-1", settings or self.monitor.settings), 0.0
        return self._keep(self.monitor.restore(saved, 0.0, 1e9 + down_s))

    @property
    def level(self):
        return self.monitor.level

    def state(self, code, channel="x"):
        listed = self.monitor.alarm_statuses()
        return next((alarm.state for alarm in listed if (alarm.code, alarm.channel) == (code, channel)), "normal")

    def message(self, code):
        return next(event.message for event in reversed(self.events) if event.code == code)

    def _select(self, which):
        return operating.select(self.monitor, **which)

    def _keep(self, events):
        self.events += events
        return [f"{event.code} {event.state}" for event in events]
