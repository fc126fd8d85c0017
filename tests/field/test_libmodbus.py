"""The installed commands, against a server built on libmodbus. Like many devices, it takes one connection."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from support.programs import background, free_port, require, running_agent, serial_cable, shaftwatch, wait_until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    program, source = tmp_path_factory.mktemp("libmodbus") / "server", Path(__file__).with_name("libmodbus_server.c")
    built = subprocess.run([require("gcc"), source, "-o", program, "-lmodbus"], capture_output=True, text=True)
    if built.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"libmodbus-dev is needed: {built.stderr}")
    return program


@pytest.fixture(params=["rtu", "tcp"])
def bus(request, server, tmp_path):
    with ExitStack() as stack:
        if request.param == "rtu":
            theirs, ours = stack.enter_context(serial_cable(tmp_path))
            place = {"port": ours}
        else:
            theirs = free_port()
            place = {"host": "127.0.0.1", "port": theirs}
        process = stack.enter_context(background([server, request.param, theirs], stdout=subprocess.PIPE))
        assert process.stdout.readline() == b"ready\n"
        yield {"protocol": request.param, "timeout": "3s", **place}


def test_the_agent_reads_it_drives_its_coils_and_lets_check_through(bus, tmp_path):
    at, paged = {"bus": "skid", "device": 7}, tmp_path / "paged"
    machine = {
        "speed": {**at, "register": 0},
        "vibration": {
            "inlet": {**at, "register": 1, "scale": 0.0001, "trip": 0.22, "delay": 0},
            "outlet": {**at, "register": 2, "type": "float32", "order": "CDAB", "trip": 0.22},
        },
        "gas_path": {
            "count": {**at, "table": "input", "register": 4, "type": "int32"},
            "switch": {**at, "table": "discrete", "register": 3},
        },
    }
    outputs = {
        "coils": {"horn": {**at, "coil": 1, "follows": "danger"}, "well": {**at, "coil": 2, "follows": "health"}},
        "commands": {"page": {"run": [sys.executable, "-Sc", f"print(input(), file=open({str(paged)!r}, 'a'))"]}},
    }
    site = {"state_dir": "state", "poll_interval": "100ms", "buses": {"skid": bus}, "machines": {"GT-1": machine}}
    config = tmp_path / "config.yaml"
    config.write_text(yaml.safe_dump({**site, "outputs": outputs}))

    with running_agent(config) as agent:
        agent.wait_for_log("Output horn reads back active")
        agent.wait_for_log("Output well reads back active")
        wait_until(lambda: paged.exists() and "TRIP_LIMIT" in paged.read_text())
        status, beside = agent.status(), json.loads(agent.command("check", "--json").stdout)
        tested = agent.command("test-output", "page", "--why", "yearly")
    afterwards = shaftwatch("check", "-c", config)

    channels, signals = status["machines"]["GT-1"]["channels"], beside["machines"]["GT-1"]["signals"]
    assert {name: channel["value"] for name, channel in channels.items()} == {"inlet": 0.25, "outlet": 0.12}
    assert status["buses"]["skid"]["errors"] == 0
    assert [found["value"] for found in signals.values()] == [14000, 0.25, 0.12, -70000, 1]
    assert "read through it" in beside["buses"]["skid"][0]
    assert tested.returncode == 0
    assert json.loads(paged.read_text().splitlines()[-1])["reason"] == "yearly"
    assert afterwards.returncode == 0
    assert "horn: the coil is on" in afterwards.stdout
    assert "well: the coil is off" in afterwards.stdout
