from typing import Any

import click

from shaftwatch.commands._operator import alarm_options, operate


@click.command("reset")
@alarm_options
def command(**order: Any) -> None:
    """Release latched alarms: all of them, or a machine's or a channel's.

    An alarm whose cause lasts, or whose sensor is lost, is refused, and the exit status is then 1.
    """
    operate("reset", "There is nothing to reset.", **order)
