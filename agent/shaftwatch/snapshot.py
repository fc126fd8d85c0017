"""The agent's state at one moment. `status` and every publisher show this and nothing else."""

from enum import StrEnum

import msgspec

from shaftwatch.levels import Level
from shaftwatch.monitor.assessment import Assessment
from shaftwatch.monitor.diagnosis import Diagnosis
from shaftwatch.readings import Quality, Reading


class AlarmState(StrEnum):
    """The states of ISA-18.2."""

    NORMAL = "normal"  # never listed
    UNACKNOWLEDGED = "unacknowledged"
    ACKNOWLEDGED = "acknowledged"
    RETURNED = "returned_unacknowledged"  # the cause is over, but nobody has seen it
    LATCHED = "latched_unacknowledged"
    LATCHED_ACKNOWLEDGED = "latched_acknowledged"
    SHELVED = "shelved"
    SUPPRESSED = "suppressed"  # by design: an advisory on a machine that is stopped
    OUT_OF_SERVICE = "out_of_service"


class AlarmStatus(msgspec.Struct, frozen=True):
    code: str
    level: Level
    channel: str | None
    message: str  # as it was raised
    state: AlarmState = AlarmState.UNACKNOWLEDGED
    active: bool = True  # its cause lasts, or it is latched
    acknowledged: bool = False
    first_out: bool = False
    since: float | None = None  # Unix time at which it was last raised
    shelved_until: float | None = None  # Unix time
    note: str = ""  # who last acknowledged or shelved it, and why


class ChannelStatus(msgspec.Struct, frozen=True):
    value: float | None
    quality: Quality
    level: Level
    unit: str | None
    trip: float  # as configured; multiply by the machine's `multiplier` for the limit in force
    alert: float | None  # likewise; the stand-in's while that judges, and None while a model alone does
    assessment: Assessment | None  # None without a model
    cause: str = ""  # why the quality is not good
    stand_in: bool = False  # `alert` is 75 % of the trip limit, because no model can judge
    needs_refit: bool = False  # the trip limit is not the one that the model was fitted to
    trend_per_h: float | None = None  # in `unit`; the service fills it in from recent history


class ModelStatus(msgspec.Struct, frozen=True):
    state: str  # none, loading, running or failed
    sequence: int | None = None  # None for an unsigned model
    age_s: float | None = None  # since it was signed
    probation: bool = False
    last_contact: float | None = None  # Unix time of the update server's last answer
    problem: str = ""  # why the model failed, or why the last update did not happen


class MachineStatus(msgspec.Struct, frozen=True):
    level: Level  # shelving never lowers it
    speed: float | None
    speed_quality: Quality
    speed_unit: str | None
    channels: dict[str, ChannelStatus]
    alarms: list[AlarmStatus]  # every one that is not in the normal state, worst first
    gas_path: Diagnosis | None
    model: ModelStatus = ModelStatus("none")
    annunciated: Level = Level.NORMAL  # the worst active alarm that is neither shelved nor out of service
    multiplier: float = 1.0  # above 1 while the start-up multiplier raises the vibration limits
    multiplier_until: float | None = None  # Unix time
    signals: dict[str, Reading] = {}  # the speed and the gas path's signals, each with its quality and cause


class BusStatus(msgspec.Struct, frozen=True):
    connected: bool
    polls: int
    errors: int  # failed requests of every kind
    requests: int = 0
    timeouts: int = 0
    damaged: int = 0  # replies with a bad checksum or length
    refusals: int = 0  # exception replies
    late: int = 0  # replies that no request was waiting for
    reconnects: int = 0
    missed_polls: int = 0
    silent_devices: tuple[int, ...] = ()
    problem: str = ""  # why the port or the connection is not open


class AgentStatus(msgspec.Struct, frozen=True):
    time: float
    machines: dict[str, MachineStatus]
    buses: dict[str, BusStatus]
    config_hash: str = ""
    uptime_s: float = 0.0
    faults: list[AlarmStatus] = []  # the agent's own, such as a full disk
