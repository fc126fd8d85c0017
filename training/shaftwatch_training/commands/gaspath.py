from pathlib import Path
from typing import Any, get_args

import click

from shaftwatch.cli import duration, echo_json, json_option
from shaftwatch.durations import parse_duration
from shaftwatch_training.commands._history import table_options
from shaftwatch_training.commands._outputs import OUTPUT, check_outputs
from shaftwatch_training.gaspath.options import Baseline, FitOptions
from shaftwatch_training.history import ReadOptions

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
SIGNAL = "[NAME=]COL"


@click.group("gaspath")
def command() -> None:
    """Say which module of the engine is degrading."""


@command.command("fit")
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--out", type=click.Path(path_type=Path), help="The model folder; its other parts stay. Unset, only report."
)
@click.option("--engine", type=FILE, help="The engine's data sheet in YAML, which gives the classes of faults.")
@click.option("--load", metavar=SIGNAL, help="What sets the operating point.  [default: speed, fuel or power]")
@click.option("--condition", "conditions", metavar=SIGNAL, multiple=True, help="Such as the ambient temperature.")
@click.option("--sensor", "sensors", metavar=SIGNAL, multiple=True, help="A gas-path sensor. Repeat for more.")
@click.option("--unit", "units", metavar="NAME=UNIT", multiple=True, help="Where the header gives none.")
@click.option("--baseline", type=click.Choice(get_args(Baseline)), help="[default: quadratic if there is history]")
@click.option("--label", metavar="COL", help="The column that names each row's fault, to learn classes from.")
@click.option("--severity", metavar="COL", help="The column with the severity of those faults, in percent.")
@click.option("--healthy", multiple=True, default=FitOptions.healthy, show_default=True, help="A label of no fault.")
@click.option("--transients", is_flag=True, help="The files are recorded transients.")
@click.option("--pool", default=FitOptions.pool, show_default=True, help="Samples pooled for one diagnosis.")
@click.option(
    "--false-alarms",
    "false_alarm_percent",
    default=FitOptions.false_alarm_percent,
    show_default=True,
    help="The percentage of a healthy engine's pools that may be called faulty.",
)
@click.option("--step", "step_s", type=duration, help="Between samples.  [default: the history's period, else 1h]")
@click.option(
    "--settle", "settle_s", type=parse_duration, metavar="DURATION", help="After a load change.  [default: 1min]"
)
@click.option(
    "--advisory-hold", "hold_s", type=parse_duration, metavar="DURATION", help="Before an advisory.  [default: 30min]"
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@table_options
@json_option
def fit_command(
    files: tuple[Path, ...], out: Path | None, read_options: ReadOptions, as_json: bool, **given: Any
) -> None:
    """Learn the healthy gas path from FILES, and report which faults the sensors can tell apart.

    Columns named speed, fuel, power, p3, p45, p5, t3, t4, t45, t5, air_flow, ambient_temperature,
    ambient_pressure, humidity and output_speed are found unaided. With --engine and no FILES, it reports
    on a set of sensors before there is any history.
    """
    from shaftwatch_training.export.folder import existing_parts
    from shaftwatch_training.gaspath.fit import fit
    from shaftwatch_training.gaspath.summaries import describe_fit, summarise_fit
    from shaftwatch_training.report.folder import add_gas_path

    if out:
        existing_parts(out)  # refuses an unsuitable folder before the work, not after it
    fitted = fit(
        files or None, FitOptions(**{name: value for name, value in given.items() if value is not None}), read_options
    )
    if out:
        fitted.save(out)
        add_gas_path(out)
    if as_json:
        echo_json(summarise_fit(fitted))
    else:
        click.echo(describe_fit(fitted))
    click.echo(
        f"Wrote the gas-path part of {out}." if out else "Nothing was written, since there is no --out.", err=True
    )


@command.command("diagnose")
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", type=OUTPUT, help="Write every row's diagnosis as CSV.")
@click.option("--transients", is_flag=True, help="The files are recorded transients.")
@table_options
@json_option
def diagnose_command(
    model: Path, files: tuple[Path, ...], out: Path | None, transients: bool, read_options: ReadOptions, as_json: bool
) -> None:
    """Diagnose the history in FILES with the gas-path part of MODEL, as the gateway would."""
    from shaftwatch_training.gaspath.diagnose import diagnose, open_model
    from shaftwatch_training.gaspath.summaries import describe_diagnoses, summarise_diagnoses
    from shaftwatch_training.history import write_csv

    check_outputs({"--out": out}, model, files)
    diagnoses = diagnose(open_model(model, transients), files, read_options)
    if out:
        write_csv(out, diagnoses.rows)
    if as_json:
        echo_json(summarise_diagnoses(diagnoses))
    else:
        click.echo(describe_diagnoses(diagnoses))


@command.command("engine")
@click.argument("file", type=FILE)
@click.option("--held", type=click.Choice(["speed", "fuel", "power"]), default="speed", show_default=True)
@json_option
def engine_command(file: Path, held: str, as_json: bool) -> None:
    """Show the engine that the data sheet in FILE describes: its operating line and influence matrix."""
    from shaftwatch_training.gaspath.engine.summary import describe_engine, summarise_engine

    summary = summarise_engine(file, held)
    if as_json:
        echo_json(summary)
    else:
        click.echo(describe_engine(summary))
