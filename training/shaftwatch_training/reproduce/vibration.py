"""`reproduce vibration`: the vibration paper's tables beside ours."""

from pathlib import Path

import click

from shaftwatch.cli import duration, echo_json, json_option
from shaftwatch_training.commands._history import history_options
from shaftwatch_training.history.options import ReadOptions


@click.command("vibration")
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--step",
    "step_s",
    type=duration,
    metavar="DURATION",
    help="The period to sample the files at.  [default: 2h, or their own if they are too short or too coarse]",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@history_options
@json_option
def command(files: tuple[Path, ...], step_s: float | None, seed: int, read_options: ReadOptions, as_json: bool) -> None:
    """Repeat the vibration forecasting study on history FILES, or on the simulated turbine if there are none.

    It adds a score that sees no later sample, and the same study on pure noise.
    """
    from shaftwatch_training.reproduce.vibration_records import read_record, simulated_record
    from shaftwatch_training.reproduce.vibration_study import run_study
    from shaftwatch_training.reproduce.vibration_tables import describe

    if not files and (step_s or read_options != ReadOptions()):
        raise click.UsageError("--step and the reading options need a history file. Name one, or leave them out.")
    record = read_record(files, read_options, step_s) if files else simulated_record(seed)
    study = run_study(record, seed, lambda line: click.echo(line, err=True))
    if as_json:
        echo_json(study)
    else:
        click.echo(describe(study))
