"""Snapshots made to order, the publishers' process fed with them, and an agent that publishes."""

import http.client
import json
import os
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from shaftwatch.levels import Level, worst
from shaftwatch.monitor.assessment import Assessment, Forecast
from shaftwatch.publish.board import Board
from shaftwatch.publish.link import Setup, Update, pack
from shaftwatch.readings import Quality, Reading
from shaftwatch.snapshot import AgentStatus, BusStatus, ChannelStatus, MachineStatus
from support.device import modbus_device, write_config
from support.programs import running_agent, wait_until

QUIET, ABOVE_ALERT, ABOVE_TRIP = 1000, 2000, 2500  # in steps of 0.0001 mm
CHANNEL = {"bus": "turbine", "register": 1, "scale": 0.0001, "unit": "mm", "trip": 0.22, "alert": 0.18, "delay": "0"}
RISING = Forecast((1800.0, 18000.0, 36000.0), [0.16, 0.2, 0.26], [0.15, 0.17, 0.2], [0.17, 0.24, 0.33], 0.75,
                  (14400.0, 25200.0, None))  # fmt: skip


def channel(value=0.1, level=Level.NORMAL, forecast=None, state="judging"):
    quality = Quality.NO_REPLY if value is None else Quality.GOOD
    assessment = forecast and Assessment(state=state, normal=(0.09, 0.1, 0.11), forecast=forecast)
    return ChannelStatus(value, quality, level, "mm", 0.22, None, assessment)


def machine(gas_path=None, alarms=(), **channels):
    channels = channels or {"compressor": channel()}
    level = worst(status.level for status in channels.values())
    signals = {"speed": Reading(14000.0)}
    return MachineStatus(level, 14000.0, Quality.GOOD, "rpm", channels, list(alarms), gas_path, signals=signals)


def update(machines, age_s=0.0, advancing=True, time_s=None):
    status = AgentStatus(time_s or time.time(), machines, {"turbine": BusStatus(True, 100, 2)})
    return Update(status, advancing, time.monotonic() - age_s, 0)


def board(machines, **options):
    return Board(update(machines, **options))


@contextmanager
def publishers(folder, settings, next_update, earlier=()):
    """Plays the agent's part for the publishers' process."""
    words = [sys.executable, "-m", "shaftwatch.publish"]
    done = threading.Event()

    def feed():
        with process.stdin as pipe:
            pipe.write(b"".join(map(pack, [Setup(settings, folder, 0, next_update()), *earlier])))
            while not done.wait(0.1):
                pipe.write(pack(next_update()))
                pipe.flush()

    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        feeder = threading.Thread(target=feed)
        feeder.start()
        try:
            for server in filter(None, [settings.http, settings.modbus]):
                wait_for_port(server.port)
            yield process
        finally:
            done.set()
            feeder.join()


@contextmanager
def publishing_agent(folder, registers, publish, **options):
    """`registers` holds GT-1's rpm and vibration, and a test may change it."""
    with modbus_device(lambda: registers) as bus:
        config = write_config(folder, bus, {"vibration": {"compressor": CHANNEL}}, publish=publish)
        with running_agent(config, **options) as agent:
            yield agent


def publishers_pid(agent):
    children = Path(f"/proc/{agent.process.pid}/task/{agent.process.pid}/children")
    return int(wait_until(children.read_text))


def memory_mib(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=30)


def is_listening(port):
    with suppress(ConnectionError), connect(port):
        return True
    return False


def wait_for_port(port):
    wait_until(lambda: is_listening(port))


def get(port, path, method="GET", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as link:
        link.request(method, path, headers=headers)
        reply = link.getresponse()
        return reply.status, reply.read().decode()


def get_json(port, path="/status.json"):
    return json.loads(get(port, path)[1])


def read_request(address, count):
    return struct.pack(">HHHBBHH", 7, 0, 6, 1, 3, address, count)


def read_registers(link, address, count):
    link.sendall(read_request(address, count))
    return struct.unpack(f">9x{count}H", link.recv(300))
