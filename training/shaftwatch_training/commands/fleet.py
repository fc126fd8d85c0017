import os
from pathlib import Path

import click

from shaftwatch.cli import echo_json, json_option
from shaftwatch_training.progress import on_stderr


@click.command("fleet")
@click.argument("path", metavar="FLEET.yaml", type=click.Path(path_type=Path))
@click.option("--jobs", type=click.IntRange(min=1), help="Machines to fit at once.  [default: one for each core]")
@click.option("--scheduler", metavar="ADDRESS", help="Fit on this Dask cluster, such as tcp://127.0.0.1:8786.")
@click.option("--force", is_flag=True, help="Fit even the machines that have not changed.")
@click.option("--recommission", metavar="MACHINE", multiple=True, help="Learn a new normal, as after an overhaul.")
@json_option
def command(
    path: Path, jobs: int | None, scheduler: str | None, force: bool, recommission: tuple[str, ...], as_json: bool
) -> None:
    """Fit, check and sign a model for every machine, and rank the machines by concern.

    An encrypted key's passphrase is taken from SHAFTWATCH_PASSPHRASE, or asked for.
    """
    import msgspec

    from shaftwatch.config.loader import load_yaml
    from shaftwatch_training.fleet.run import FleetRun
    from shaftwatch_training.fleet.settings import SUMMARY, Fleet
    from shaftwatch_training.fleet.summary import summary_text
    from shaftwatch_training.signing import load_key

    if jobs and scheduler:
        raise click.UsageError("--jobs counts local processes, and a cluster has its own. Leave one of the two out.")
    fleet = load_yaml(path, Fleet)
    run, signing = FleetRun(path, fleet, recommission, force), fleet.signing
    key = signing and load_key(signing.key, lambda: click.prompt("Passphrase", hide_input=True, err=True))
    os.environ.pop("SHAFTWATCH_PASSPHRASE", None)  # local workers would inherit it
    run.fit(jobs, scheduler, on_stderr)
    if signing and key:
        run.sign(key, signing.out)
    outcomes, page = run.summarise(), fleet.out / SUMMARY
    if as_json:
        echo_json({"machines": msgspec.to_builtins(outcomes), "summary": str(page)})
    else:
        click.echo(f"{summary_text(outcomes)} The summary is {page}.")
    if failed := [outcome for outcome in outcomes if outcome.result == "failed"]:
        raise click.exceptions.Exit(2 if all(outcome.bad_input for outcome in failed) else 1)
