from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from shaftwatch.cli import config_option, duration, echo_json, json_option
from shaftwatch.commands._operator import by_option, why_option
from shaftwatch.errors import InputError, ShaftwatchError
from shaftwatch.units import format_value

if TYPE_CHECKING:
    from shaftwatch.config.site import Config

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
        comparisons = _without_agent(config, wish)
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


def _without_agent(config: "Config", arguments: dict[str, Any]) -> Any:
    import getpass

    import msgspec

    from shaftwatch.journal.store import read_state, write_offline
    from shaftwatch.monitor.machine import MachineMonitor
    from shaftwatch.service.baselines import write_changes
    from shaftwatch.service.client import recent_history
    from shaftwatch.service.lock import try_lock
    from shaftwatch.service.operators import signature
    from shaftwatch.service.rebaseline import Wish, make_plan, refuse_during_warning

    wish = Wish(**arguments)
    if not config.state_dir.is_dir():
        raise InputError(f"{config.state_dir} holds no history. Let the agent watch the machine run, then try again.")
    with try_lock(config.state_dir) as free:
        if not free:
            raise ShaftwatchError("The agent is starting. Try again in a moment.")
        monitor = MachineMonitor(wish.machine, config.machines[wish.machine])
        if saved := read_state(config.state_dir, f"alarms/{wish.machine}", str):
            monitor.restore(saved, 0.0, 0.0)
        refuse_during_warning(monitor, wish)
        rows = recent_history(config, wish.machine, *wish.history)
        plan = make_plan(config, wish, signature(getpass.getuser(), wish.by, wish.why), rows)
        if not wish.dry_run:
            write_changes(config.state_dir, wish.machine, plan.changes)
            for event in plan.events:
                write_offline(config.state_dir, event, {})
    return msgspec.to_builtins(plan.comparisons)
