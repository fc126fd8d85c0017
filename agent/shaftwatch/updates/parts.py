"""A model's judges and diagnoser for one machine, and how they catch up with its history.

The agent does this before it attaches a model, and an update's trial before it lays a fault on top.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import dropwhile, islice

from shaftwatch.config.machines import Machine
from shaftwatch.journal.history import Row
from shaftwatch.models.manifest import ModelError
from shaftwatch.models.model import Model
from shaftwatch.monitor.assessment import Past
from shaftwatch.monitor.baseline import Baseline
from shaftwatch.monitor.diagnosis_live import make_diagnoser
from shaftwatch.monitor.pairing import make_judges, pair
from shaftwatch.monitor.steps import Aggregate, Stepper
from shaftwatch.readings import SPEED

UNABRIDGED_ROWS = 60  # a judge also looks at single readings, but remembers only the last few dozen
SURVEYED_ROWS = 250  # of running: the hours over which a judge measures their scatter


class Parts:
    """Raises ModelError if the model's vibration channels or units do not fit the machine."""

    def __init__(self, model: Model, machine: Machine, baselines: Mapping[str, Baseline]) -> None:
        self._baselines = baselines
        self.specs = {name: part.spec for name, part in pair(model, machine).items()}
        self.judges = make_judges(model, machine, baselines)
        self.diagnoser, self.gas_path_misfit = None, ""
        try:
            self.diagnoser = make_diagnoser(model.gas_path, machine)
        except ModelError as error:  # which must not cost the machine its shutdown warning
            self.gas_path_misfit = str(error)
        needs = [(spec.memory_s, spec.step_s) for spec in self.specs.values()]
        self._diagnoser_memory_s = 0.0
        if self.diagnoser and model.gas_path:
            pool, sampling = model.gas_path.spec.pool, model.gas_path.spec.sampling
            self._diagnoser_memory_s = 2 * pool * sampling.step_s + sampling.hold_s
            needs.append((self._diagnoser_memory_s, sampling.step_s))
        self.memory_s = max((memory_s for memory_s, _ in needs), default=0.0)
        self.step_s = min((step_s for _, step_s in needs), default=math.inf)

    def recall(self, rows: Sequence[Row], now_s: float, risen: Collection[str] = ()) -> dict[str, list[Past]]:
        """Feed the rows that were read at `now_s`, oldest first. Returns what each judge was given.

        The `risen` channels were seen to leave their normal, perhaps before the first row.
        """
        given = {}
        for name, judge in self.judges.items():
            spec, baseline = self.specs[name], self._baselines.get(name)
            start_s = baseline.start if baseline else -math.inf  # what came before a new normal is another machine's
            kept = [row for row in rows if row.age_s <= spec.memory_s and row.time_s >= start_s]
            running = (row for row in reversed(kept) if (row.value(SPEED) or 0.0) >= judge.running_speed)
            aggregate = judge.survey(_readings([*islice(running, SURVEYED_ROWS)][::-1], name, "last", now_s))
            readings = _readings(kept, name, aggregate, now_s)
            # Steps count from the first reading, and an empty first step would put the forecast off by a whole one.
            readings = list(dropwhile(lambda reading: None in reading, readings))
            if readings and name in risen:  # with none, the scaling may have been changed since
                judge.trust()
            given[name] = _abridge(readings, Stepper(spec.step_s, aggregate, judge.running_speed))
            for reading in given[name]:
                judge.update(*reading)
        if self.diagnoser:
            for row in rows:
                if row.age_s <= self._diagnoser_memory_s:
                    self.diagnoser.update(now_s - row.age_s, row.values("mean"))
        return given


def _readings(rows: Sequence[Row], name: str, statistic: Aggregate, now_s: float) -> list[Past]:
    return [Past(now_s - row.age_s, row.value(SPEED, statistic), row.value(name, statistic)) for row in rows]


def _abridge(readings: list[Past], stepper: Stepper) -> list[Past]:
    """One reading for each older step gives a judge the same steps, for a fraction of the work."""
    steps, taken = [], 0
    for count, reading in enumerate(readings[:-UNABRIDGED_ROWS], 1):
        if step := stepper.add(*reading):
            steps.append(Past(reading.time_s, step.speed, step.value))
            taken = count
    return steps + readings[taken:]
