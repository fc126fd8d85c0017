import csv
import json
import math
import re
import signal
import struct
import subprocess

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from shaftwatch.config.publish import MAX_CHANNELS, MAX_SLOT, Modbus
from shaftwatch.levels import Level
from shaftwatch.publish import registers
from shaftwatch.publish.modbus import ModbusServer
from shaftwatch.readings import Quality
from support import publishing as make
from support.programs import ROOT, free_port, require, shaftwatch, wait_until


def mbpoll(port, address, *options, write=()):
    words = [require("mbpoll"), "-1", "-0", "-o", "10", "-p", port, "-r", address, *options, "127.0.0.1", *write]
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    values = [float(value) for value in re.findall(r"^\[\d+\]:\s+(\S+)", done.stdout, re.MULTILINE)]
    return done.stderr if done.returncode else values


def test_mbpoll_follows_the_agent_and_sees_the_heartbeat_stop_when_it_stalls(tmp_path):
    port, device, floats = free_port(), [14000, make.QUIET], ("-t", "4:float", "-B")
    with make.publishing_agent(tmp_path, device, {"modbus": {"port": port}}) as agent:
        wait_until(lambda: mbpoll(port, 520, "-c", 2) == [2, 1])
        assert mbpoll(port, 522, *floats) == [0.1]
        assert mbpoll(port, 508, "-t", "3:float", "-B") == [14000]
        assert "Illegal function" in mbpoll(port, 501, write=[1])
        assert "Illegal function" in mbpoll(port, 501, write=[1, 2])
        assert "Illegal data address" in mbpoll(port, 1001)

        device[1] = make.ABOVE_ALERT
        wait_until(lambda: mbpoll(port, 501, "-c", 2) == [5, 1])
        beat = mbpoll(port, 500)
        wait_until(lambda: mbpoll(port, 500) != beat)

        agent.process.send_signal(signal.SIGSTOP)
        try:
            wait_until(lambda: mbpoll(port, 1) == [0])
            beat = mbpoll(port, 0)
            assert mbpoll(port, 520, "-c", 2) == [5, 3]  # still a warning, and stale
            assert math.isnan(*mbpoll(port, 522, *floats))
        finally:
            agent.process.send_signal(signal.SIGCONT)
        wait_until(lambda: mbpoll(port, 1) == [1])
        assert mbpoll(port, 0) != beat


def server_of(machines, settings=None, **options):
    return ModbusServer(settings or Modbus(), make.board(machines, **options))


def read(server, address, layout):
    reply = server.answer(struct.pack(">BHH", 3, address, struct.calcsize(f">{layout}") // 2))
    return struct.unpack(f">{layout}", reply[2:])


def test_the_heartbeat_stands_still_while_the_monitor_does():
    machines = {"GT-1": make.machine()}
    board = make.board(machines, age_s=3)
    server = ModbusServer(Modbus(), board)
    beat, *_ = read(server, 0, "H")

    board.post(make.update(machines, advancing=False))
    assert read(server, 0, "HHH") == (beat, 0, 3)
    board.post(make.update(machines))
    assert read(server, 0, "H") != (beat,)


def test_a_machine_shows_the_worst_of_its_channels_forecasts():
    channels = {"inlet": make.channel(), "outlet": make.channel(0.15, Level.WARNING, make.RISING)}
    server = server_of({"GT-1": make.machine(**channels)})

    assert read(server, 501, "HHxxff") == (5, 1, 0.75, 25200)
    assert read(server, 540, "HHffff") == pytest.approx((5, 1, 0.15, 0.75, 25200, 0.22))
    assert all(map(math.isnan, read(server, 524, "ff")))


@pytest.mark.parametrize("state", ["judging", "no_data"])
def test_a_lost_sensor_gives_no_number_not_even_its_last_forecast(state):
    server = server_of({"GT-1": make.machine(a=make.channel(None, Level.UNKNOWN, make.RISING, state))})
    level, quality, *figures = read(server, 520, "HHfff")

    assert (level, quality) == (3, 4)
    assert all(map(math.isnan, figures))


def test_words_can_be_swapped():
    server = server_of({"GT-1": make.machine()}, Modbus(word_order="low_first"))

    assert read(server, 508, "HH") == (0xC000, 0x465A)  # 14000.0


@given(
    st.binary(min_size=1, max_size=8)
    | st.builds(struct.Struct(">BHH").pack, st.just(3), st.integers(0, 1100), st.integers(0, 130))
)
def test_every_request_gets_its_registers_or_an_exception(request):
    reply = server_of({"GT-1": make.machine()}).answer(request)

    if request[0] not in (3, 4):
        assert reply == bytes([request[0] | 0x80, 1])
    elif reply[0] == request[0]:
        assert reply[1] == len(reply) - 2 == 2 * int.from_bytes(request[3:])
    else:
        assert reply in (bytes([request[0] | 0x80, 2]), bytes([request[0] | 0x80, 3]))


def test_the_tables_cover_every_quality_fit_the_address_space_and_agree_with_the_docs():
    docs = (ROOT / "docs" / "integrations.md").read_text()

    assert set(registers.QUALITIES) == set(Quality)
    assert (MAX_CHANNELS + 1) * registers.GROUP <= registers.BLOCK <= 65536 // (MAX_SLOT + 1)
    for field in [*registers.GATEWAY, *registers.MACHINE, *registers.CHANNEL]:
        assert f"| {field.offset} | `{field.name}` | {field.type} |" in docs
    for quality, number in registers.QUALITIES.items():
        assert f"{number} `{quality}`" in docs


def print_map(folder, names, modbus, *options):
    config = {
        "buses": {"turbine": {"protocol": "tcp", "host": "127.0.0.1"}},
        "machines": {name: {"vibration": {"compressor": make.CHANNEL}} for name in names},
        "publish": {"modbus": modbus},
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return shaftwatch("register-map", "-c", folder / "config.yaml", *options)


def test_adding_a_machine_in_front_moves_no_address(tmp_path):
    alone = json.loads(print_map(tmp_path, ["GT-1"], {}, "--json").stdout)["registers"]
    refused = print_map(tmp_path, ["AUX", "GT-1"], {})
    both = json.loads(print_map(tmp_path, ["AUX", "GT-1"], {"slots": {"AUX": 2, "GT-1": 1}}, "--json").stdout)

    assert refused.returncode == 2
    assert "publish.modbus.slots is required" in refused.stderr
    assert both["registers"][: len(alone)] == alone
    assert {row["address"] // 500 for row in both["registers"] if row["machine"] == "AUX"} == {2}


@pytest.mark.parametrize(("slots", "rule"), [({"A": 1, "B": 1}, "which A has too"), ({"A": 1}, "lacks B")])
def test_slots_are_distinct_and_complete(tmp_path, slots, rule):
    assert rule in print_map(tmp_path, ["A", "B"], {"slots": slots}).stderr


def test_the_map_prints_as_text_and_as_a_spreadsheet_that_runs_nothing(tmp_path):
    text = print_map(tmp_path, ["GT-1"], {}).stdout
    rows = list(csv.DictReader(print_map(tmp_path, ["=1+1"], {}, "--csv").stdout.splitlines()))

    assert re.search(r"522 +float32 +GT-1 compressor value +the reading, in mm", text)
    assert rows[-1]["machine"] == "'=1+1"
