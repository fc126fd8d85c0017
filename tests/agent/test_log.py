import fcntl
import os
import socket
import struct
import threading

import pytest
from msgspec.structs import replace

from shaftwatch.config.log import LogSettings
from shaftwatch.events import Code
from shaftwatch.journal.store import read_events
from shaftwatch.levels import Level
from shaftwatch.service import log_sinks
from shaftwatch.service.logs import log_line
from support.agents import one_channel
from support.device import write_config
from support.programs import SHAFTWATCH, background, running_agent, wait_until

WARNING = Code("SHUTDOWN_WARNING", Level.WARNING).event("raised", "Vibration is high.", "GT-1", "compressor")


def fields_of(entry):
    fields = {}
    while entry:
        name, _, entry = entry.partition(b"\n")
        (size,) = struct.unpack("<Q", entry[:8])
        fields[name.decode()], entry = entry[8 : 8 + size].decode(), entry[9 + size :]
    return fields


def test_journald_gets_a_priority_and_searchable_fields(tmp_path_factory):
    address = str(tmp_path_factory.mktemp("j") / "socket")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journald:
        journald.bind(address)
        log_sinks.to_journald(address, replace(WARNING, user="eve\nPRIORITY=7"))
        fields = fields_of(journald.recv(10_000))

    assert fields["PRIORITY"] == "3"
    assert fields["MESSAGE"] == "WARNING SHUTDOWN_WARNING raised GT-1 compressor: Vibration is high."
    assert [fields[f"SHAFTWATCH_{key}"] for key in ("CODE", "MACHINE")] == ["SHUTDOWN_WARNING", "GT-1"]


def test_without_journalds_socket_the_priority_goes_on_stderr(tmp_path, capfd):
    log_sinks.to_journald(str(tmp_path / "none"), replace(WARNING, level=Level.DANGER))

    assert capfd.readouterr().err.startswith("<2>DANGER SHUTDOWN_WARNING")


@pytest.mark.parametrize("text", ["a\nDANGER forged", "a\r\x1b[2J", "a\u2028b"])
def test_text_cannot_forge_a_line(text):
    assert log_line(replace(WARNING, message=text, machine=text)).isprintable()


def test_a_blocked_stderr_holds_up_neither_alarms_nor_the_exit(tmp_path, config, registers):
    unread, pipe = os.pipe()
    os.write(pipe, bytes(fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)))
    registers[1] = 2500
    with background([*SHAFTWATCH, "run", "-c", config], stderr=pipe) as process:
        wait_until(lambda: "TRIP_LIMIT" in [event.code for event in read_events(tmp_path / "state")])
    os.close(pipe)
    os.close(unread)

    assert process.returncode == 0


def test_a_blocked_log_holds_a_bounded_number_of_lines_and_counts_the_rest():
    entered, free, written = threading.Event(), threading.Event(), []
    sink = log_sinks.Sink(lambda event: (entered.set(), free.wait(), written.append(event)))
    sink.put(WARNING)
    entered.wait()
    for _ in range(log_sinks.MOST_WAITING + 7):
        sink.put(WARNING)
    free.set()
    wait_until(lambda: written and written[-1].code == "LOG_FAILED")
    sink.close(60)

    assert written[-1].message.startswith("7 lines were dropped")


def test_the_file_rotates_and_keeps_the_newest_lines(tmp_path):
    settings = LogSettings(file=tmp_path / "agent.log", max_mb=0.001, keep=2)
    for number in range(100):
        log_sinks.append_rotating(settings, b"%099d\n" % number)

    assert sorted(path.name for path in tmp_path.iterdir()) == ["agent.log", "agent.log.1", "agent.log.2"]
    lines = "".join((tmp_path / f"agent.log{suffix}").read_text() for suffix in (".2", ".1", "")).split()
    assert list(map(int, lines)) == list(range(70, 100))


def test_a_log_file_that_cannot_be_written_is_reported_until_it_can(tmp_path, bus, registers):
    (tmp_path / "plain.log").mkdir()
    with running_agent(write_config(tmp_path, bus, one_channel(), log={"file": "plain.log"})) as agent:
        agent.wait_for_log("LOG_FAILED raised")
        (tmp_path / "plain.log").rmdir()
        registers[1] = 2500
        agent.wait_for_log("LOG_FAILED cleared")

    assert "DANGER TRIP_LIMIT raised GT-1 compressor" in (tmp_path / "plain.log").read_text()
