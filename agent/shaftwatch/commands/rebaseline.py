from pathlib import Path
from typing import Any

import click

from shaftwatch.cli import config_option, duration, echo_json, json_option
from shaftwatch.commands._operator import by_option, why_option
from shaftwatch.units import format_value

PATIENCE_S = 360.0  # the agent rebuilds the model's state before it answers


@click.command("rebaseline")
@click.argument("machine", required=False)
@click.argument("channel", required=False)
@click.option("--last", "last_s", type=duration, help="Learn from this period.  [default: this run, 1h at most]")
@click.option("--dry-run", is_flag=True, help="Show old against new, and change nothing.")
@click.option("--undo", is_flag=True, help="Go back to the normal before the last rebaseline.")
@why_option
@by_option
@config_option
@json_option
def command(config_path: Path, as_json: bool, machine: str | None, **wish: Any) -> None:
    """Take recent vibration as the new normal, after an overhaul or a sensor swap.

    It needs no office and no network, and works with the agent running or stopped. It is refused during a warning.
    """
    from shaftwatch.config.machines import choose_machine
    from shaftwatch.config.site import load_config
    from shaftwatch.service.client import AgentDown, ask

    if not wish["dry_run"] and not wish["why"].strip():
        raise click.UsageError("Changing the normal needs a reason. Give one with --why, or look first with --dry-run.")
    if wish["undo"] and (wish["channel"] or wish["last_s"]):
        raise click.UsageError("--undo takes back the whole of the last rebaseline. Leave out CHANNEL and --last.")
    config = load_config(config_path)
    wish["machine"] = choose_machine(config.machines, machine)
    try:
        comparisons = ask(config.state_dir, "rebaseline", PATIENCE_S, **wish)
    except AgentDown:
        from shaftwatch.service.rebaseline_offline import rebaseline_offline

        comparisons = rebaseline_offline(config, wish)
    if as_json:
        echo_json({"machine": wish["machine"], "applied": not wish["dry_run"], "channels": comparisons})
        return
    for each in comparisons:
        click.echo(f"{wish['machine']} {each['channel']}, at {format_value(each['speed'], each['speed_unit'])}:")
        for age in ("old", "new"):
            low, middle, high = (format_value(edge, each["unit"]) for edge in each[age])
            click.echo(f"  {age} normal  {middle}  (from {low} to {high})")
    if wish["dry_run"]:
        click.echo("Nothing was changed.")
    else:
        click.echo("The rebaseline is undone." if wish["undo"] else "The new normal is set. --undo takes it back.")
