"""The vibration study as text."""

from shaftwatch.durations import format_duration
from shaftwatch_training.gaspath.text import table
from shaftwatch_training.reproduce.vibration_study import COLUMNS, Experiment, Study

NAMES = {"last_value": "Repeat the last value", "jordan": "Jordan", "elman": "Elman", "fcrnn": "Fully connected"}
KEY = """\
paper   as published, on a real turbine whose data is not public: mm, sampled every 2 h
noise   the same speeds, with white noise of the same mean and spread in place of vibration
causal  each measured test sample, forecast from earlier measured vibration alone
The paper's text ends before any ARTMAP result."""


def describe(study: Study) -> str:
    heading = (
        f"{study['samples']:,} running samples of {study['source']}, {format_duration(study['step_s'])} apart, "
        f"split 80/10/10 in time order.\nErrors are mean squares{f' of {unit}' if (unit := study['unit']) else ''}."
    )
    experiments = map(_experiment, study["experiments"])
    return "\n\n".join(["\n".join([heading, *study["notes"]]), *experiments, KEY, _others(study), _finding(study)])


def _experiment(experiment: Experiment) -> str:
    delays, step = experiment["delays"], format_duration(experiment["step_s"])
    sampling = f"interpolated to {step}" if experiment["interpolated"] else f"measured every {step}"
    sources = {"paper": experiment["paper"], "ours": experiment["ours"], "noise": experiment["noise"]}
    return table(
        f"{NAMES[experiment['network']]} network, delays {delays}/{delays}, 10 hidden units, {sampling}",
        ["", *(column.replace("_", " ") for column in COLUMNS)],
        [[name, *(f"{mse[c]:.2e}" if c in mse else "-" for c in COLUMNS)] for name, mse in sources.items()],
    )


def _others(study: Study) -> str:
    last = study["causal"]["last_value"]
    return table(
        "Every predictor on the measured samples",
        ["", "causal", "of the last value's"],
        [[NAMES.get(name, name.upper()), f"{mse:.2e}", _ratio(mse, last)] for name, mse in study["causal"].items()],
    )


def _finding(study: Study) -> str:
    before, after = study["experiments"][:2]
    pairs = {
        "in the paper": (after["paper"]["all"], before["paper"]["all"]),
        "here, scored as in the paper": (after["ours"]["all"], before["ours"]["all"]),
        "on pure noise": (after["noise"]["all"], before["noise"]["all"]),
        "here, scored causally": (after["ours"]["causal"], before["ours"]["causal"]),
    }
    rows = [[name, _ratio(*pair)] for name, pair in pairs.items()]
    return (
        table("What interpolation does to the Jordan network's error", ["", "multiplied by"], rows)
        + "\nAn interpolated point holds part of the next measurement, so only the causal score is a forecast's."
    )


def _ratio(error: float, reference: float) -> str:
    return f"{error / reference:.2f}" if reference else "-"
