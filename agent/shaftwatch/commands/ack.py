from typing import Any

import click

from shaftwatch.commands._operator import alarm_options, operate


@click.command("ack")
@alarm_options
def command(**order: Any) -> None:
    """Acknowledge alarms: all of them, or a machine's or a channel's.

    This records that you have seen them. An alarm stays active while its cause lasts, or while it is latched.
    """
    operate("ack", "There is nothing to acknowledge.", **order)
