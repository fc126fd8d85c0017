from pathlib import Path

import click

from shaftwatch.cli import config_option, echo_json, json_option


@click.command("events")
@config_option
@json_option
def command(config_path: Path, as_json: bool) -> None:
    """List the journal's events, oldest first."""
    from datetime import UTC, datetime

    import msgspec

    from shaftwatch.config.site import load_config
    from shaftwatch.journal.store import read_events
    from shaftwatch.service.logs import log_line

    for event in read_events(load_config(config_path).state_dir):
        time = datetime.fromtimestamp(event.time, UTC).isoformat(timespec="milliseconds")
        if as_json:
            echo_json({**msgspec.to_builtins(event), "time": time})
        else:
            click.echo(f"{time} {log_line(event)}")
