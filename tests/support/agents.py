"""The agent and its commands inside the test's own process, which is quick and lets a test move the clocks."""

import asyncio
import json
import threading
from contextlib import contextmanager, suppress

from click.testing import CliRunner

from shaftwatch.__main__ import main
from shaftwatch.config.site import load_with_hash
from shaftwatch.service.agent import Agent
from shaftwatch.service.clock import Clock
from shaftwatch.service.hub import Hub
from support.programs import wait_until

CHANNEL = {"bus": "turbine", "register": 1, "scale": 0.0001, "unit": "mm", "trip": 0.22, "delay": "0s"}


def one_channel(**settings):
    """For `write_config`: the channel `compressor`, with no delay."""
    return {"vibration": {"compressor": {**CHANNEL, **settings}}}


def command(config, *words):
    return CliRunner().invoke(main, [*map(str, words), "-c", str(config)], catch_exceptions=False)


def stored_events(config, *words):
    done = command(config, "events", "--json", *words)
    assert done.exit_code == 0, done.output
    return [json.loads(line) for line in done.stdout.splitlines()]


class SetClock(Clock):
    """Stands still until a test moves it. Raising `elapsed_s` moves both clocks; `start_s` steps the wall clock."""

    def __init__(self, start_s, boot="first", uptime_s=30.0):
        super().__init__()
        self.start_s, self.elapsed_s, self._boot = start_s, 0.0, (boot, uptime_s)

    def now_s(self):
        return self.elapsed_s

    def offset_s(self):
        return self.start_s

    def boot(self):
        return self._boot[0], self._boot[1] + self.elapsed_s


class Inside:
    def __init__(self, config, loop):
        self.config, self._loop, self.heard = config, loop, []

    async def start(self):
        settings, config_hash = load_with_hash(self.config)
        self.hub = Hub(settings, Clock(), config_hash)
        self.hub.listeners.append(self.heard.append)
        self.agent = Agent(self.hub)
        self.task = asyncio.create_task(self.agent.run())
        await self.hub.settled.wait()

    async def stop(self):
        self.task.cancel()
        with suppress(asyncio.CancelledError):
            await self.task

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    def call(self, function, *arguments):
        async def on_loop():
            return function(*arguments)

        return self.run(on_loop())

    def reload(self, expected="CONFIG_RELOADED"):
        before = len(self.said(expected))
        self.call(self.agent.reload, self.config)
        wait_until(lambda: len(self.said(expected)) > before)
        self.run(self.hub.settled.wait())

    def said(self, code, state=None):
        return [event for event in self.heard if event.code == code and state in (None, event.state)]

    def wait_for(self, code, state=None):
        return wait_until(lambda: self.said(code, state))[-1]

    def wait_for_polls(self, count):
        polls = []
        self.call(self.hub.reading_listeners.append, lambda *poll: polls.append(poll))
        wait_until(lambda: len(polls) >= count)

    def status(self):
        return json.loads(command(self.config, "status", "--json").stdout)


@contextmanager
def agent_inside(config):
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    inside = Inside(config, loop)
    try:
        inside.run(inside.start())
        yield inside
    finally:
        inside.run(inside.stop())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
