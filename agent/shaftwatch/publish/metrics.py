"""A snapshot in Prometheus's text format. What is not known has no sample, so it is a gap and never a zero."""

from collections.abc import Iterator

from shaftwatch import __version__
from shaftwatch.publish.board import View
from shaftwatch.publish.outlook import level_number, normal_band, time_to_trip_s, trip_probability
from shaftwatch.readings import Quality
from shaftwatch.snapshot import ChannelStatus, MachineStatus

Sample = tuple[str, dict[str, str], float | None]

LEVELS = "1 stopped, 2 normal, 3 unknown, 4 advisory, 5 warning, 6 danger."
HELP = {
    "build_info": "The agent's version.",
    "fresh": "1 while the monitor advances.",
    "gateway_faults": "How many faults the agent itself has, such as a full disk.",
    "machine_level": LEVELS,
    "channel_level": LEVELS,
    "alarm_active": "1 for each alarm that is on.",
    "sensor_good": "1 while the signal's reading is good.",
    "speed": "The speed, in the unit of the label.",
    "vibration": "The reading, in the unit of the label.",
    "vibration_trip_limit": "The trip limit in force.",
    "vibration_alert_limit": "The alert limit in force.",
    "vibration_normal_low": "The bottom of the normal band for this speed.",
    "vibration_normal_high": "The top of the normal band for this speed.",
    "trip_probability": "The probability of a trip within the horizon, from 0 to 1.",
    "time_to_trip_seconds": "The likeliest time to a trip, while one is in sight.",
    "gas_path_advisory": "1 while the gas path is degraded.",
    "model_failed": "1 while a configured model cannot be used.",
    "model_sequence": "The signed model's sequence number.",
    "model_age_seconds": "The time since the model was signed.",
    "bus_connected": "1 while the bus is connected.",
    "bus_polls_total": "Polls of the bus.",
    "bus_errors_total": "Errors on the bus.",
    "bus_missed_polls_total": "Polls that could not start on time.",
}
ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def render_metrics(view: View) -> bytes:
    families = {
        name: [f"# HELP shaftwatch_{name} {text}", f"# TYPE shaftwatch_{name} {_kind(name)}"]
        for name, text in HELP.items()
    }
    for name, labels, value in _samples(view):
        if value is not None:
            pairs = ",".join(f'{key}="{text.translate(ESCAPES)}"' for key, text in labels.items())
            families[name].append(f"shaftwatch_{name}{f'{{{pairs}}}' if pairs else ''} {float(value)!r}")
    return "".join(f"{line}\n" for lines in families.values() for line in lines).encode()


def _kind(name: str) -> str:
    return "counter" if name.endswith("_total") else "gauge"


def _samples(view: View) -> Iterator[Sample]:
    yield "build_info", {"version": __version__}, 1
    yield "fresh", {}, view.fresh
    yield "gateway_faults", {}, len(view.status.faults)
    for name, machine in view.status.machines.items():
        yield from _machine_samples({"machine": name}, machine)
    for name, bus in view.status.buses.items():
        yield "bus_connected", {"bus": name}, bus.connected if view.fresh else None
        yield "bus_polls_total", {"bus": name}, bus.polls
        yield "bus_errors_total", {"bus": name}, bus.errors
        yield "bus_missed_polls_total", {"bus": name}, bus.missed_polls


def _machine_samples(labels: dict[str, str], machine: MachineStatus) -> Iterator[Sample]:
    yield "machine_level", labels, level_number(machine.level)
    yield "speed", {**labels, "unit": machine.speed_unit or ""}, machine.speed
    yield "gas_path_advisory", labels, machine.gas_path.advisory if machine.gas_path else None
    yield "model_failed", labels, machine.model.state == "failed"
    yield "model_sequence", labels, machine.model.sequence
    yield "model_age_seconds", labels, machine.model.age_s
    for alarm in machine.alarms:
        kind = {"channel": alarm.channel or "", "code": alarm.code, "level": alarm.level.value}
        yield "alarm_active", {**labels, **kind}, 1 if alarm.active else None
    for name, reading in machine.signals.items():
        yield "sensor_good", {**labels, "signal": name}, reading.quality is Quality.GOOD
    for name, channel in machine.channels.items():
        yield "sensor_good", {**labels, "signal": name}, channel.quality is Quality.GOOD
        yield from _channel_samples({**labels, "channel": name}, channel, machine.multiplier)


def _channel_samples(labels: dict[str, str], channel: ChannelStatus, multiplier: float) -> Iterator[Sample]:
    measured = {**labels, "unit": channel.unit or ""}
    yield "channel_level", labels, level_number(channel.level)
    yield "vibration", measured, channel.value
    yield "vibration_trip_limit", measured, channel.trip * multiplier
    yield "vibration_alert_limit", measured, channel.alert and channel.alert * multiplier
    yield "trip_probability", labels, trip_probability([channel])
    yield "time_to_trip_seconds", labels, time_to_trip_s([channel])
    if band := normal_band(channel):
        yield "vibration_normal_low", measured, band[0]
        yield "vibration_normal_high", measured, band[1]
