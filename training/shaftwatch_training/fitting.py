"""Read, fit, backtest and write. The commands, the Python API and the fleet all come through here."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shaftwatch_training.export.folder import existing_parts
from shaftwatch_training.history import ReadOptions, Sources, read_history
from shaftwatch_training.progress import Progress
from shaftwatch_training.report.folder import remove_report, write_report
from shaftwatch_training.report.verdict import Verdict
from shaftwatch_training.report.vibration import fit_report
from shaftwatch_training.vibration.fit import fit_vibration
from shaftwatch_training.vibration.options import FitOptions
from shaftwatch_training.vibration.summary import summarise


@dataclass(frozen=True)
class Fitted:
    summary: dict[str, Any]
    verdict: Verdict | None = None  # None if there is no report
    report_error: str | None = None


def fit_model(
    sources: Sources,
    out: Path,
    options: FitOptions,
    read_options: ReadOptions,
    progress: Progress,
    *,
    title: str | None,
) -> Fitted:
    """The report is headed `title`; without one there is none. The model is safely written before it is begun."""
    existing_parts(out)  # refuses an unsuitable folder before the work, not after it
    progress("Reading the history")
    history = read_history(sources, read_options)
    fit = fit_vibration(history, options, progress)
    fit.save(out)
    remove_report(out)
    summary = summarise(fit, history)
    if title is None:
        return Fitted(summary)
    try:
        report = fit_report(title, fit, history, options, progress)
        write_report(out, report.html)
    except Exception as error:
        return Fitted(summary, None, f"The model is complete, but its report failed ({type(error).__name__}: {error}).")
    return Fitted(summary, report.verdict)
