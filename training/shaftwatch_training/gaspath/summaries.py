"""What `gaspath fit` and `gaspath diagnose` print, as data and as text."""

from typing import Any

import msgspec
import numpy as np

from shaftwatch.durations import format_duration
from shaftwatch.models.gaspath_format import Separation, Spec
from shaftwatch.monitor.diagnosis import State
from shaftwatch_training.gaspath.diagnose import Diagnoses
from shaftwatch_training.gaspath.fit import Fitted
from shaftwatch_training.gaspath.text import table

Summary = dict[str, Any]

JUDGED = (State.HEALTHY, State.FAULT, State.UNKNOWN)
MOST_LISTED = 10


def summarise_fit(fitted: Fitted) -> Summary:
    spec = fitted.model.spec
    pooled = np.diag(spec.covariance)
    single = pooled + np.diag(spec.white) * (1 - 1 / spec.pool)
    return {
        "baseline": spec.baseline,
        "held": spec.held,
        "conditions": msgspec.to_builtins(spec.conditions),
        "sensors": [
            msgspec.to_builtins(sensor) | {"noise_percent": 100 * one**0.5, "pooled_noise_percent": 100 * many**0.5}
            for sensor, one, many in zip(spec.sensors, single.tolist(), pooled.tolist(), strict=True)
        ],
        "samples": fitted.samples,
        "pool": spec.pool,
        "step_s": spec.sampling.step_s,
        "false_alarm_rate": spec.false_alarm_rate,
        "held_out_false_alarm_rate": fitted.false_alarms,
        "separation": msgspec.to_builtins(spec.separation),
        "notes": fitted.notes,
    }


def describe_fit(fitted: Fitted) -> str:
    spec, summary = fitted.model.spec, summarise_fit(fitted)
    source = "a quadratic" if spec.baseline == "quadratic" else "the engine model"
    pool = "a transient" if spec.lags_s else f"{spec.pool} samples, {format_duration(spec.sampling.step_s)} apart"
    history = f", from {fitted.samples:,} healthy samples" if fitted.samples else ""
    found = "" if fitted.false_alarms is None else f"; held-out history gave {fitted.false_alarms:.1%}"
    noise = [
        [
            sensor["name"],
            sensor["unit"] or "-",
            f"{sensor['noise_percent']:.2f}",
            f"{sensor['pooled_noise_percent']:.2f}",
        ]
        for sensor in summary["sensors"]
    ]
    sections = [
        "\n".join(fitted.notes),
        f"The baseline is {source} in {', '.join(signal.name for signal in spec.conditions)}, "
        f"with {spec.held} held{history}.\n"
        f"A diagnosis pools {pool}. A healthy engine fails {100 * spec.false_alarm_rate:g}% of them{found}.",
        table("Noise, in % of each reading", ["sensor", "unit", "one sample", "pooled"], noise),
        _describe_separation(spec, spec.separation) if spec.separation else "",
    ]
    return "\n\n".join(filter(None, sections))


def _describe_separation(spec: Spec, separation: Separation) -> str:
    rows = []
    for cause, shares in zip(spec.causes, separation.matrix[1:], strict=True):
        least, right = separation.detectable[cause.name], shares[1 + cause.group]
        outcomes = (f"{share:.0%}" for share in (right, shares[0], max(0.0, 1 - right - shares[0])))
        rows.append([cause.name, f"{100 * least:.1f} %" if least else "never", *outcomes])
    title = "What these sensors can tell, on simulated faults of up to 5 % (a real engine will be harder)"
    lines = [table(title, ["cause", "noticed from", "named", "missed", "misnamed"], rows)]
    lines += [
        f"Cannot be told apart, so named together: {', '.join(group)}." for group in separation.groups if group[1:]
    ]
    if all(cause.kind == "sensor" for cause in spec.causes):
        lines.append(
            "Without --engine or --label, a change in the engine shows as an unknown pattern or a sensor's bias."
        )
    return "\n".join(lines)


def summarise_diagnoses(diagnoses: Diagnoses) -> Summary:
    rows = diagnoses.rows
    judged = rows[rows["state"].isin(JUDGED)]
    place = ["row", *(["time"] if "time" in rows else [])]
    summary = {
        "rows": len(rows),
        "judged": len(judged),
        "states": rows["state"].value_counts().to_dict(),
        "findings": judged["finding"][judged["finding"] != ""].value_counts().to_dict(),
        "latest": msgspec.to_builtins(diagnoses.latest),
        "notes": diagnoses.notes,
    }
    if "advisory" not in rows:
        return summary | {"transients": rows[[*place, "state", "finding", "message"]].to_dict("records")}
    changes = judged[judged["advisory"] != judged["advisory"].shift(fill_value="")]
    changes = changes.assign(state=np.where(changes["advisory"] == "", "cleared", "raised"))
    return summary | {"advisories": changes[[*place, "state", "finding", "message"]].to_dict("records")}


def describe_diagnoses(diagnoses: Diagnoses) -> str:
    summary = summarise_diagnoses(diagnoses)
    kind, title = (
        ("transients", "Transients") if "transients" in summary else ("advisories", "The gateway's advisories")
    )
    states = ", ".join(f"{count:,} {state.replace('_', ' ')}" for state, count in summary["states"].items())
    lines = [*diagnoses.notes, f"Judged {summary['judged']:,} of {summary['rows']:,}: {states}."]
    if findings := list(summary["findings"].items())[:MOST_LISTED]:
        rows = [[finding, f"{count:,}", f"{count / summary['judged']:.1%}"] for finding, count in findings]
        lines += ["", table("Findings", ["", "count", "of those judged"], rows)]
    if listed := summary[kind][-MOST_LISTED:]:
        lines += ["", title + (f" (the last {MOST_LISTED})" if len(listed) < len(summary[kind]) else "")]
        lines += [
            f"  {each.get('time') or each['row']}  {each['state']}  {each['message']}".rstrip() for each in listed
        ]
    if diagnoses.latest:
        lines += ["", f"Latest: {diagnoses.latest.message}."]
    return "\n".join(lines)
