"""The agent as a process of its own: its signals and its log."""

import asyncio
import ctypes
import logging
import signal
import sys
from contextlib import suppress
from pathlib import Path

from shaftwatch.config.site import load_with_hash
from shaftwatch.service.agent import Agent
from shaftwatch.service.clock import Clock
from shaftwatch.service.hub import Hub
from shaftwatch.service.log_sinks import Log

_M_ARENA_MAX = -8  # from glibc's malloc.h


async def watch(config_path: Path) -> None:
    ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)  # or each thread keeps its own hoard of freed memory
    config, config_hash = load_with_hash(config_path)
    hub = Hub(config, Clock(), config_hash)
    agent, log, loop = Agent(hub), Log(hub), asyncio.get_running_loop()
    hub.listeners.append(log.hear)
    logging.getLogger().addHandler(log)
    logging.captureWarnings(True)
    sys.setswitchinterval(0.0002)  # the loop waits this long for a busy thread after every system call

    running = asyncio.create_task(agent.run())
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, lambda: running.cancelling() or running.cancel())
    loop.add_signal_handler(signal.SIGHUP, agent.reload, config_path)
    try:
        with suppress(asyncio.CancelledError):
            await running
    finally:
        log.finish()
