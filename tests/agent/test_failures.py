import asyncio
import socket

import pytest

from shaftwatch.service import hub, supervisor, trends
from support.agents import agent_inside, command, one_channel
from support.device import write_config
from support.programs import wait_until


def explode(*_):
    raise RuntimeError("a planted bug")


@pytest.fixture
def systemd(tmp_path_factory, monkeypatch):
    """Returns a function that gives the notices sent since it was last called."""
    address = str(tmp_path_factory.mktemp("n") / "notify")
    monkeypatch.setenv("NOTIFY_SOCKET", address)
    monkeypatch.setenv("WATCHDOG_USEC", "200000")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address)
        manager.setblocking(False)

        def notices():
            found = []
            while True:
                try:
                    found.append(manager.recv(100).decode())
                except BlockingIOError:
                    return found

        yield notices


def test_a_crashing_feature_is_reported_once_and_retried_while_alarms_go_on(config, registers, monkeypatch):
    attempts = []

    async def run(hub):
        attempts.append(hub)
        if len(attempts) < 4:
            explode()

    monkeypatch.setattr(trends, "run", run)
    monkeypatch.setattr(supervisor, "RETRY_S", 0.01)
    registers[1] = 2500
    with agent_inside(config) as agent:
        agent.wait_for("TRIP_LIMIT")
        agent.wait_for("FEATURE_FAILED", "cleared")

    (failed,) = agent.said("FEATURE_FAILED", "raised")
    assert "'trends'" in failed.message and "a planted bug" in failed.message


def test_a_crashing_listener_keeps_no_event_from_the_others(config, registers):
    with agent_inside(config) as agent:
        agent.call(agent.hub.listeners.insert, 0, explode)
        agent.call(agent.hub.reading_listeners.insert, 0, explode)
        registers[1] = 2500
        agent.wait_for("TRIP_LIMIT")

        assert [fault["code"] for fault in agent.status()["faults"]] == ["FEATURE_FAILED"]


def test_a_crashing_command_is_an_error_for_its_caller_alone(config, monkeypatch):
    with agent_inside(config) as agent:
        with monkeypatch.context() as patch:
            patch.setattr(agent.hub, "snapshot", explode)
            failed = command(config, "status")

        assert (failed.exit_code, command(config, "status").exit_code) == (1, 0)
        assert "a planted bug" in failed.stderr


def test_a_model_that_crashes_is_dropped_and_the_fixed_limits_go_on(config, registers):
    class Crashing:
        update = explode

    with agent_inside(config) as agent:
        agent.call(setattr, agent.hub.monitors["GT-1"].channels["compressor"], "judge", Crashing())
        agent.wait_for("MONITOR_FAILED")
        registers[1] = 2500

        assert agent.wait_for("TRIP_LIMIT").state == "raised"


@pytest.mark.parametrize("stuck", ["polling", "assessing"])
def test_the_watchdog_starves_when_the_work_stops(config, systemd, monkeypatch, stuck):
    monkeypatch.setattr(hub, "_slowest_poll_s", lambda *_: 0.5)
    with agent_inside(config) as agent:
        heard = []
        wait_until(lambda: heard.extend(systemd()) or {"READY=1", "WATCHDOG=1"} <= set(heard))
        if stuck == "polling":
            agent.call(lambda: next(task for task in asyncio.all_tasks() if task.get_name() == "bus turbine").cancel())
        else:
            monkeypatch.setattr(agent.hub.monitors["GT-1"], "update", explode)
        wait_until(lambda: any(fault["code"] == "POLLING_STALLED" for fault in agent.status()["faults"]))
        systemd()
        agent.run(asyncio.sleep(0.2))

        assert systemd() == []


def test_a_dead_device_does_not_starve_the_watchdog(tmp_path, systemd):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        bus = {"protocol": "tcp", "host": "127.0.0.1", "port": silent.getsockname()[1], "timeout": "50ms"}
        with agent_inside(write_config(tmp_path, bus, one_channel())) as agent:
            agent.wait_for("SENSOR_FAULT")
            agent.wait_for_polls(5)
            systemd()

            assert wait_until(lambda: "WATCHDOG=1" in systemd())
