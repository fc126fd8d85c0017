"""What the two programs share: finding commands, reporting errors, and common options."""

import importlib
import json
import pkgutil
from pathlib import Path
from typing import Any

import click

from shaftwatch import __version__
from shaftwatch.durations import parse_duration
from shaftwatch.errors import ShaftwatchError


class CommandPackage(click.Group):
    """Each module of a package is a command, held in its `command`.

    Those modules import their heavy libraries inside the command, so that `--help` stays quick.
    """

    def __init__(self, package: str, summary: str) -> None:
        super().__init__(help=summary, context_settings={"help_option_names": ["-h", "--help"]})
        self.package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(importlib.import_module(self.package).__path__)
        return [module.name.replace("_", "-") for module in modules if not module.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{self.package}.{cmd_name.replace('-', '_')}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a pager closes
        except (ShaftwatchError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_status if isinstance(error, ShaftwatchError) else 1)


def program(package: str, summary: str) -> click.Command:
    return click.version_option(__version__, message="shaftwatch %(version)s")(CommandPackage(package, summary))


def duration(text: str | float) -> float:
    """A click type: a duration above zero, in seconds."""
    seconds = parse_duration(text) if isinstance(text, str) else text
    if seconds <= 0:
        raise ValueError("must be longer than zero")
    return seconds


def echo_json(report: object) -> None:
    click.echo(json.dumps(report, allow_nan=False))


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
config_option = click.option(
    "-c",
    "--config",
    "config_path",
    type=click.Path(path_type=Path),
    default="/etc/shaftwatch/config.yaml",
    envvar="SHAFTWATCH_CONFIG",
    show_default=True,
    help="The gateway's configuration.",
)
