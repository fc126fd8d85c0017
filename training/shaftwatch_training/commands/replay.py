from pathlib import Path
from typing import TYPE_CHECKING

import click

from shaftwatch.cli import echo_json, json_option
from shaftwatch.errors import InputError
from shaftwatch_training.commands._history import history_options
from shaftwatch_training.history import ReadOptions

if TYPE_CHECKING:
    from shaftwatch.config.machines import Machine

MOST_LISTED_EVENTS = 40


@click.command("replay")
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="Write one CSV row a step and channel here.")
@click.option("-c", "--config", type=click.Path(path_type=Path), help="Use this gateway's limits, delays and units.")
@click.option("--machine", help="Which of the configuration's machines, if it has several.")
@history_options
@json_option
def command(
    model_path: Path,
    files: tuple[Path, ...],
    out: Path | None,
    config: Path | None,
    machine: str | None,
    read_options: ReadOptions,
    as_json: bool,
) -> None:
    """Run a history through the agent's own monitor."""
    from dataclasses import replace

    import msgspec
    import numpy as np

    from shaftwatch.models.model import load_model
    from shaftwatch_training.history import read_history, write_csv
    from shaftwatch_training.vibration.replay import replay

    if out and out.exists() and any(map(out.samefile, filter(Path.exists, files))):
        raise InputError(f"--out is {out}, which is the history itself. Choose another file.")
    model = load_model(model_path)
    history = read_history(files, replace(read_options, prefer=tuple(model.vibration)))
    result = replay(model, history, _site_machine(config, machine) if config else None)
    if out:
        write_csv(out, result.rows.assign(time=history.clock.format(result.rows.time.to_numpy())))
    times = history.clock.format(np.array([time_s for time_s, _ in result.events], float))
    events = [{**msgspec.to_builtins(event), "time": str(time)} for time, (_, event) in zip(times, result.events, strict=True)]
    levels = result.rows.level.value_counts().to_dict()
    if as_json:
        echo_json({"rows": len(result.rows), "levels": levels, "events": events, "notes": history.notes})
        return
    click.echo("\n".join(history.notes))
    for event in events[:MOST_LISTED_EVENTS]:
        click.echo("{time} {code} {state} {0}: {message}".format(event["channel"] or "machine", **event))
    if len(events) > MOST_LISTED_EVENTS:
        click.echo(f"... and {len(events) - MOST_LISTED_EVENTS:,} more events, which --json lists.")
    click.echo(f"{len(result.rows):,} rows: " + ", ".join(f"{count:,} {level}" for level, count in levels.items()) + ".")


def _site_machine(config: Path, name: str | None) -> "Machine":
    from shaftwatch.config.site import load_config

    machines = load_config(config).machines
    if name is None and len(machines) == 1:
        return next(iter(machines.values()))
    if name not in machines:
        raise InputError(f"{config} has the machines {', '.join(machines)}. Choose one with --machine.")
    return machines[name]
