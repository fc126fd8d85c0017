"""The publishers' process. The agent starts it, and it ends when the agent closes the pipe or dies."""

import asyncio
import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress

from shaftwatch.config.publish import Mqtt
from shaftwatch.publish.board import Board
from shaftwatch.publish.http import HttpServer
from shaftwatch.publish.link import Health, Report, Setup, Update, pack, receive
from shaftwatch.publish.listener import Listener
from shaftwatch.publish.modbus import ModbusServer
from shaftwatch.publish.page import Page

NICENESS = 5
GOODBYE_S = 2.0  # how long the broker gets to hear that the agent has gone


def report(message: Report) -> None:
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), pack(message))  # one write, so two threads' messages never mix


def health_of(publisher: str) -> Callable[[str | None], None]:
    return lambda problem: report(Health(publisher, problem))


async def run_mqtt(settings: Mqtt, setup: Setup, board: Board) -> None:
    try:
        from shaftwatch.publish.mqtt import MqttPublisher
    except ModuleNotFoundError:
        report(Health("mqtt", "needs the package paho-mqtt. Install shaftwatch with its [mqtt] extra, then reload."))
        return
    publisher = MqttPublisher(settings, setup, board, report)
    work = asyncio.get_running_loop().run_in_executor(None, publisher.run)
    try:
        await asyncio.shield(work)
    finally:
        publisher.stopping.set()
        await asyncio.wait([work], timeout=GOODBYE_S)


async def publish(pipe: asyncio.StreamReader, setup: Setup) -> None:
    settings, board = setup.settings, Board(setup.first)
    page = Page(board, setup.state_dir) if settings.http else None
    work = []
    if settings.http and page:
        listener = Listener(HttpServer(settings.http, board, page).converse)
        work += [listener.run(settings.http.host, settings.http.port, health_of("http")), page.read_journal()]
    if settings.modbus:
        listener = Listener(ModbusServer(settings.modbus, board).converse)
        work.append(listener.run(settings.modbus.host, settings.modbus.port, health_of("modbus")))
    if settings.mqtt:
        work.append(run_mqtt(settings.mqtt, setup, board))
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(part) for part in work]
        while update := await receive(pipe, Update):
            board.post(update)
            if page:
                page.trends.follow(board.view())
        for task in tasks:
            task.cancel()


async def main() -> None:
    """Leaves by `_exit`, since a thread may be stuck on a disk or a name server, and must not keep the ports."""
    pipe = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(pipe), sys.stdin)
    try:
        if setup := await receive(pipe, Setup):
            await publish(pipe, setup)
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # they are meant for the agent
        signal.signal(number, signal.SIG_IGN)
    os.nice(NICENESS)
    asyncio.run(main())
