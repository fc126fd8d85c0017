"""A Modbus device whose registers a test sets."""

import asyncio
import threading
from contextlib import AsyncExitStack, contextmanager

import yaml

from shaftwatch.simulator.playback import MACHINE
from shaftwatch.simulator.server import serve


@contextmanager
def modbus_device(source, address=("127.0.0.1", 0)):
    """Serves what `source()` returns from register 0 of device 1. Yields the bus's configuration."""
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        port = asyncio.run_coroutine_threadsafe(stack.enter_async_context(serve(source, address)), loop).result()
        yield {"protocol": "tcp", "host": "127.0.0.1", "port": port, "timeout": "3s"}
    finally:
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


def write_config(folder, bus, machine=None, **settings):
    """GT-1, with rpm in register 0 and the channel `compressor` in register 1, in steps of 0.0001 mm."""
    config = {
        "state_dir": str(folder / "state"),
        "poll_interval": "50ms",
        "buses": {"turbine": bus},
        "machines": {"GT-1": {**MACHINE, **(machine or {})}},
        **settings,
    }
    path = folder / "config.yaml"
    path.write_text(yaml.safe_dump(config))
    return path
