import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from shaftwatch.cli import config_option, echo_json, json_option
from shaftwatch.commands._moments import since_option, stamps_of, until_option
from shaftwatch.levels import RANK, Level

if TYPE_CHECKING:
    from shaftwatch.events import Event

_FOLLOW_INTERVAL_S = 0.25
_PAGE = 2000


@click.command("events")
@config_option
@click.option("--machine", "machines", multiple=True, help="Only this machine. May be repeated.")
@click.option("--channel", "channels", multiple=True, help="Only this channel. May be repeated.")
@click.option("--code", "codes", multiple=True, help="Only this code, such as SHUTDOWN_WARNING. May be repeated.")
@click.option("--level", type=click.Choice([level.value for level in Level]), help="Only this level and worse.")
@since_option
@until_option
@click.option("-n", "--last", type=click.IntRange(0, 10**9), help="Only the last so many that match.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing new events until Ctrl-C.")
@json_option
def command(
    config_path: Path,
    machines: tuple[str, ...],
    channels: tuple[str, ...],
    codes: tuple[str, ...],
    level: str | None,
    since_s: float | None,
    until_s: float | None,
    last: int | None,
    follow: bool,
    as_json: bool,
) -> None:
    """List the journal's events, oldest first.

    It works while the agent is down. A question mark follows a time from a doubtful clock.
    """
    from shaftwatch.config.state import load_state_dir
    from shaftwatch.events import as_json as for_programs
    from shaftwatch.service.logs import dated_line

    names = {code.upper() for code in codes}

    def matches(event: "Event") -> bool:
        return (
            (not machines or event.machine in machines)
            and (not channels or event.channel in channels)
            and (not names or event.code in names)
            and (not level or RANK[event.level] >= RANK[Level(level)])
        )

    found = False
    for event in _events(load_state_dir(config_path), matches, (since_s, until_s), last, follow):
        found = True
        if as_json:
            echo_json(for_programs(event))
        else:
            click.echo(dated_line(event))
    if not found and not as_json:
        click.echo("No event matches.", err=True)


def _events(
    state_dir: Path,
    matches: Callable[["Event"], bool],
    period: tuple[float | None, float | None],
    last: int | None,
    follow: bool,
) -> "Iterator[Event]":
    from itertools import islice

    from shaftwatch.journal import store
    from shaftwatch.journal.database import reading

    after_id, stamps_s = 0, None
    while True:
        # Each page is read before it is printed, since a reader held up by a pager would make the agent's log grow.
        with reading(state_dir) as database:
            stamps_s = stamps_s or stamps_of(store.get_timeline(database), *period)
            selected = filter(matches, store.select_events(database, after_id, last is not None, stamps_s))
            page = list(islice(selected, _PAGE)) if last is None else list(islice(selected, last))[::-1]
            has_more = last is None and len(page) == _PAGE
            after_id, last = (page[-1].id or 0) if has_more else store.last_event_id(database), None
        yield from page
        if not has_more:
            if not follow:
                return
            time.sleep(_FOLLOW_INTERVAL_S)
