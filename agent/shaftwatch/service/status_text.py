"""The snapshot as `shaftwatch status` prints it. Capitals mark what is abnormal."""

from shaftwatch.durations import format_duration
from shaftwatch.events import iso_time
from shaftwatch.levels import RANK, Level
from shaftwatch.monitor.assessment import Assessment
from shaftwatch.readings import SPEED, Quality, Reading
from shaftwatch.service.logs import printable
from shaftwatch.snapshot import AgentStatus, AlarmStatus, BusStatus, ChannelStatus, MachineStatus, ModelStatus
from shaftwatch.units import format_value

_NOT_JUDGED = {
    "stopped": "stopped",
    "unseen_speed": "speed outside the model's range",
    "no_data": "waiting for readings",
}


def describe_agent(status: AgentStatus) -> str:
    lines = [f"Running for {format_duration(status.uptime_s)} with configuration {status.config_hash}."]
    lines += [f"{fault.code}: {fault.message}" for fault in status.faults]
    for name, machine in sorted(
        status.machines.items(), key=lambda item: -max(RANK[item[1].level], RANK[Level.NORMAL])
    ):
        lines += ["", f"{name}: {_level(machine.level)}", *(f"  {line}" for line in _machine(machine, status.time))]
    lines += ["", *(_bus(name, bus) for name, bus in status.buses.items())]
    return "\n".join(printable(line.rstrip()) for line in lines)


def _machine(machine: MachineStatus, now_s: float) -> list[str]:
    rows = [["channel", "level", "value", "trend", "alert", "trip", "forecast"]]
    rows += [_channel(name, channel, machine.multiplier) for name, channel in machine.channels.items()]
    lines = _table(rows)
    if SPEED in machine.signals:
        lines.append(f"Speed: {_value(machine.speed, machine.speed_quality, machine.speed_unit)}")
    sensors: dict[str, Reading | ChannelStatus] = {**machine.signals, **machine.channels}
    lines += [f"Sensor {name}: {sensor.cause}" for name, sensor in sensors.items() if sensor.cause]
    if machine.multiplier_until is not None:
        left = format_duration(max(0.0, machine.multiplier_until - now_s))
        lines.append(f"START-UP: the limits are multiplied by {machine.multiplier:g} for up to {left} more.")
    if machine.gas_path:
        lines.append(f"Gas path: {machine.gas_path.state.replace('_', ' ')}. {machine.gas_path.message}")
    lines.append(f"Model: {_model(machine.model, now_s)}")
    if stale := [name for name, channel in machine.channels.items() if channel.needs_refit]:
        lines.append(f"Refit the model: the trip limit of {', '.join(stale)} is not the one that it was fitted to.")
    return lines + [line for alarm in machine.alarms for line in _alarm(alarm)]


def _channel(name: str, channel: ChannelStatus, multiplier: float) -> list[str]:
    alert = "-" if channel.alert is None else format_value(channel.alert * multiplier, None)
    return [
        name,
        _level(channel.level),
        _value(channel.value, channel.quality, channel.unit),
        "-" if channel.trend_per_h is None else f"{float(f'{channel.trend_per_h:.2g}'):+g}/h",
        alert + " (stand-in)" * channel.stand_in,
        format_value(channel.trip * multiplier, None),
        _outlook(channel.assessment),
    ]


def _outlook(assessment: Assessment | None) -> str:
    if assessment is None:
        return "-"
    if assessment.state != "judging" or (forecast := assessment.forecast) is None:
        return _NOT_JUDGED.get(assessment.state, "not yet")
    text = (
        f"{forecast.median[-1]:.3g} ({forecast.low[-1]:.3g} to {forecast.high[-1]:.3g}) "
        f"in {format_duration(forecast.ahead_s[-1])}, trip risk {forecast.trip_probability:.0%}"
    )
    likeliest_s = forecast.time_to_trip_s[1]
    return text if likeliest_s is None else f"{text}, trip in about {format_duration(likeliest_s)}"


def _model(model: ModelStatus, now_s: float) -> str:
    parts = [
        "none, so the fixed limits run alone" if model.state == "none" else model.state.replace("failed", "FAILED")
    ]
    if model.state == "running" or model.sequence is not None:
        parts.append("unsigned" if model.sequence is None else f"sequence {model.sequence}")
    if model.age_s is not None:
        parts.append(f"{format_duration(max(0.0, model.age_s))} old")
    if model.probation:
        parts.append("on probation")
    if model.last_contact is not None:
        parts.append(f"last contact with the update server {format_duration(max(0.0, now_s - model.last_contact))} ago")
    return f"{', '.join(parts)}. {model.problem}"


def _alarm(alarm: AlarmStatus) -> list[str]:
    facts = [alarm.state.replace("_", ", ", 1) if "acknowledged" in alarm.state else alarm.state.replace("_", " ")]
    if alarm.shelved_until is not None:
        facts[0] += f" until {iso_time(alarm.shelved_until, 'seconds')}"
    if alarm.first_out:
        facts.append("first out")
    if alarm.since is not None:
        facts.append(f"raised {iso_time(alarm.since, 'seconds')}")
    heading = " ".join(filter(None, ["Alarm", alarm.code, alarm.channel]))
    return [f"{heading}: {', '.join(facts)}", *(f"  {text}" for text in (alarm.message, alarm.note) if text)]


def _bus(name: str, bus: BusStatus) -> str:
    if not (bus.connected or bus.polls or bus.requests or bus.problem):
        return f"Bus {name}: not used so far."
    counts = {
        "timeouts": bus.timeouts,
        "damaged replies": bus.damaged,
        "refusals": bus.refusals,
        "late replies": bus.late,
        "reconnections": bus.reconnects,
        "missed polls": bus.missed_polls,
    }
    parts = ["connected" if bus.connected else "NOT CONNECTED", f"{bus.polls:,} polls", f"{bus.errors:,} errors"]
    parts += [f"{count:,} {what}" for what, count in counts.items() if count]
    parts += [f"device {device} SILENT" for device in bus.silent_devices]
    return f"Bus {name}: {', '.join(parts)}. {bus.problem}"


def _level(level: Level) -> str:
    return level.upper() if RANK[level] > RANK[Level.NORMAL] else level


def _value(value: float | None, quality: Quality, unit: str | None) -> str:
    return quality.replace("_", " ").upper() if value is None else format_value(value, unit)


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows]
