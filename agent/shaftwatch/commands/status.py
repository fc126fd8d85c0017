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
    from shaftwatch.service.client import AgentDown, ask
    from shaftwatch.service.lock import is_locked

    state_dir = load_state_dir(config_path)
    try:
        status = ask(state_dir, "status")
    except AgentDown as error:
        if is_locked(state_dir):
            raise ShaftwatchError(
                f"An agent holds {state_dir}, but has no socket there to answer on. It is starting, or it cannot "
                "write to that folder and is watching all the same. See its log: journalctl -u shaftwatch"
            ) from error
        if as_json:
            echo_json({"running": False, "error": str(error)})
        raise
    if as_json:
        echo_json({"running": True, **status})
        return

    import msgspec

    from shaftwatch.service.status_text import describe_agent
    from shaftwatch.snapshot import AgentStatus

    click.echo(describe_agent(msgspec.convert(status, AgentStatus)))
