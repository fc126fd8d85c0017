from pathlib import Path

import click

from shaftwatch.cli import config_option, echo_json, json_option


@click.command("status")
@config_option
@json_option
def command(config_path: Path, as_json: bool) -> None:
    """Show how each machine stands."""
    from shaftwatch.config.site import load_config
    from shaftwatch.service.client import ask

    status = ask(load_config(config_path).state_dir, "status")
    if as_json:
        echo_json(status)
        return
    for name, machine in status["machines"].items():
        click.echo(f"{name}: {machine['level']}")
        for key, channel in machine["channels"].items():
            click.echo(f"  {key}: {channel['value']} ({channel['quality']}), {channel['level']}")
