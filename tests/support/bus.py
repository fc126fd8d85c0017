"""Modbus devices that misbehave on request, behind a real pty or socket, and a clock that skips the waiting.

They are written from the specification and share no code with the agent.
"""

import asyncio
import functools
import os
import selectors
import socket
import struct
import threading
import time
import tty
from collections import deque
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import NamedTuple
from unittest import mock

from shaftwatch.config.buses import Bus, Point
from shaftwatch.field.poller import Poller


def fast_forward(coroutine):
    """Run it on a monotonic clock that jumps ahead whenever everything is waiting."""
    now_s = [time.monotonic()]

    class Skipping(selectors.SelectSelector):
        def select(self, timeout=None):
            ready = super().select(
                1 if timeout is None else 0
            )  # select, unlike epoll, collects what a pty has in transit
            now_s[0] += 1e-6 if ready else (timeout or 0) + 1e-6
            return ready

    with (
        mock.patch("time.monotonic", lambda: now_s[0]),
        asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(Skipping())) as runner,
    ):
        return runner.run(coroutine)


def simulated(test):
    """Makes a test of a coroutine, which runs fast-forward."""

    @functools.wraps(test)
    def run(**fixtures):
        fast_forward(test(**fixtures))

    return run


def crc(data):
    value = 0xFFFF
    for byte in data:
        value ^= byte
        for _ in range(8):
            value = value >> 1 ^ 0xA001 * (value & 1)
    return value.to_bytes(2, "little")


class Request(NamedTuple):
    device: int
    function: int
    address: int
    count: int  # or the value, in a write


class Fault(NamedTuple):
    """What happens to one reply."""

    late_s: float = 0.0
    silent: bool = False
    exception: int = 0
    short: bool = False
    corrupt: bool = False
    before: bytes = b""
    after: bytes = b""
    pieces: bool = False
    twice: bool = False
    old_number: bool = False
    hang_up: bool = False


