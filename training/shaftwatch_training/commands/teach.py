from pathlib import Path

import click

from shaftwatch.cli import echo_json, json_option
from shaftwatch_training.commands._history import history_options
from shaftwatch_training.history import ReadOptions


@click.command("teach")
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--period", required=True, metavar="START..END", help="The dates that the label is for.")
@click.option("--label", required=True, type=click.Choice(["normal", "faulty"]))
@click.option("--channel", help="Which of the model's channels, if it has several.")
@history_options
@json_option
def command(
    model_path: Path,
    files: tuple[Path, ...],
    period: str,
    label: str,
    channel: str | None,
    read_options: ReadOptions,
    as_json: bool,
) -> None:
    """Teach a model's ARTMAP that a period was normal or faulty."""
    from dataclasses import asdict

    from shaftwatch.models.model import load_model
    from shaftwatch_training.vibration.columns import read_for
    from shaftwatch_training.vibration.teach import teach_period

    history = read_for(load_model(model_path), files, read_options)
    taught = teach_period(model_path, history, period, label, channel)
    if as_json:
        echo_json(asdict(taught))
        return
    before, after = 100 * taught.recognised_before, 100 * taught.recognised_after
    click.echo(
        f"{taught.channel}: of the period's {taught.steps:,} steps, ARTMAP called {before:.0f} % {label}, "
        f"and now calls {after:.0f} % so. Sign {model_path} again to deploy it."
    )
