from pathlib import Path

import click

from shaftwatch.cli import echo_json, json_option
from shaftwatch_training.commands._fitting import fit_options
from shaftwatch_training.commands._history import history_options
from shaftwatch_training.history import ReadOptions
from shaftwatch_training.vibration.options import FitOptions


@click.command("fit")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="MODEL", help="The folder to write.")
@fit_options
@history_options
@json_option
def command(files: tuple[Path, ...], out: Path, options: FitOptions, read_options: ReadOptions, as_json: bool) -> None:
    """Learn a machine's vibration from its history."""
    from shaftwatch_training.export.folder import existing_parts
    from shaftwatch_training.history import read_history
    from shaftwatch_training.vibration.fit import fit_vibration
    from shaftwatch_training.vibration.summary import summarise, summary_text

    existing_parts(out)  # refuses an unsuitable folder before the work, not after it
    history = read_history(files, read_options)
    fit = fit_vibration(history, options, lambda text: click.echo(f"{text}...", err=True))
    fit.save(out)
    summary = summarise(fit, history)
    if as_json:
        echo_json({"model": str(out), **summary})
    else:
        click.echo(f"{summary_text(summary)}\nWrote {out}.")
