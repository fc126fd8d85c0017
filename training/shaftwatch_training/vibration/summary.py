"""What `fit` tells the user about its result."""

from dataclasses import asdict
from typing import Any

from shaftwatch.durations import format_duration
from shaftwatch.units import format_value
from shaftwatch_training.history import History
from shaftwatch_training.history.findings import counted
from shaftwatch_training.vibration.channel import FittedChannel
from shaftwatch_training.vibration.fit import Fit

FEW_STEPS = 500
DRIFTED_RATIO = 1.1


def summarise(fit: Fit, history: History) -> dict[str, Any]:
    channels = {name: _channel(each) for name, each in fit.channels.items()}
    return {"notes": history.notes + fit.notes, "channels": channels}


def _channel(channel: FittedChannel) -> dict[str, Any]:
    spec, normal = channel.spec, channel.spec.normal
    centre = normal.at(spec.typical_speed)[0]
    return {
        "unit": spec.unit,
        "trip": spec.trip,
        "step_s": spec.step_s,
        "horizon_s": spec.horizon_s,
        "steps": channel.steps,
        "healthy_steps": channel.healthy_steps,
        "running_speed": normal.running_speed,
        "known_speeds": list(zip(normal.seen[::2], normal.seen[1::2], strict=True)),
        "typical_speed": spec.typical_speed,
        "normal": normal.from_log(centre),
        "advisory_above": normal.from_log(centre + spec.thresholds.windows[-1]),
        "ranking": list(map(asdict, channel.ranking)),
        "categories": len(channel.artmap.voters[0]),
        "cautions": _cautions(channel),
    }


def _cautions(channel: FittedChannel) -> list[str]:
    cautions = []
    if channel.healthy_steps < FEW_STEPS:
        cautions.append("This is little history, so the normal may not cover every load. Refit when there is more.")
    if faulty := channel.steps - channel.healthy_steps:
        cautions.append(f"Kept out of the normal for being well above the rest: {counted(faulty, 'step')}.")
    if channel.latest_ratio > DRIFTED_RATIO:
        cautions.append(f"The history ends {100 * (channel.latest_ratio - 1):.0f} % above the normal.")
    return cautions


def summary_text(summary: dict[str, Any]) -> str:
    lines = list(summary["notes"])
    for name, each in summary["channels"].items():
        speeds = ", ".join(
            f"{format_value(low, None)} to {format_value(high, None)}" for low, high in each["known_speeds"]
        )
        normal, advisory, trip = (format_value(each[key], each["unit"]) for key in ("normal", "advisory_above", "trip"))
        lines += [
            f"\n{name}: {each['steps']:,} running steps of {format_duration(each['step_s'])}, "
            f"forecast {format_duration(each['horizon_s'])} ahead. Known speeds: {speeds}.",
            f"  At speed {each['typical_speed']:g} the normal is {normal}. A lasting {advisory} is an advisory, "
            f"and the trip limit is {trip}.",
            *(f"  {caution}" for caution in each["cautions"]),
            f"  {'Closed-loop error on later history':<40}{'as it was':>10}{'degraded':>10}",
            *(
                "  {0} {name:<38}{error:>10.3f}{degraded_error:>10.3f}".format("*" if row["chosen"] else " ", **row)
                for row in each["ranking"]
            ),
        ]
    return "\n".join(lines)
