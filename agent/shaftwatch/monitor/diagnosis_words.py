"""Puts the evidence of pooled samples into words."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from shaftwatch.models.gaspath import GasPathModel
from shaftwatch.models.gaspath_evidence import Pools, Verdicts
from shaftwatch.models.gaspath_format import Cause, Spec
from shaftwatch.monitor.diagnosis import Diagnosis, State, Suspect

RANGE_SD = 1.645  # a 90 % range
MOST_CERTAIN = 0.99  # no model of an engine earns more in words


def diagnose_pools(model: GasPathModel, pools: Pools) -> Iterator[Diagnosis]:
    departures = model.evidence.departure(pools)
    departed = departures > 1
    verdicts = model.evidence.explain(pools.take(departed)) if departed.any() else None
    names = [sensor.name for sensor in model.spec.sensors]
    percents = (100 * pools.deviations).round(3).tolist()
    for departure, place, deviations, counts in zip(
        departures.tolist(), np.cumsum(departed) - 1, percents, pools.counts.tolist(), strict=True
    ):
        seen = {name: deviation for name, deviation, count in zip(names, deviations, counts, strict=True) if count}
        found = Diagnosis(
            state=State.HEALTHY,
            message="the gas path matches its baseline",
            departure=departure,
            samples=int(max(counts)),
            deviations_percent=seen,
            missing=[name for name in names if name not in seen],
        )
        if verdicts and departure > 1:
            found = _fault(model.spec, found, verdicts, place) if verdicts.known[place] else _unknown(found)
        if found.missing:
            found = replace(found, message=f"{found.message} (judged without {', '.join(found.missing)})")
        yield found


def _unknown(found: Diagnosis) -> Diagnosis:
    largest = sorted(found.deviations_percent.items(), key=lambda item: -abs(item[1]))[:3]
    pattern = ", ".join(f"{name} {percent:+.1f} %" for name, percent in largest)
    message = f"unknown pattern ({pattern}); check these sensors, and refit if the engine was washed or repaired"
    return replace(found, state=State.UNKNOWN, finding="unknown", message=message)


def _fault(spec: Spec, found: Diagnosis, verdicts: Verdicts, row: int) -> Diagnosis:
    named, shares = np.flatnonzero(verdicts.named[row]).tolist(), verdicts.shares[row].tolist()
    joint = " and " if verdicts.together[row] else " or "
    finding = joint.join(spec.causes[index].name for index in named)
    if not verdicts.together[row]:
        named.sort(key=lambda index: -shares[index])
    causes = [spec.causes[index] for index in named]
    suspects = [
        _suspect(cause, shares[index], verdicts.severity[row, index], verdicts.severity_sd[row, index])
        for cause, index in zip(causes, named, strict=True)
    ]
    probability = float(verdicts.probability[row])
    actions = " or ".join(dict.fromkeys(cause.action for cause in causes))
    claim = joint.join(map(_claim, causes, suspects))
    return replace(
        found,
        state=State.FAULT,
        finding=finding,
        probability=round(probability, 4),
        suspects=suspects,
        message=f"{claim}, probability {min(probability, MOST_CERTAIN):.2f}; {actions}",
    )


def _suspect(cause: Cause, share: float, severity: float, deviation: float) -> Suspect:
    low, high = severity - RANGE_SD * deviation, severity + RANGE_SD * deviation
    percents = (
        round(100 * float(value), 3) for value in (severity, low if cause.kind == "sensor" else max(low, 0), high)
    )
    return Suspect(cause.name, round(share, 4), *percents)


def _claim(cause: Cause, suspect: Suspect) -> str:
    sign = -1 if suspect.severity_percent < 0 else 1
    low, high = sorted(max(0.0, sign * percent) for percent in (suspect.low_percent, suspect.high_percent))
    verb = {"module": "down", "labelled": "at", "sensor": "reads high by" if sign > 0 else "reads low by"}[cause.kind]
    return f"{cause.subject} {verb} {sign * suspect.severity_percent:.1f} % ({low:.1f}-{high:.1f})"
