"""Runs the product's commands, and other programs, as a user would."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DEMO_MODEL = ROOT / "exported_models" / "demo"
SHAFTWATCH = [sys.executable, "-m", "shaftwatch"]


def require(program):
    """The program's path. Its absence skips the test on a user's machine, and fails it in CI."""
    path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


def shaftwatch(*words):
    return subprocess.run([*SHAFTWATCH, *map(str, words)], capture_output=True, text=True, check=False)


def train(*words):
    """Runs `shaftwatch-train` in this process, which spares a second of imports. Returns click's Result."""
    from click.testing import CliRunner

    from shaftwatch_training.__main__ import commands

    return CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)


def wait_until(condition, timeout_s=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, f"still not true after {timeout_s} s"
        time.sleep(0.05)
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def background(words, **options):
    process = subprocess.Popen(list(map(str, words)), **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(20)
        finally:
            process.kill()


@contextmanager
def serial_cable(folder):
    """Two ptys joined by socat. Yields both ends' paths."""
    ends = folder / "device-end", folder / "gateway-end"
    with background([require("socat"), *(f"pty,raw,echo=0,link={end}" for end in ends)]):
        wait_until(lambda: all(end.exists() for end in ends))
        yield tuple(map(str, ends))


class Agent:
    def __init__(self, config, process, log_path):
        self.config, self.process, self._log_path = config, process, log_path

    def log(self):
        return self._log_path.read_text()

    def command(self, *words):
        return shaftwatch(*words, "-c", self.config)

    def status(self):
        """None while the agent is down."""
        done = self.command("status", "--json")
        return None if done.returncode else json.loads(done.stdout)

    def events(self):
        return [json.loads(line) for line in self.command("events", "--json").stdout.splitlines()]

    def wait_for_log(self, text):
        try:
            wait_until(lambda: text in self.log() or self.process.poll() is not None)
        finally:
            assert text in self.log(), self.log()


@contextmanager
def running_agent(config, **options):
    log_path = config.with_name("agent.log")
    words = [*SHAFTWATCH, "run", "-c", config]
    with log_path.open("w") as log, background(words, stdout=log, stderr=log, **options) as process:
        yield Agent(config, process, log_path)
