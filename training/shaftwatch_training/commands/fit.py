from pathlib import Path

import click

from shaftwatch.cli import echo_json, json_option
from shaftwatch_training.commands._fitting import fit_options
from shaftwatch_training.commands._history import history_options
from shaftwatch_training.history import ReadOptions
from shaftwatch_training.progress import on_stderr
from shaftwatch_training.vibration.options import FitOptions


@click.command("fit")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="MODEL", help="The folder to write.")
@fit_options
@click.option("--no-report", is_flag=True, help="Skip the backtest, its verdict and report.html.")
@history_options
@json_option
def command(
    files: tuple[Path, ...], out: Path, options: FitOptions, no_report: bool, read_options: ReadOptions, as_json: bool
) -> None:
    """Learn a machine's vibration from its history, and report whether the model is fit to deploy."""
    import msgspec

    from shaftwatch_training.fitting import fit_model
    from shaftwatch_training.report.folder import REPORT
    from shaftwatch_training.report.words import verdict_text
    from shaftwatch_training.vibration.summary import summary_text

    fitted = fit_model(files, out, options, read_options, on_stderr, title=None if no_report else out.resolve().name)
    if as_json:
        report = {"report": str(out / REPORT) if fitted.verdict else None, "report_error": fitted.report_error}
        echo_json({"model": str(out), **fitted.summary, "verdict": msgspec.to_builtins(fitted.verdict), **report})
    elif fitted.verdict:
        click.echo(f"{summary_text(fitted.summary)}\n\n{verdict_text(fitted.verdict)}\n")
        click.echo(f"Wrote {out}. The report is {out / REPORT}.")
    else:
        click.echo(f"{summary_text(fitted.summary)}\nWrote {out}.")
    if fitted.report_error:
        click.echo(f"Warning: {fitted.report_error}", err=True)
