from typing import Any

import click

from shaftwatch.cli import duration
from shaftwatch.commands._operator import alarm_options, operate


@click.command("shelve")
@click.option("--for", "duration_s", type=duration, default="1h", show_default=True, help="How long; 7d at most.")
@click.option("--end", is_flag=True, help="Take the alarms off the shelf now.")
@alarm_options
def command(duration_s: float, end: bool, **order: Any) -> None:
    """Keep alarms off the outputs for a while. They stay in status and in the log.

    With a CHANNEL or --code, this covers alarms that are not raised yet. Otherwise it covers those listed now.
    """
    if not end and not order["why"].strip():
        raise click.UsageError("Shelving needs a reason. Give one with --why.")
    nothing = "There is nothing on the shelf." if end else "No alarm is raised. Name a channel to shelve it in advance."
    operate("shelve", nothing, duration_s=None if end else duration_s, **order)
