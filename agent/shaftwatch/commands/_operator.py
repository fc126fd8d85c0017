"""What ack, reset and shelve share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from shaftwatch.cli import config_option, echo_json, json_option
from shaftwatch.errors import ShaftwatchError

by_option = click.option("--by", metavar="NAME", help="Your name, if the login is shared. Both are recorded.")
why_option = click.option("--why", "--reason", default="", metavar="TEXT", help="The reason, for the journal.")


def alarm_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in (
        json_option,
        config_option,
        by_option,
        why_option,
        click.option("--code", type=str.upper, metavar="CODE", help="Only this alarm, such as TRIP_LIMIT."),
        click.argument("channel", required=False),
        click.argument("machine", required=False),
    ):
        function = option(function)
    return function


def operate(verb: str, nothing: str, config_path: Path, as_json: bool, **order: Any) -> None:
    """Send the order, and report what changed. Exits with 1 if any part of it was refused."""
    from shaftwatch.config.state import load_state_dir
    from shaftwatch.service.client import ask

    reply = ask(load_state_dir(config_path), verb, **order)
    if as_json:
        echo_json(reply)
    else:
        for change in reply["changes"]:
            place = " ".join(filter(None, [change["machine"], change["channel"]]))
            click.echo(f"{place}: {change['code']} {change['state']}")
        if not reply["changes"] and not reply["refused"]:
            click.echo(nothing)
    if not reply["stored"]:
        click.echo("The journal is failing, so this is in force but would not survive a restart.", err=True)
    if reply["refused"]:
        raise ShaftwatchError("\n".join([*reply["refused"], "Try again once the cause is over."]))
