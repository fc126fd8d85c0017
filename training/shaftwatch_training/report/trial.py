"""What a replay shows about one channel's model."""

from dataclasses import dataclass

import numpy as np

from shaftwatch.events import Event
from shaftwatch.models.vibration import VibrationModel
from shaftwatch.monitor.pairing import scales
from shaftwatch_training.report.alarms import Lane, Lanes, Lead, Rate, poisson_rate, score_alarms
from shaftwatch_training.report.faults import Simulation, simulate_faults
from shaftwatch_training.report.forecasts import Skill, Steps, score_forecasts, steps_of
from shaftwatch_training.report.record import Record
from shaftwatch_training.vibration.normal import Mask
from shaftwatch_training.vibration.replay import Replay


@dataclass(frozen=True)
class Trial:
    part: VibrationModel  # the model that was tried
    record: Record
    first: int  # the record's first row that was scored
    events: list[tuple[float, Event]]
    lanes: Lanes
    judged: Mask  # the scored rows at speeds that the model knows
    steps: Steps
    skill: Skill | None
    trips: dict[int, Lead]  # by row
    simulations: list[Simulation]  # only where there was no trip

    @property
    def running_s(self) -> float:
        return self.duration_s(np.arange(len(self.record)) >= self.first)

    @property
    def leads(self) -> list[Lead]:
        return list(self.trips.values()) or [simulation.lead for simulation in self.simulations]

    def duration_s(self, rows: Mask) -> float:
        return float(np.diff(self.record.run_s, prepend=0)[rows].sum())

    def rate(self, lane: Lane) -> Rate | None:
        """Over the running in which an alarm would have counted as false. None if there was none."""
        healthy = self.record.healthy & ~(lane.rows_of("open") | lane.rows_of("fault") | lane.rows_of("trip"))
        running_s = self.duration_s(healthy & (self.judged | lane.rows_of("false")))
        return poisson_rate(len(lane.following("false")), running_s) if running_s else None


def make_trial(part: VibrationModel, record: Record, result: Replay, name: str, first: int) -> Trial:
    """`name` is the channel's in the replay. Rows before `first` are not scored."""
    events = [(time_s, event) for time_s, event in result.events if event.channel == name]
    lanes = score_alarms(record, events, result.machine.vibration[name], first)
    judged = np.isfinite(part.spec.normal.excess(record.speed, record.value)) & (np.arange(len(record)) >= first)
    rows = result.rows[(result.rows["channel"] == name) & (result.rows["time"] >= record.time_s[first])]
    steps = steps_of(record, rows, scales(part, result.machine, name)[1])
    trips = {row: lanes.lead(row) for row in record.trips.tolist() if row > first}
    calm = (judged & ~record.fault & ~lanes.notice.on)[steps.rows]
    simulations = [] if trips else simulate_faults(part, record.trip, record.speed[steps.rows][calm], steps.value[calm])
    return Trial(part, record, first, events, lanes, judged, steps, score_forecasts(record, steps), trips, simulations)
