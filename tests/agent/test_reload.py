import hashlib
import signal

import pytest

from support.agents import agent_inside, command, one_channel
from support.device import write_config
from support.programs import running_agent, wait_until


def test_sighup_reloads_and_the_log_has_each_hash(tmp_path, bus, config):
    first = hashlib.sha256(config.read_bytes()).hexdigest()[:12]
    with running_agent(config) as agent:
        agent.wait_for_log(f"with configuration {first}")
        write_config(tmp_path, bus, one_channel(trip=0.05))
        agent.process.send_signal(signal.SIGHUP)
        agent.wait_for_log(f"Configuration {hashlib.sha256(config.read_bytes()).hexdigest()[:12]} replaces {first}")
        agent.wait_for_log("TRIP_LIMIT raised")

    assert agent.process.returncode == 0
    assert "AGENT_STOPPED" in agent.log()


@pytest.mark.parametrize("change", [{}, {"trip": 0.21}, {"register": 0, "scale": 0.00002}])
def test_a_reload_neither_clears_nor_repeats_an_alarm(tmp_path, bus, config, registers, change):
    registers[1] = 2500
    with agent_inside(config) as agent:
        agent.wait_for("TRIP_LIMIT")
        write_config(tmp_path, bus, one_channel(**change))
        agent.reload()
        assert agent.status()["machines"]["GT-1"]["level"] == "danger"
        agent.wait_for_polls(3)

    assert [event.state for event in agent.said("TRIP_LIMIT")] == ["raised"]


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("trip:", "trpi:", "trpi"), ("/state", "/elsewhere", "state_dir"), (":", ": [", "YAML")]
)
def test_a_bad_file_keeps_the_old_configuration(config, registers, old, new, cause):
    good = config.read_text()
    with agent_inside(config) as agent:
        config.write_text(good.replace(old, new))
        agent.reload("CONFIG_REFUSED")
        registers[1] = 2500
        agent.wait_for("TRIP_LIMIT")
        config.write_text(good)
        agent.reload()

    refused, accepted = agent.said("CONFIG_REFUSED")
    assert cause in refused.message
    assert accepted.state == "cleared"


def test_status_still_finds_the_agent_behind_a_misspelt_key(config):
    with agent_inside(config) as agent:
        config.write_text(config.read_text().replace("trip:", "trpi:"))
        agent.reload("CONFIG_REFUSED")

        assert "CONFIG_REFUSED" in command(config, "status").stdout


def test_reloads_leave_no_listener_or_command_behind(config):
    with agent_inside(config) as agent:
        hub = agent.hub

        def attached():
            return len(hub.listeners), len(hub.reading_listeners), sorted(hub.commands)

        before, monitor, poller = agent.call(attached), hub.monitors["GT-1"], hub.pollers["turbine"]
        for _ in range(5):
            agent.reload()

        wait_until(lambda: agent.call(attached) == before)
        assert hub.monitors["GT-1"] is monitor
        assert hub.pollers["turbine"] is poller


def test_a_renamed_machine_is_watched_and_the_old_name_is_reported(config, registers):
    with agent_inside(config) as agent:
        config.write_text(config.read_text().replace("GT-1", "GT-2"))
        agent.reload()
        registers[1] = 2500

        assert agent.wait_for("TRIP_LIMIT").machine == "GT-2"
        assert "No longer watched: GT-1" in agent.wait_for("CONFIG_RELOADED").message
        assert not agent.said("FEATURE_FAILED")
