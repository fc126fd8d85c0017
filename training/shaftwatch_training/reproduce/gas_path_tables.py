"""The study's results as text, beside the figures that the paper prints."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from shaftwatch_training.gaspath.engine.cycle import FAULTS
from shaftwatch_training.gaspath.text import table

Results = dict[str, Any]

NAMES = {"bayes": "Bayes", "mlp": "network", "pnn": "Parzen network", "artmap": "fuzzy ARTMAP"}
KINDS = ("single", "multiple")
PAPER_ERRORS = {"bayes": (0.1822, 0.1256), "mlp": (0.1772, 0.1293)}
PAPER_SHIFTS = {
    "single": (0.021, 0.011, 0.008, -0.005, 0.001, -0.002, -0.023, -0.039, -0.022, 0.014),
    "multiple": (-0.005, -0.002, 0.012, 0.010, 0.007),
}
PAPER_STATISTICS = {  # the mean and standard deviation for each class, then for their mean
    "single": (
        (0.283, 0.270, 0.221, 0.423, 0.215, 0.020, 0.222, 0.225, 0.227, 0.234),
        (0.017, 0.015, 0.010, 0.031, 0.011, 0.004, 0.013, 0.012, 0.017, 0.004),
    ),
    "transient": (
        (0.081, 0.193, 0.082, 0.189, 0.089, 0.104, 0.100, 0.108, 0.118),
        (0.09, 0.015, 0.018, 0.023, 0.006, 0.012, 0.009, 0.013, 0.003),
    ),
}
PREFACE = """\
Error probabilities on a simulated engine. The paper lists neither its sensors nor its faults, so both are
reconstructed, and its classes may not be ours. Noise and severity are never tuned to match it."""
MISMATCHES = """\
Where the figures part:
  The paper gives its single-class network 0.1772 in Table 1 but 0.234 in Table 3, and in Table 1 it beats Bayes,
  which only chance allows. Its 0.09 for d1 in Table 4 is probably a misprint of 0.009.
  The set-up that matches its single classes makes the multiple classes and the transients easier than it found.
  The errors of single classes differ from its own, since its faults and their order are unknown.
  Pooling and transients both gain by using more data, not by a better classifier: compare 14 steady samples."""


def describe(results: Results) -> str:
    sections = [
        PREFACE,
        _mean_errors(results),
        *(_shifts(results, kind) for kind in KINDS),
        _statistics("Table 3. The network over the repeats, steady running", results, "single"),
        _statistics("Table 4. The network over the repeats, transients", results, "transient"),
        _matrix(results),
        _modes(results),
        _transients(results),
        _beyond(results),
        _deployed(results),
        MISMATCHES,
    ]
    return "\n\n".join(sections)


def _row(name: str, values: Iterable[float], style: str = ".3f") -> list[str]:
    return [name, *(format(value, style) for value in values)]


def _classes(count: int) -> list[str]:
    return [f"d{number}" for number in range(1, count + 1)]


def _mean_errors(results: Results) -> str:
    rows = []
    for key, name in NAMES.items():
        paper = [f"{error:.4f}" for error in PAPER_ERRORS.get(key, ())] or ["-", "-"]
        rows.append([name, paper[0], f"{results['single'][key]:.4f}", paper[1], f"{results['multiple'][key]:.4f}"])
    gaps = [
        (PAPER_ERRORS["mlp"][index] - PAPER_ERRORS["bayes"][index], results[kind]["mlp"] - results[kind]["bayes"])
        for index, kind in enumerate(KINDS)
    ]
    rows.append(_row("network less Bayes", [*gaps[0], *gaps[1]], "+.4f"))
    header = ["", "single: paper", "ours", "multiple: paper", "ours"]
    return table("Table 1. Mean probability of a false diagnosis", header, rows)


def _shifts(results: Results, kind: str) -> str:
    detail = results["detail"][kind]
    shifts = np.subtract(detail["mlp"]["error"], detail["bayes"]["error"])
    rows = [_row("paper", PAPER_SHIFTS[kind], "+.3f"), _row("ours", [*shifts, np.abs(shifts).mean()], "+.3f")]
    header = ["", *_classes(len(shifts)), "mean size"]
    return table(f"Table 2. The network's error less that of Bayes, {kind} classes", header, rows)


def _statistics(title: str, results: Results, kind: str) -> str:
    ours, (means, spreads) = results["detail"][kind]["mlp"], PAPER_STATISTICS[kind]
    rows = [
        _row("mean: paper", means),
        _row("mean: ours", [*ours["error"], results[kind]["mlp"]]),
        _row("deviation: paper", spreads),
        _row("deviation: ours", [*ours["error_sd"], ours["mean_error_sd"]]),
    ]
    return table(title, ["", *_classes(len(ours["error"])), "all"], rows)


def _matrix(results: Results) -> str:
    names, matrix = _classes(len(FAULTS)), results["detail"]["single"]["bayes"]["matrix"]
    rows = [
        _row(f"{name} {fault.replace('_', ' ')}", row) for name, fault, row in zip(names, FAULTS, matrix, strict=True)
    ]
    return table("Diagnosis matrix of Bayes (--json has the others)", ["true class", *names], rows)


def _modes(results: Results) -> str:
    rows = [
        _row(f"{mode['speed']:.1%}", (mode[kind][key] for kind in KINDS for key in NAMES)) for mode in results["modes"]
    ]
    header = ["speed", *(f"{kind}: {key}" if key == "bayes" else key for kind in KINDS for key in NAMES)]
    return table("The modes, one run each (the paper: the network stays close to Bayes)", header, rows)


def _transients(results: Results) -> str:
    cases = results["transient_cases"]
    rows = []
    for case in cases:
        name = "{} in {duration_s:g} s at {ambient_temperature_k} K".format(
            "up" if case["accelerating"] else "down", **case
        )
        rows.append(_row(name, (1 - case["mlp"], 1 - case["bayes"])))
    rows.append(_row("mean", (1 - np.mean([case[key] for case in cases]) for key in ("mlp", "bayes"))))
    title = "Other transients: probability of a correct diagnosis (the paper: 0.841-0.896, mean 0.876)"
    return table(title, ["fuel ramp", "network", "Bayes"], rows)


def _beyond(results: Results) -> str:
    pooled, checks = results["pooled_10"], results["checks"]
    rows = [
        ("one sample, pyCycle's signatures as the truth", checks["foreign_one_sample"]),
        ("10 samples, white noise", pooled["white"]),
        ("10 samples, a tenth of the variance persistent", pooled["persistent"]),
        ("10 samples, pyCycle's signatures as the truth", pooled["foreign"]),
        ("d1-d8, a transient of 14 moments", results["transient"]["bayes"]),
        ("d1-d8, 14 steady samples", checks["steady_14_samples"]),
    ]
    return table(
        "Beyond the paper: Bayes on single classes", ["", "error"], [_row(name, [error]) for name, error in rows]
    )


def _deployed(results: Results) -> str:
    scores = results["deployed"]
    rows = [_row(name.replace("_", " "), (each[name] for each in scores.values())) for name in scores["white"]]
    title = "The diagnosis that a plant runs: 10 samples, a test for health, sensor faults, look-alikes named together"
    return table(title, ["", "white noise", "persistent noise", "pyCycle as the truth"], rows)
