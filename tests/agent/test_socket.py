import json
import os
import pwd
import socket
import stat
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from msgspec.structs import replace

from shaftwatch.errors import ShaftwatchError
from shaftwatch.events import Code
from shaftwatch.journal.store import read_events
from shaftwatch.levels import Level
from shaftwatch.service import client
from support.agents import agent_inside, one_channel, stored_events
from support.device import write_config
from support.programs import running_agent, shaftwatch

NOTE = Code("NOTE", Level.NORMAL).event("noted", "A note.", "GT-1")


def test_a_second_agent_is_refused_and_leaves_the_first_alone(config):
    with agent_inside(config) as agent:
        second = shaftwatch("run", "-c", config)

        assert agent.status()["running"]

    assert second.returncode == 1
    assert "Another agent is already running" in second.stderr
    assert [event["code"] for event in stored_events(config)].count("AGENT_STARTED") == 1


def test_a_state_folder_too_long_for_a_socket_address_works(tmp_path, bus):
    config = write_config(tmp_path, bus, one_channel(), state_dir=str(tmp_path / ("turbine hall ø?#%" * 12) / "state"))
    with agent_inside(config) as agent:
        assert agent.status()["running"]

    assert stored_events(config)[0]["code"] == "AGENT_STARTED"


def test_only_the_owner_and_the_group_may_use_the_socket(tmp_path, config):
    old = os.umask(0)
    try:
        with agent_inside(config):
            assert stat.S_IMODE((tmp_path / "state" / client.SOCKET).stat().st_mode) == 0o660
    finally:
        os.umask(old)


def test_the_kernel_names_the_caller_whatever_the_request_claims(tmp_path, config):
    with agent_inside(config) as agent:
        client.record(tmp_path / "state", replace(NOTE, user="somebody else"))

        assert pwd.getpwuid(os.geteuid()).pw_name in agent.wait_for("NOTE").user


def test_a_command_records_with_the_agent_down_and_the_agent_carries_on_from_it(tmp_path, config):
    client.record(tmp_path / "state", NOTE)
    with agent_inside(config):
        pass

    assert [event["code"] for event in stored_events(config)][:2] == ["NOTE", "AGENT_STARTED"]


@pytest.mark.parametrize("line", [b"\xff\xfe", b"[]", b'{"command": 1}', b'{"command": "record"}', b'{"command": "x"}'])
def test_a_bad_request_gets_an_error_and_an_idle_caller_holds_nobody_up(tmp_path, config, line):
    with agent_inside(config) as agent, socket.socket(socket.AF_UNIX) as idle, socket.socket(socket.AF_UNIX) as link:
        with client.socket_address(tmp_path / "state") as address:
            idle.connect(address)
            link.connect(address)
        link.sendall(line + b"\n")

        assert "error" in json.loads(link.recv(1000))
        assert agent.status()["running"]


def test_a_hung_agent_is_told_from_one_that_is_not_running(tmp_path):
    with socket.socket(socket.AF_UNIX) as hung, client.socket_address(tmp_path) as address:
        hung.bind(address)
        with pytest.raises(client.AgentDown, match="not running"):
            client.ask(tmp_path, "status")
        hung.listen()
        with pytest.raises(ShaftwatchError, match="has not answered"):
            client.ask(tmp_path, "status", timeout_s=0.05)


def test_a_state_folder_that_cannot_be_made_is_a_configuration_error(tmp_path, bus):
    done = shaftwatch("run", "-c", write_config(tmp_path, bus, state_dir="config.yaml/state"))

    assert done.returncode == 2
    assert "state_dir" in done.stderr


@contextmanager
def as_nobody():
    nobody = pwd.getpwnam("nobody")
    os.setegid(nobody.pw_gid)
    os.seteuid(nobody.pw_uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_commands_the_agent_only_through_its_group_and_reads_events_while_it_is_down(bus):
    with tempfile.TemporaryDirectory() as name:
        folder, state_dir = Path(name), Path(name) / "state"
        folder.chmod(0o755)
        with running_agent(write_config(folder, bus), umask=0o022) as agent:
            agent.wait_for_log("NO_MODEL")
            with as_nobody(), pytest.raises(ShaftwatchError, match="no access"):
                client.ask(state_dir, "ack")
            os.chown(state_dir / client.SOCKET, -1, pwd.getpwnam("nobody").pw_gid)
            with as_nobody():
                client.ask(state_dir, "record", event=NOTE)
        with as_nobody():
            (note,) = [event for event in read_events(state_dir) if event.code == "NOTE"]

    assert "nobody" in note.user
