from pathlib import Path
from typing import TYPE_CHECKING

import click

from shaftwatch.cli import config_option, echo_json, json_option

if TYPE_CHECKING:
    from shaftwatch.field.checking import Finding
    from shaftwatch.service.checkup import Checkup


@click.command("check")
@click.option("--no-read", is_flag=True, help="Check the configuration and the models, and leave the buses alone.")
@click.option("--around", is_flag=True, help="Show the neighbours and byte orders of every sensor, on any site.")
@config_option
@json_option
def command(no_read: bool, around: bool, config_path: Path, as_json: bool) -> None:
    """Check the configuration and models, and read each sensor once.

    Nothing is written to any device. Exits with 2 if the configuration or a model is wrong, and with 1 if a sensor
    or an output cannot be reached.
    """
    import msgspec

    from shaftwatch.config.site import load_config
    from shaftwatch.service.checkup import check_site

    checkup = check_site(load_config(config_path), read=not no_read, around=around)
    if as_json:
        echo_json({"ok": not checkup.exit_status, **msgspec.to_builtins(checkup)})
    else:
        click.echo("\n".join([f"{config_path} is valid.", *_text(checkup)]))
    click.get_current_context().exit(checkup.exit_status)


def _text(checkup: "Checkup") -> list[str]:
    lines = [f"Bus {bus}: {note}" for bus, notes in checkup.buses.items() for note in notes]
    for name, machine in checkup.machines.items():
        lines += [name, f"  {_mark(machine.model.ok)}  model: {machine.model.message}"]
        for signal, finding in machine.signals.items():
            lines += _finding(signal, finding)
    lines += ["Outputs"] * bool(checkup.outputs)
    lines += [f"  {_mark(output.ok)}  {name}: {output.message}" for name, output in checkup.outputs.items()]
    return [*lines, "Not everything works: see FAIL above." if checkup.exit_status else "Nothing failed."]


def _finding(signal: str, finding: "Finding") -> list[str]:
    def shown(value: float | None) -> str:
        return "no value" if value is None else f"{value:.7g} {finding.unit or ''}".rstrip()

    told = f"{finding.cause}." if finding.value is None else f"{shown(finding.value)} (read as {finding.raw})"
    details = [finding.doubt, *(f"with {change} -> {shown(value)}" for change, value in finding.alternatives.items())]
    return [f"  {_mark(finding.value is not None)}  {signal}: {told}", *(f"{'':10}{line}" for line in details if line)]


def _mark(ok: bool) -> str:
    return "ok  " if ok else "FAIL"