class Unit:
    """One device. Its tables are dicts by address."""

    def __init__(self, holding=(), inputs=(), coils=(), discrete=(), most=125):
        self.tables = {1: dict(coils), 2: dict(discrete), 3: dict(holding), 4: dict(inputs)}
        self.holding, self.coils, self.most = self.tables[3], self.tables[1], most
        self.dead = self.stuck = False
        self.busy_until_s = 0.0

    def answer(self, request, fault):
        function, address, count = request[1:]
        table = self.tables[1 if function == 5 else function]
        addresses = range(address, address + (1 if function == 5 else count))
        code = fault.exception or 3 * (len(addresses) > self.most) or 2 * any(at not in table for at in addresses)
        if code:
            return bytes([function | 0x80, code])
        if function == 5:
            table[address] = table[address] if self.stuck else int(count == 0xFF00)
            return struct.pack(">BHH", *request[1:])
        values = [table[at] for at in addresses]
        if function < 3:
            data = sum(value << bit for bit, value in enumerate(values)).to_bytes((count + 7) // 8, "little")
        else:
            data = struct.pack(f">{count}H", *values)
        data = data[:-2] if fault.short else data
        return bytes([function, len(data)]) + data


class Wire:
    """Units on one bus: on a pty that `folder/adapter` links to or, without a folder, on a loopback port."""

    def __init__(self, protocol, units, folder=None, echo=False):
        self.protocol, self.units, self.echo = protocol, units, echo
        self.path, self.port = folder and folder / "adapter", 0
        self.faults = deque()  # for the next replies
        self.choose = lambda request: self.faults.popleft() if self.faults else Fault()
        self.in_order = True  # a unit that is late holds up its later replies
        self.requests = deque(maxlen=10_000)  # with their times
        self.connections, self.most_connections = [], 0
        self._held = self._listener = None

    @property
    def settings(self):
        place = {"port": str(self.path)} if self.path else {"host": "127.0.0.1", "port": self.port}
        return {"protocol": self.protocol, **place}

    def plug(self):
        if self.path:
            ours, self._held = os.openpty()
            tty.setraw(self._held)
            self.path.symlink_to(os.ttyname(self._held))
            self._serve(ours)
        else:
            self._listener = socket.create_server(("127.0.0.1", self.port))
            self.port = self._listener.getsockname()[1]
            asyncio.get_running_loop().add_reader(self._listener, self._accept)
        return self

    def unplug(self):
        for descriptor in list(self.connections):
            self._drop(descriptor)
        if self._listener:
            asyncio.get_running_loop().remove_reader(self._listener)
            self._listener.close()
        if self._held:
            os.close(self._held)
            self.path.unlink()
        self._held = self._listener = None

    def say(self, data):
        for descriptor in self.connections:
            with suppress(OSError):
                os.write(descriptor, data)

    def frame(self, body, number=0):
        if self.protocol == "tcp":
            return struct.pack(">HHH", number, 0, len(body)) + body
        if self.protocol == "ascii":
            return b":" + (body + bytes([-sum(body) & 0xFF])).hex().upper().encode() + b"\r\n"
        return body + crc(body)

    def _accept(self):
        for descriptor in list(self.connections):
            self._hear(descriptor)  # one that the agent has just closed
        connection = self._listener.accept()[0]
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._serve(connection.detach())

    def _serve(self, descriptor):
        os.set_blocking(descriptor, False)
        self.connections.append(descriptor)
        self.most_connections = max(self.most_connections, len(self.connections))
        asyncio.get_running_loop().add_reader(descriptor, self._hear, descriptor)

    def _drop(self, descriptor):
        asyncio.get_running_loop().remove_reader(descriptor)
        self.connections.remove(descriptor)
        os.close(descriptor)

    def _hear(self, descriptor):
        try:
            data = os.read(descriptor, {"tcp": 12, "ascii": 17}.get(self.protocol, 8))
        except BlockingIOError:
            return
        except ConnectionError:
            data = b""
        if not data:
            self._drop(descriptor)
            return
        number = int.from_bytes(data[:2])
        body = data[6:] if self.protocol == "tcp" else data[:6]
        body = bytes.fromhex(data[1:13].decode()) if self.protocol == "ascii" else body
        assert data == self.frame(body, number), f"a malformed request: {data}"
        request = Request(*struct.unpack(">BBHH", body))
        self.requests.append((time.monotonic(), request))
        if self.echo:
            self.say(data)
        if request.device in self.units and not self.units[request.device].dead:
            self._reply(descriptor, request, number, self.choose(request))

    def _reply(self, descriptor, request, number, fault):
        if fault.hang_up and not self.path:
            self._drop(descriptor)
        if fault.silent or fault.hang_up:
            return
        unit = self.units[request.device]
        frame = self.frame(bytes([request.device]) + unit.answer(request, fault), (number - fault.old_number) % 65536)
        if fault.corrupt:  # TCP has a checksum of its own, so there only the header can be wrong
            at = 2 if self.protocol == "tcp" else -5 if self.protocol == "ascii" else -3
            frame = frame[:at] + bytes([frame[at] ^ 1]) + frame[at:][1:]
        data = fault.before + frame * (1 + fault.twice) + fault.after
        at_s = max(time.monotonic() + fault.late_s, unit.busy_until_s * self.in_order)
        for piece in [data[:2], data[2:5], data[5:]] if fault.pieces else [data]:
            at_s += 0.002
            asyncio.get_running_loop().call_at(at_s, self.say, piece)
        unit.busy_until_s = at_s


@contextmanager
def serving(wire):
    """Keeps the wire plugged in, in real time, on a thread of its own."""

    async def call(action):
        action()

    loop = asyncio.new_event_loop()
    loop.run_until_complete(call(wire.plug))
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield wire
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.run_until_complete(call(wire.unplug))
        loop.close()


class Watch:
    """What a poller has delivered, by signal."""

    def __init__(self, points):
        self.readings = {name: [] for name in points}
        self.deliveries, self.events = [], []
        self.poller = None

    def take(self, readings):
        self.deliveries.append([name for _, name in readings])
        for (_, name), reading in readings.items():
            self.readings[name].append(reading)

    def values(self, name):
        return [reading.value for reading in self.readings[name]]

    def latest(self):
        return {name: readings[-1].value for name, readings in self.readings.items()}


@asynccontextmanager
async def polling(wire, points, interval_s=1.0, plugged=True, **bus):
    """Polls the points, given as dicts of their keys, as signals of one machine."""
    watch = Watch(points)
    if plugged:
        wire.plug()
    signals = {("GT-1", name): Point(bus="skid", **keys) for name, keys in points.items()}
    settings = Bus(**wire.settings, **{"timeout": 0.3, **bus})
    watch.poller = Poller("skid", settings, signals, interval_s, watch.take, watch.events.append)
    try:
        async with asyncio.TaskGroup() as tasks:
            task = tasks.create_task(watch.poller.run())
            yield watch
            task.cancel()
    finally:
        wire.unplug()
