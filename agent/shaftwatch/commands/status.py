from pathlib import Path

import click

from shaftwatch.cli import config_option, echo_json, json_option
from shaftwatch.errors import ShaftwatchError


@click.command("status")
@config_option
@json_option
def command(config_path: Path, as_json: bool) -> None:
    """Show how each machine stands.

    The exit status is 1 if the agent is not running.
    """
    from shaftwatch.config.state import load_state_dir
    from shaftwatch.service.client import AgentDown, ask_status

    state_dir = load_state_dir(config_path)
    try:
        status = ask_status(state_dir)
    except ShaftwatchError as error:
        if as_json:
            echo_json({"running": False if isinstance(error, AgentDown) else None, "error": str(error)})
        raise
    if as_json:
        echo_json({"running": True, **status})
        return

    import msgspec

    from shaftwatch.service.status_text import describe_agent
    from shaftwatch.snapshot import AgentStatus

    click.echo(describe_agent(msgspec.convert(status, AgentStatus)))
