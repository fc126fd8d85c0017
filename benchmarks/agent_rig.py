"""What the agent's benchmarks share: a bare Modbus TCP device that notes when it is asked, and a running agent."""

import os
import random
import socketserver
import struct
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from unittest.mock import patch

import yaml

from shaftwatch.errors import ShaftwatchError
from shaftwatch.service.client import ask

SHAFTWATCH = [sys.executable, "-m", "shaftwatch"]
RPM, NORMAL_COUNTS, MM_PER_COUNT = 14000, 975, 0.0001


class Device(socketserver.ThreadingTCPServer):
    """Every unit number answers. Register 0 is the speed, and the rest are noisy vibration."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Conversation)
        self.counts, self.coils = NORMAL_COUNTS, {}
        self.reads, self.writes = [], []  # (time, unit, counts) and (time, coil, state)

    def bus(self):
        return {"protocol": "tcp", "host": "127.0.0.1", "port": self.server_address[1]}

    def answer(self, unit, request):
        function, first, amount = struct.unpack_from(">BHH", request)
        if function == 5:
            self.writes.append((time.monotonic(), first, bool(amount)))
            self.coils[first] = bool(amount)
            return request
        if function == 1:
            bits, size = sum(self.coils.get(first + at, False) << at for at in range(amount)), (amount + 7) // 8
            return bytes([1, size]) + bits.to_bytes(size, "little")
        counts = self.counts
        values = [round(random.gauss(counts, 20) if first + at else random.gauss(RPM, 5)) for at in range(amount)]
        self.reads.append((time.monotonic(), unit, counts))
        return struct.pack(f">BB{amount}H", function, 2 * amount, *values)


class Conversation(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            while header := self.rfile.read(7):
                number, _, size, unit = struct.unpack(">HHHB", header)
                reply = self.server.answer(unit, self.rfile.read(size - 1))
                self.wfile.write(struct.pack(">HHHB", number, 0, len(reply) + 1, unit) + reply)


@contextmanager
def device():
    with Device() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@contextmanager
def bytecode_cache():
    """An installed copy has its bytecode compiled. A checkout may not, and would be timed compiling it."""
    with (
        tempfile.TemporaryDirectory() as cache,
        patch.dict(os.environ, PYTHONPYCACHEPREFIX=cache, PYTHONDONTWRITEBYTECODE=""),
    ):
        modules = "shaftwatch.service.process, shaftwatch.service.models, shaftwatch.updates.parts"
        subprocess.run([sys.executable, "-c", f"import {modules}"], check=True)
        yield


def machine(unit, channels, model, **limits):
    point = {"bus": "rack", "device": unit}
    return {
        "model": str(model),
        "speed": {**point, "register": 0, "unit": "rpm"},
        "vibration": {
            f"v{at}": {**point, "register": at, "scale": MM_PER_COUNT, "unit": "mm", "trip": 0.22, **limits}
            for at in range(1, channels + 1)
        },
    }


def write_config(folder, server, machines, **settings):
    path = folder / "config.yaml"
    config = {"state_dir": "state", "buses": {"rack": server.bus()}, "machines": machines, **settings}
    path.write_text(yaml.safe_dump(config))
    return path


@contextmanager
def agent(config, log=subprocess.DEVNULL):
    with subprocess.Popen([*SHAFTWATCH, "run", "-c", config], stderr=log) as process:
        try:
            yield process
        finally:
            process.terminate()


def wait_for_models(config):
    """Until every model runs and has given an assessment."""
    for _ in range(600):
        time.sleep(0.5)
        with suppress(ShaftwatchError):
            machines = ask(config.with_name("state"), "status")["machines"].values()
            if failed := [each["model"] for each in machines if each["model"]["state"] == "failed"]:
                sys.exit(f"A model failed: {failed[0]}")
            if all(channel["assessment"] for each in machines for channel in each["channels"].values()):
                return
    sys.exit("The models did not start.")


def verdict(value, target):
    return "met" if value <= target else "MISSED"
