import getpass
import json
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from shaftwatch.config.loader import Refusal
from shaftwatch.config.publish import Mqtt
from shaftwatch.publish.broker import BrokerError, read_password
from shaftwatch.publish.mqtt import topic_level
from support import publishing as make
from support.programs import background, free_port, require, running_agent, wait_until

SECRET = "correct-horse-7"


@contextmanager
def broker(folder, port, *settings):
    lines = [f"user {getpass.getuser()}", "persistence true", f"persistence_location {folder}/"]
    lines += [f"listener {port} 127.0.0.1", *(settings or ["allow_anonymous true"])]
    (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
    with background([require("mosquitto"), "-c", folder / "mosquitto.conf"], stderr=subprocess.DEVNULL) as process:
        make.wait_for_port(port)
        yield process


def subscribe(port, topic, *options):
    return [require("mosquitto_sub"), "-h", "127.0.0.1", "-p", port, "-q", 1, "-t", f"plant/{topic}", *options]


def retained(port, topic, *options):
    words = subscribe(port, topic, "-C", 1, "-W", 30, *options)
    return json.loads(subprocess.run(list(map(str, words)), capture_output=True, check=True).stdout)


@contextmanager
def historian(folder, port):
    """A subscriber with a lasting session. Yields a function that returns the events it has received."""
    words, path = subscribe(port, "events", "-c", "-i", "historian"), folder / "received"
    subprocess.run([*map(str, words), "-E"], check=True)
    with path.open("w") as file, background(words, stdout=file):
        yield lambda: [json.loads(line) for line in path.read_text().split("\n")[:-1]]


def flicker(agent, device, times):
    for _ in range(times):
        for counts, state in ((make.ABOVE_ALERT, "raised"), (make.QUIET, "cleared")):
            text, device[1] = f"SHUTDOWN_WARNING {state}", counts
            seen = agent.log().count(text)
            wait_until(lambda: agent.log().count(text) > seen)  # noqa: B023


def test_no_event_is_lost_across_an_outage_and_a_restart_of_the_agent(tmp_path):
    port, device = free_port(), [14000, make.QUIET]
    publish = {"mqtt": {"port": port, "topic": "plant"}}
    with (
        broker(tmp_path, port) as first,
        historian(tmp_path, port) as received,
        make.publishing_agent(tmp_path, device, publish) as agent,
    ):
        flicker(agent, device, 1)
        wait_until(lambda: "cleared" in [event["state"] for event in received()])
        first.terminate()
        first.wait()
        agent.wait_for_log("PUBLISHER_DOWN")
        flicker(agent, device, 2)
        with broker(tmp_path, port):
            agent.wait_for_log("PUBLISHER_DOWN cleared")
        flicker(agent, device, 1)
        agent.process.terminate()
        agent.process.wait()

        with broker(tmp_path, port), running_agent(agent.config) as again:
            again.wait_for_log("AGENT_STARTED")
            stored = wait_until(lambda: (events := again.events())[-1]["code"] != "AGENT_STOPPED" and events)
            wait_until(lambda: stored[-1] in received())
            once_each = list({event["id"]: event for event in received()}.values())

    assert once_each[: len(stored)] == stored
    assert [event["code"] for event in stored].count("SHUTDOWN_WARNING") == 8


@pytest.mark.parametrize("version", [5, 3])
def test_retained_state_stops_looking_fresh_when_the_agent_is_killed(tmp_path, version):
    port = free_port()
    publish = {"mqtt": {"port": port, "topic": "plant", "version": version}}
    with broker(tmp_path, port), make.publishing_agent(tmp_path, [14000, make.QUIET], publish) as agent:
        live = wait_until(lambda: (state := retained(port, "machines/GT-1"))["level"] == "normal" and state)
        assert retained(port, "status")["online"]

        agent.process.kill()
        wait_until(lambda: not retained(port, "status")["online"])
        left = retained(port, "machines/GT-1")

    assert (live["fresh"], live["channels"]["compressor"]["value"]) == (True, pytest.approx(0.1))
    assert (left["fresh"], left["level"], left["channels"]["compressor"]["value"]) == (False, "unknown", None)


def test_a_gateway_that_vanishes_leaves_its_last_will_and_state_that_expires(tmp_path):
    port = free_port()
    publish = {"mqtt": {"port": port, "topic": "plant"}}
    with broker(tmp_path, port), make.publishing_agent(tmp_path, [14000, make.QUIET], publish) as agent:
        retained(port, "machines/GT-1")
        agent.process.send_signal(signal.SIGSTOP)
        os.kill(make.publishers_pid(agent), signal.SIGKILL)
        agent.process.kill()

        wait_until(lambda: retained(port, "status") == {"online": False, "fresh": False})
        assert 0 < retained(port, "machines/GT-1", "-V", 5, "-F", "%E") <= 30


def certificate(folder, name, address):
    paths = folder / f"{name}.pem", folder / f"{name}.key"
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=broker -addext".split()  # noqa: SIM905
    words += [f"subjectAltName=IP:{address}", "-out", paths[0], "-keyout", paths[1]]
    subprocess.run([require("openssl"), *words], capture_output=True, check=True)
    return paths


def locked_down(folder, address="127.0.0.1", access="readwrite #"):
    """A broker's settings for TLS and a password, and the agent's to match."""
    cert, key = certificate(folder, "broker", address)
    subprocess.run([require("mosquitto_passwd"), "-b", "-c", folder / "users", "skid", SECRET], check=True)
    (folder / "access").write_text(f"user skid\ntopic {access}\n")
    (folder / "password").write_text(f"{SECRET}\n")
    theirs = [f"certfile {cert}", f"keyfile {key}", f"password_file {folder}/users", f"acl_file {folder}/access"]
    ours = {
        "port": free_port(),
        "topic": "plant",
        "ca_file": str(cert),
        "username": "skid",
        "password_file": "password",
    }
    return theirs, ours


def test_tls_and_a_password_work_and_no_secret_is_shown(tmp_path):
    (theirs, ours), web = locked_down(tmp_path), free_port()
    (tmp_path / "password").write_text(f"wrong-{SECRET}\n")
    with (
        broker(tmp_path, ours["port"], *theirs),
        make.publishing_agent(tmp_path, [14000, make.QUIET], {"mqtt": ours, "http": {"port": web}}) as agent,
    ):
        agent.wait_for_log("it refused the connection (Not authorized)")
        wait_until(lambda: "Not authorized" in make.get(web, "/page.json")[1])
        shown = [make.get(web, path)[1] for path in ("/page.json", "/status.json", "/metrics")]
        shown += [agent.command("status").stdout, json.dumps(agent.status())]

        (tmp_path / "password").write_text(f"{SECRET}\n")
        state = retained(ours["port"], "machines/GT-1", "--cafile", ours["ca_file"], "-u", "skid", "-P", SECRET)

    assert state["machine"] == "GT-1"
    assert SECRET not in "".join([*shown, agent.log(), json.dumps([state, agent.events()])])


@pytest.mark.parametrize(
    ("setup", "change", "cause"),
    [
        ({}, {"ca_file": None, "tls": True}, "certificate verify failed: self"),
        ({"address": "127.0.0.9"}, {}, "IP address mismatch"),
        ({"access": "write plant/status"}, {}, "it refused a message on plant/machines/GT-1 (Not authorized)"),
    ],
)
def test_a_broker_that_is_not_trusted_or_that_refuses_is_reported_with_the_cause(tmp_path, setup, change, cause):
    theirs, ours = locked_down(tmp_path, **setup)
    with (
        broker(tmp_path, ours["port"], *theirs),
        make.publishing_agent(tmp_path, [14000, make.QUIET], {"mqtt": ours | change}) as agent,
    ):
        agent.wait_for_log(cause)


def test_only_a_broker_on_the_gateway_is_spoken_to_in_the_clear_by_default():
    ports = [Mqtt(host=host).broker_port for host in ("127.0.0.1", "localhost", "::1", "10.0.0.5", "broker")]

    assert ports == [1883, 1883, 1883, 8883, 8883]


def test_a_password_in_the_host_is_refused_without_being_repeated():
    with pytest.raises(Refusal) as refusal:
        Mqtt(host=f"mqtts://skid:{SECRET}@broker")

    assert SECRET not in str(refusal.value)


def test_a_password_saved_on_windows_is_read_or_refused_without_being_repeated(tmp_path):
    path = tmp_path / "password"
    path.write_bytes(f"{SECRET}\r\n".encode("utf-8-sig"))
    assert read_password(path) == SECRET

    for content in (SECRET.encode("utf-16"), SECRET.encode("utf-16-le"), f"skid\n{SECRET}".encode(), b"\n"):
        path.write_bytes(content)
        with pytest.raises(BrokerError, match=r"must hold the password alone, on one line, saved as UTF-8$"):
            read_password(path)


def test_a_name_is_one_level_of_a_topic():
    assert topic_level("Süd GT#1/+5%") == "Süd GT%231%2F%2B5%25"
