from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TextIO, cast

import click

from shaftwatch.cli import config_option, echo_json, json_option
from shaftwatch.commands._moments import since_option, stamps_of, until_option
from shaftwatch.errors import InputError, ShaftwatchError

if TYPE_CHECKING:
    from shaftwatch.journal.chunks import Tier

_TIERS: "dict[str, Tier]" = {"period": "history", "second": "recent", "poll": "event"}


@click.command("export")
@config_option
@click.option("--machine", help="Which machine, if there are several.")
@click.option("-o", "--out", type=click.Path(dir_okay=False, path_type=Path), help="Write here instead of to stdout.")
@since_option
@until_option
@click.option(
    "--rate",
    type=click.Choice(list(_TIERS)),
    help="A row each journal period, each second (the last 6 h), or each poll (around events).  "
    "[default: second if that covers the time asked for, else period]",
)
@click.option(
    "--value",
    "statistic",
    type=click.Choice(["last", "mean", "max", "count"]),
    default="last",
    show_default=True,
    help="What stands for the readings of a row.",
)
@json_option
def command(
    config_path: Path,
    machine: str | None,
    out: Path | None,
    since_s: float | None,
    until_s: float | None,
    rate: str | None,
    statistic: Literal["last", "mean", "max", "count"],
    as_json: bool,
) -> None:
    """Write a machine's history as CSV for training.

    `shaftwatch-train fit` reads the file as it is. The agent may be up or down.
    """
    from itertools import chain, takewhile

    from shaftwatch.config.machines import choose_machine
    from shaftwatch.config.site import load_config
    from shaftwatch.journal import store
    from shaftwatch.journal.database import reading
    from shaftwatch.journal.export import Rescalings, write_csv
    from shaftwatch.journal.history import HistoryReader, units_of
    from shaftwatch.journal.sources import sources_of
    from shaftwatch.service.baselines import in_force
    from shaftwatch.service.client import flush_history

    if as_json and not out:
        raise InputError("--json reports on a file, since the CSV would share stdout with it. Add --out FILE.")
    if rate == "poll" and statistic != "last":
        raise InputError("--rate poll gives single readings, which have no mean, max or count. Leave out --value.")
    config = load_config(config_path)
    machine = choose_machine(config.machines, machine)
    units, rescalings = units_of(config.machines[machine]), Rescalings(sources_of(config.machines[machine]))
    baselines_s = {name: (each.start, each.end) for name, each in in_force(config.state_dir, machine).items()}
    flush_history(config.state_dir)
    with reading(config.state_dir) as database:
        timeline = store.get_timeline(database)
        first_s, last_s = stamps_of(timeline, since_s, until_s)
        reader = HistoryReader(database, timeline, machine, units)
        rows = reader.rows(_TIERS[rate] if rate else reader.finest_tier(first_s), first_s)
        rows = rescalings.watch(takewhile(lambda row: row.stamp_s <= last_s, rows))
        if (first := next(rows, None)) is None:
            raise ShaftwatchError(
                f"The journal in {config.state_dir} has no such history of {machine}. "
                "Let the agent record, or check --since, --until and --rate."
            )
        with _opened(out) as file:
            count = write_csv(
                file, chain([first], rows), units, statistic, baselines_s, timeline.doubts(first.stamp_s, last_s)
            )
    for note in rescalings.notes():
        click.echo(note, err=True)
    if as_json:
        echo_json({"machine": machine, "file": str(out), "rows": count, "period_s": first.period_s})
        return
    click.echo(
        f"Wrote {count:,} rows of {machine}, {first.period_s:g} s apart{f', to {out}' if out else ''}.", err=True
    )


@contextmanager
def _opened(out: Path | None) -> Iterator[TextIO]:
    """A file appears whole or not at all, so that nobody trains on half an export."""
    if out is None:
        yield cast(TextIO, click.open_file("-", "w", encoding="utf-8"))
        return
    is_stream = out.exists() and not out.is_file()
    whole = out if is_stream else out.resolve()
    partial = whole if is_stream else whole.with_name(f"{whole.name}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            yield file
        if not is_stream:
            partial.replace(whole)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}. Choose another --out.") from error
    finally:
        if not is_stream:
            partial.unlink(missing_ok=True)
