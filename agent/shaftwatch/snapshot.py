"""The agent's state at one moment. `status` and every publisher show this and nothing else."""

import msgspec

from shaftwatch.levels import Level
from shaftwatch.monitor.assessment import Assessment
from shaftwatch.monitor.diagnosis import Diagnosis
from shaftwatch.readings import Quality


class AlarmStatus(msgspec.Struct, frozen=True):
    code: str
    level: Level
    channel: str | None
    message: str


class ChannelStatus(msgspec.Struct, frozen=True):
    value: float | None
    quality: Quality
    level: Level
    unit: str | None
    trip: float
    alert: float | None  # the alert limit in force, if any
    assessment: Assessment | None  # None without a model


class ModelStatus(msgspec.Struct, frozen=True):
    state: str  # none, loading, running or failed
    sequence: int | None = None


class MachineStatus(msgspec.Struct, frozen=True):
    level: Level
    speed: float | None
    speed_quality: Quality
    speed_unit: str | None
    channels: dict[str, ChannelStatus]
    alarms: list[AlarmStatus]
    gas_path: Diagnosis | None
    model: ModelStatus = ModelStatus("none")


class BusStatus(msgspec.Struct, frozen=True):
    connected: bool
    polls: int
    errors: int


class AgentStatus(msgspec.Struct, frozen=True):
    time: float
    machines: dict[str, MachineStatus]
    buses: dict[str, BusStatus]
