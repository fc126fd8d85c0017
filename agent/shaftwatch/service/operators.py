"""The operators' commands on the agent's socket: ack, reset, shelve and rebaseline."""

import asyncio
import importlib
from collections.abc import Iterator
from functools import partial

import msgspec
from msgspec.structs import replace

from shaftwatch.config.machines import choose_machine
from shaftwatch.errors import InputError
from shaftwatch.events import Event
from shaftwatch.monitor import operating
from shaftwatch.monitor.alarms import Alarm
from shaftwatch.monitor.machine import MachineMonitor
from shaftwatch.service.hub import Hub, Request

MOST_CHARACTERS = 500


class Order(msgspec.Struct, frozen=True, kw_only=True):
    machine: str | None = None
    channel: str | None = None
    code: str | None = None
    by: str | None = None  # a person's name, where several share a login
    why: str = ""
    duration_s: float | None = None  # for shelving; None takes the alarms off the shelf


async def run(hub: Hub) -> None:
    commands = {name: partial(_operate, hub, name) for name in ("ack", "reset", "shelve")}
    with hub.attach(commands={**commands, "rebaseline": partial(_rebaseline, hub, asyncio.Lock())}):
        await asyncio.Event().wait()


def signature(login: str, by: str | None, why: str) -> str:
    """Who is acting. The login is always recorded, whatever name is given."""
    if max(len(by or ""), len(why)) > MOST_CHARACTERS:
        raise InputError(f"--by and --why take at most {MOST_CHARACTERS} characters. Shorten it.")
    return f"{by} (login {login})" if by else login


async def _operate(hub: Hub, verb: str, request: Request) -> object:
    order = msgspec.convert(request.arguments, Order)
    user, now_s = signature(request.user, order.by, order.why), hub.clock.now_s()
    note = f"by {user}: {order.why}" if order.why else f"by {user}."
    done: list[Event] = []
    refused: list[str] = []
    for monitor, alarms in list(_chosen(hub, order)):
        if verb == "ack":
            events = operating.acknowledge(monitor, alarms, now_s, note)
        elif verb == "reset":
            events, refusals = operating.reset(monitor, alarms, now_s, note)
            refused += refusals
        elif order.duration_s is None:
            events = operating.unshelve(monitor, alarms, now_s, note)
        else:
            events = operating.shelve(monitor, alarms, now_s, order.duration_s, note)
        if signed := [replace(event, user=user, reason=order.why or None) for event in events]:
            hub.announce(monitor.name, signed)
            done += signed
    changes = [{name: getattr(event, name) for name in ("machine", "channel", "code", "state")} for event in done]
    return {"changes": changes, "refused": refused, "stored": not done or await hub.journal.stored()}


def _chosen(hub: Hub, order: Order) -> Iterator[tuple[MachineMonitor, list[Alarm]]]:
    monitors = [_monitor(hub, order.machine)] if order.machine is not None else list(hub.monitors.values())
    alarms = [alarm for monitor in monitors for alarm in monitor.board.alarms]
    channels = dict.fromkeys(alarm.channel for alarm in alarms if alarm.channel)
    if order.channel is not None and order.channel not in channels:
        raise InputError(f"{order.machine} has no signal {order.channel!r}. Use one of: {', '.join(channels)}.")
    codes = dict.fromkeys(alarm.code.name for alarm in alarms if order.channel in (None, alarm.channel))
    if order.code is not None and order.code not in codes:
        raise InputError(f"There is no alarm {order.code!r} here. Use one of: {', '.join(codes)}.")
    return ((monitor, operating.select(monitor, order.channel, order.code)) for monitor in monitors)


def _monitor(hub: Hub, machine: str) -> MachineMonitor:
    return hub.monitors[choose_machine(hub.monitors, machine)]


async def _rebaseline(hub: Hub, one_at_a_time: asyncio.Lock, request: Request) -> object:
    await asyncio.to_thread(importlib.import_module, "shaftwatch.service.rebaseline")  # numpy would stall the polling
    from shaftwatch.service.baselines import write_changes
    from shaftwatch.service.rebaseline import Wish, make_plan, refuse_during_warning

    wish = msgspec.convert(request.arguments, Wish)
    user = signature(request.user, wish.by, wish.why)
    async with one_at_a_time:
        refuse_during_warning(_monitor(hub, wish.machine), wish)
        rows = await hub.journal.history(wish.machine, *wish.history)
        plan = await asyncio.to_thread(make_plan, hub.config, wish, user, rows)
        refuse_during_warning(_monitor(hub, wish.machine), wish)
        if wish.dry_run:
            return plan.comparisons
        await asyncio.to_thread(write_changes, hub.config.state_dir, wish.machine, plan.changes)
        hub.announce(wish.machine, plan.events)
        await hub.settled.wait()
        if rebuild := hub.commands.get("models"):  # that part, if it is down, reads the file when it comes back
            await rebuild(Request(request.user, {"rebuild": wish.machine}))
        if not wish.undo:
            names = [comparison.channel for comparison in plan.comparisons]
            hub.announce(wish.machine, operating.accept(_monitor(hub, wish.machine), names, hub.clock.now_s()))
        await hub.journal.stored()
        return plan.comparisons
