"""A rebaseline while the agent is stopped. It leaves the state folder as the agent would have."""

import getpass
from contextlib import suppress
from typing import Any

import msgspec

from shaftwatch.config.site import Config
from shaftwatch.errors import InputError, ShaftwatchError
from shaftwatch.events import Event
from shaftwatch.journal.store import read_state, write_offline
from shaftwatch.monitor import operating
from shaftwatch.monitor.machine import MachineMonitor
from shaftwatch.monitor.saved import read_saved, state_key
from shaftwatch.service.baselines import write_changes
from shaftwatch.service.client import recent_history
from shaftwatch.service.lock import try_lock
from shaftwatch.service.operators import signature
from shaftwatch.service.rebaseline import Wish, make_plan, refuse_during_warning


def rebaseline_offline(config: Config, arguments: dict[str, Any]) -> Any:
    """Takes and returns what the agent's socket does."""
    wish, state_dir = Wish(**arguments), config.state_dir
    if not state_dir.is_dir():
        raise InputError(f"{state_dir} holds no history. Let the agent watch the machine run, then try again.")
    with try_lock(state_dir) as free:
        if not free:
            raise ShaftwatchError("The agent is starting. Try again in a moment.")
        monitor = MachineMonitor(wish.machine, config.machines[wish.machine])
        events, now_s, wall_s = _restore(monitor, read_state(state_dir, state_key(wish.machine), str))
        refuse_during_warning(monitor, wish)
        rows = recent_history(config, wish.machine, *wish.history)
        plan = make_plan(config, wish, signature(getpass.getuser(), wish.by, wish.why), rows)
        if not wish.dry_run:
            write_changes(state_dir, wish.machine, plan.changes)
            events += plan.events
            if not wish.undo:
                events += operating.accept(monitor, [each.channel for each in plan.comparisons], now_s)
            write_offline(state_dir, events, {state_key(wish.machine): monitor.save(now_s, wall_s).decode()})
    return msgspec.to_builtins(plan.comparisons)


def _restore(monitor: MachineMonitor, stored: str | None) -> tuple[list[Event], float, float]:
    """The monitor stays on the stopped agent's two clocks, which are returned, so that no shelf's end moves."""
    now_s = wall_s = 0.0
    if stored is None:
        return [], now_s, wall_s
    with suppress(ValueError):  # `restore` reports it
        saved = read_saved(stored)
        now_s, wall_s = saved.now_s, saved.wall_s
    return monitor.restore(stored, now_s, wall_s), now_s, wall_s
