from pathlib import Path

import click

from shaftwatch.cli import config_option, duration, echo_json, json_option
from shaftwatch.errors import InputError


@click.command("test-output")
@click.argument("name", required=False)
@click.option("--for", "duration_s", type=duration, default="10s", show_default=True, help="How long; 10min at most.")
@click.option("--by", help="Your name, where several people share a login.")
@click.option("--why", default="", help="The reason, for the journal.")
@config_option
@json_option
def command(name: str | None, duration_s: float, by: str | None, why: str, config_path: Path, as_json: bool) -> None:
    """Test a coil or a local command; without NAME, list them.

    The test is logged, and ends by itself. An alarm coil goes active, health goes off, and a heartbeat stops.
    """
    from shaftwatch.config.site import load_config
    from shaftwatch.service.client import ask

    config = load_config(config_path)
    if not config.outputs:
        raise InputError(f"{config_path} has no outputs. Add an `outputs` section, and reload the agent.")
    if name is None:
        report = ask(config.state_dir, "outputs")
        lines = [_line(name, **output) for name, output in report.items()]
    else:
        report = ask(config.state_dir, "test_output", 90.0, name=name, duration_s=duration_s, by=by, why=why)
        lines = [report["message"], "It ran without error." if name in config.outputs.commands else "It read back so."]
    if as_json:
        echo_json(report)
    else:
        click.echo("\n".join(lines))


def _line(name: str, kind: str, active: bool | None, testing: bool, fault: str | None) -> str:
    state = "ready" if kind == "command" else {True: "active", False: "inactive", None: "not read back"}[active]
    return f"{name} ({kind}): {fault or state}{', under test' * testing}"
