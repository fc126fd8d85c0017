import json
import subprocess
import sys

import pytest

from shaftwatch.events import Code
from shaftwatch.levels import Level
from shaftwatch.service.client import record
from shaftwatch.service.trends import slope_per_h
from support.agents import agent_inside, command, stored_events
from support.device import write_config
from support.programs import SHAFTWATCH, background, wait_until

HEAVY = {"numpy", "onnxruntime", "pymodbus", "cryptography", "asyncio", "shaftwatch_training"}
WARN, NOTE = Code("WARN", Level.WARNING), Code("NOTE", Level.NORMAL)


def test_status_shows_level_values_limits_alarms_model_and_bus(config, registers):
    registers[1] = 2500
    with agent_inside(config) as agent:
        agent.wait_for("TRIP_LIMIT")
        text = " ".join(command(config, "status").stdout.split())

    for expected in ["GT-1: DANGER", "compressor DANGER 0.25 mm", "0.165 (stand-in) 0.22", "Speed: 14000 rpm"]:
        assert expected in text
    for expected in ["Model: none", "Alarm TRIP_LIMIT compressor: unacknowledged", "Bus turbine: connected"]:
        assert expected in text


def test_status_says_plainly_that_the_agent_is_not_running(config):
    plain, for_programs = command(config, "status"), command(config, "status", "--json")

    assert plain.exit_code == for_programs.exit_code == 1
    assert "not running" in plain.stderr
    assert json.loads(for_programs.stdout)["running"] is False


def test_status_does_not_take_an_agent_without_a_socket_for_none(tmp_path, config):
    with agent_inside(config):
        (tmp_path / "state/agent.sock").unlink()
        done = command(config, "status", "--json")
    assert (done.exit_code, "An agent holds" in done.stderr, json.loads(done.stdout)["running"]) == (1, True, None)


def test_status_does_not_show_a_spare_bus_as_lost(tmp_path, bus):
    with agent_inside(config := write_config(tmp_path, bus, buses={"turbine": bus, "spare": bus})):
        assert "Bus spare: not used so far." in command(config, "status").stdout


def test_a_misspelt_state_dir_is_named_instead_of_finding_no_agent(config):
    config.write_text(config.read_text().replace("state_dir", "statedir"))

    assert [command(config, name).exit_code for name in ("status", "events")] == [2, 2]


def test_the_trend_is_the_slope_of_what_is_known():
    times_s = [1.7e9 + 600 * index for index in range(7)]

    assert slope_per_h(times_s, [0.10, 0.11, None, 0.13, 0.14, None, 0.16]) == pytest.approx(0.06)
    assert slope_per_h(times_s, [0.10, None, None, None, None, None, 0.16]) is None


def test_the_quick_commands_import_nothing_heavy(config):
    with agent_inside(config):
        for words in (["status", "-c", config], ["events", "-c", config], ["--help"]):
            program = [sys.executable, "-X", "importtime", "-m", "shaftwatch", *words]
            done = subprocess.run(program, capture_output=True, text=True, check=True)
            imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

            assert "click" in imported
            assert not imported & HEAVY, words


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], "abcd"),
        (["--machine", "GT-2"], "cd"),
        (["--channel", "x"], "a"),
        (["--code", "note"], "bd"),
        (["--level", "advisory"], "ac"),
        (["--last", 1, "--code", "WARN"], "c"),
        (["--last", 3], "bcd"),
        (["--since", "1h"], "abcd"),
        (["--until", "1h"], ""),
        (["--since", "2020-01-01", "--until", "2200-01-01T00:00Z"], "abcd"),
    ],
)
def test_events_filters(tmp_path, config, monkeypatch, words, expected):
    monkeypatch.setattr("shaftwatch.commands.events._PAGE", 2)
    for code, *about in [(WARN, "a", "GT-1", "x"), (NOTE, "b", "GT-1"), (WARN, "c", "GT-2"), (NOTE, "d", "GT-2")]:
        record(tmp_path / "state", code.event("raised", *about))

    assert "".join(event["message"] for event in stored_events(config, *words)) == expected


@pytest.mark.parametrize("words", [["--since", "yesterday"], ["--since", "1h", "--until", "2h"], ["--level", "loud"]])
def test_events_refuses_a_filter_that_it_cannot_follow(config, words):
    assert command(config, "events", *words).exit_code == 2


def test_events_follows_from_before_the_journal_exists(tmp_path, config, registers):
    shown = tmp_path / "shown"
    with shown.open("w") as out, background([*SHAFTWATCH, "events", "-f", "-c", config], stdout=out):
        with agent_inside(config):
            wait_until(lambda: "AGENT_STARTED" in shown.read_text())
            registers[1] = 2500
            wait_until(lambda: "TRIP_LIMIT" in shown.read_text())
        wait_until(lambda: "AGENT_STOPPED" in shown.read_text())

    assert shown.read_text() == command(config, "events").stdout
