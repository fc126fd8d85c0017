from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from shaftwatch.cli import config_option, echo_json, json_option
from shaftwatch.errors import InputError

if TYPE_CHECKING:
    from shaftwatch.config.site import Config
    from shaftwatch.config.updates import Updates
    from shaftwatch.updates.install import Outcome

EXIT_STATUS = {"refused": 2, "interrupted": 1}


@click.group("model")
def command() -> None:
    """Install, list, update and roll back signed models."""


@command.command("install")
@click.argument("path", metavar="FILE", type=click.Path(path_type=Path))
@config_option
@json_option
def install(path: Path, config_path: Path, as_json: bool) -> None:
    """Verify a signed model, try it, and switch to it."""
    from shaftwatch.config.site import load_config
    from shaftwatch.updates.install import become_owner, install_file, read_signed_file
    from shaftwatch.updates.signed import read_trusted_keys

    config, user = load_config(config_path), _user()
    trusted, content = read_trusted_keys(_updates(config, config_path).trusted_keys), read_signed_file(path)
    become_owner(config)
    _report(install_file(config, trusted, content, click.format_filename(path), user), as_json)


@command.command("update")
@click.option("--scheduled", is_flag=True, help="For the timer: back off after failures, and do nothing without a URL.")
@config_option
@json_option
def update(scheduled: bool, config_path: Path, as_json: bool) -> None:
    """Fetch and install each machine's model from updates.url.

    A machine with a standing warning keeps its model until that has cleared.
    """
    from shaftwatch.config.site import load_config

    config = load_config(config_path)
    if not (config.updates and config.updates.url):
        if scheduled:
            return
        raise InputError(f"{config_path}: updates.url is missing, so there is nowhere to look. Add it.")

    from shaftwatch.updates.download import Source, tls_context
    from shaftwatch.updates.install import become_owner
    from shaftwatch.updates.polling import poll
    from shaftwatch.updates.signed import read_trusted_keys

    trusted, url = read_trusted_keys(config.updates.trusted_keys), config.updates.url
    if len(config.machines) > 1 and "{machine}" not in url:
        raise InputError(f"{config_path}: updates.url names one file for several machines. Put {{machine}} in it.")
    tls = tls_context(config.updates.ca_file)
    become_owner(config)
    outcomes = poll(config, {name: Source(url, name, tls) for name in config.machines}, trusted, scheduled)
    raise SystemExit(max(_report(outcome, as_json) for outcome in outcomes))


@command.command("rollback")
@click.argument("machine", required=False)
@config_option
@json_option
def rollback(machine: str | None, config_path: Path, as_json: bool) -> None:
    """Go back to the model before. The one that is left is never installed again."""
    from shaftwatch.config.machines import choose_machine
    from shaftwatch.config.site import load_config
    from shaftwatch.updates.install import Installer, become_owner

    config, user = load_config(config_path), _user()
    machine = choose_machine(config.machines, machine)
    become_owner(config)
    _report(Installer(config, machine).roll_back(user), as_json)


@command.command("list")
@config_option
@json_option
def list_models(config_path: Path, as_json: bool) -> None:
    """Show each machine's models, and the sequences that have failed."""
    from shaftwatch.config.site import load_config

    config = load_config(config_path)
    machines = {name: _listing(config, name) for name in config.machines}
    if as_json:
        echo_json({"machines": machines})
        return
    for name, machine in machines.items():
        click.echo(name)
        for model in machine["models"]:
            about = model.get("cause") or f"signed {model['signed_at']} by key {model['key']}"
            click.echo(f"  {model['sequence']:>6}  {model['state']:<9}  {about}")
        if machine["configured"]:
            click.echo(f"  {'-':>6}  {'active' if machine['active'] is None else 'kept':<9}  {machine['configured']}")
        elif machine["active"] is None:
            click.echo("  No model: the fixed limits run alone.")
        if config.updates and config.updates.url:
            click.echo(f"  Last contact: {machine['last_contact'] or 'never'}. {machine['problem']}".rstrip())


def _listing(config: "Config", name: str) -> dict[str, Any]:
    from shaftwatch.updates.store import Store

    store, configured = Store(config.state_dir, name), config.machines[name].model
    ledger, contact = store.ledger(), store.contact()
    models: list[dict[str, Any]] = [
        {
            "sequence": model.sequence,
            "state": "kept" if model != ledger.active else "probation" if model.probation else "active",
            "signed_at": _timestamp(model.signed_at),
            "key": model.key,
        }
        for model in ledger.kept
    ]
    models += [{"sequence": sequence, "state": "failed", "cause": cause} for sequence, cause in ledger.failed.items()]
    return {
        "active": ledger.active and ledger.active.sequence,
        "models": sorted(models, key=lambda model: -model["sequence"]),
        "configured": configured and str(configured),
        "last_contact": contact.time and _timestamp(contact.time),
        "problem": contact.problem,
    }


def _timestamp(unix_s: float) -> str:
    from datetime import UTC, datetime

    return datetime.fromtimestamp(unix_s, UTC).isoformat(timespec="seconds")


def _updates(config: "Config", config_path: Path) -> "Updates":
    if config.updates is None:
        raise InputError(f"{config_path}: updates.trusted_keys is missing, so no key is trusted. Name a signing.pub.")
    return config.updates


def _user() -> str:
    import getpass
    import os

    return os.environ.get("SUDO_USER") or getpass.getuser()


def _report(outcome: "Outcome", as_json: bool) -> int:
    """Returns the exit status."""
    import msgspec

    status = EXIT_STATUS.get(outcome.result, 0)
    if as_json:
        echo_json(msgspec.to_builtins(outcome))
    if status or not as_json:
        click.echo(f"{'Error: ' if status else ''}{outcome.machine}: {outcome.message}", err=bool(status))
    return status
