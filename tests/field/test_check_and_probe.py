import json
import subprocess
import sys

import pytest
import serial
import yaml
from click.testing import CliRunner

from shaftwatch.cli import CommandPackage
from shaftwatch.config.profiles import BUILT_IN
from shaftwatch.config.site import load_config
from shaftwatch.errors import InputError
from support.bus import Unit, Wire, serving
from support.device import modbus_device, write_config
from support.programs import DEMO_MODEL

TCP = {"protocol": "tcp", "host": "127.0.0.1"}
PATIENT = {"timeout": "5s"}


def shaftwatch(*words):
    return CliRunner().invoke(CommandPackage("shaftwatch.commands", ""), list(map(str, words)), catch_exceptions=False)


def site(folder, bus=TCP, model=None, outputs=None, **channel):
    machine = {"speed": None, "model": model, "vibration": {"a": {"bus": "turbine", "trip": 0.22, **channel}}}
    return write_config(folder, bus, machine, outputs=outputs)


def channel(folder, **keys):
    return load_config(site(folder, **keys)).machines["GT-1"].vibration["a"]


@pytest.fixture
def wire():
    unit = Unit({5199: 0, 5200: 1200, 5201: 0xC28F, 5202: 0x3DF5, 5203: 0}, inputs={9: 1200})
    with serving(Wire("tcp", {1: unit, 3: Unit()})) as wire:
        yield wire


@pytest.mark.parametrize(
    ("mistake", "remedy", "status"),
    [
        ({"register": 45201, "scale": 0.0001}, "register: 5200, table: holding", 1),
        ({"register": 5199, "scale": 0.0001}, "register: 5200", 0),
        ({"register": 5201, "type": "float32"}, "order: CDAB", 0),
        ({"register": 9, "scale": 0.0001}, "table: input", 1),
    ],
)
def test_check_shows_the_setting_that_gives_the_right_value(tmp_path, wire, mistake, remedy, status):
    done = shaftwatch("check", "-c", site(tmp_path, wire.settings | PATIENT, **mistake))

    assert f"with {remedy} -> 0.12\n" in done.stdout
    assert done.exit_code == status
    assert {request.function for _, request in wire.requests} <= {3, 4}


def test_check_gives_likely_causes_for_a_silent_device(tmp_path, wire):
    done = shaftwatch(
        "check", "--json", "-c", site(tmp_path, wire.settings | {"timeout": "50ms"}, device=2, register=0)
    )

    found = json.loads(done.stdout)["machines"]["GT-1"]["signals"]["a"]
    assert (done.exit_code, found["value"], found["quality"]) == (1, None, "no_reply")
    assert "Check the device's number" in found["cause"]


def test_check_says_when_another_program_holds_the_port(tmp_path):
    with serving(Wire("rtu", {}, tmp_path)) as wire, serial.Serial(str(wire.path), exclusive=True):
        done = shaftwatch("check", "-c", site(tmp_path, wire.settings, register=0))

    assert done.exit_code == 1
    assert "another program holds it" in done.stdout


@pytest.mark.parametrize(
    ("model", "unit", "status", "said"),
    [(DEMO_MODEL, "um", 0, "fits"), (DEMO_MODEL, "mm/s", 2, "cannot be converted"), ("missing", "mm", 2, "missing")],
)
def test_check_loads_and_pairs_the_model(tmp_path, model, unit, status, said):
    machine = {"model": str(model), "vibration": {"a": {"bus": "turbine", "register": 1, "unit": unit, "trip": 220}}}

    done = shaftwatch("check", "--no-read", "-c", write_config(tmp_path, TCP, machine))

    assert (done.exit_code, said in done.stdout) == (status, True), done.output


@pytest.mark.parametrize(
    ("registers", "doubted"),
    [([14000, 1000], []), ([0, 10], ["speed"]), ([14000, 100], ["compressor"]), ([28000, 1000], ["speed"])],
)
def test_check_doubts_a_reading_that_is_far_from_what_the_model_knows(tmp_path, registers, doubted):
    with modbus_device(lambda: registers) as bus:
        done = shaftwatch("check", "--json", "-c", write_config(tmp_path, bus, {"model": str(DEMO_MODEL)}))

    signals = json.loads(done.stdout)["machines"]["GT-1"]["signals"]
    assert (done.exit_code, [name for name, found in signals.items() if found["doubt"]]) == (0, doubted)


def test_probe_finds_devices_that_answer_or_refuse(wire):
    done = shaftwatch("probe", "--host", "127.0.0.1", "--port", wire.port, "--scan", "1-3", "--timeout", "1s", "--json")

    assert list(json.loads(done.stdout)["devices"]) == ["1", "3"]


def test_probe_shows_the_neighbours_in_every_decoding(tmp_path, wire):
    words = ["probe", "-c", site(tmp_path, wire.settings | PATIENT, register=0), "--bus", "turbine", "--register"]

    rows = json.loads(shaftwatch(*words, 5201, "--json").stdout)["registers"]
    manual = shaftwatch(*words, 45201)

    assert [row["register"] for row in rows] == [5200, 5201, 5202]
    assert rows[0]["values"]["uint16"]["ABCD"] == 1200
    assert rows[1]["values"]["float32"]["CDAB"] == 0.12
    assert " 0.12 " in shaftwatch(*words, 5201).stdout
    assert (manual.exit_code, "--register 5200" in manual.stderr) == (1, True)


@pytest.mark.parametrize("words", [[], ["--port", "5"], ["--host", "127.0.0.1:502"], ["--port", "x", "--scan", "9-1"]])
def test_probe_refuses_bad_usage(words):
    assert shaftwatch("probe", *words).exit_code == 2


def test_a_profile_fills_in_a_point_and_the_site_can_override_it(tmp_path):
    point = channel(tmp_path, profile="banner-qm30vt2", measure="z_velocity_rms", device=4, table="input")

    assert (point.register, point.scale, point.unit, point.device, point.table) == (5201, 0.001, "mm/s RMS", 4, "input")


@pytest.mark.parametrize("path", sorted(BUILT_IN.glob("*.yaml")), ids=lambda path: path.stem)
def test_every_built_in_measure_is_a_valid_point(tmp_path, path):
    for measure, keys in yaml.safe_load(path.read_text())["measures"].items():
        assert channel(tmp_path, profile=path.stem, measure=measure, scale=2).register == keys["register"]


def test_a_site_can_add_a_profile_and_edit_it(tmp_path):
    (tmp_path / "profiles").mkdir()
    text = "version: {}\nmeasures:\n  v: {{register: {}, raw: [4, 20], span: [0, 25]}}"
    for register in (7, 8):
        (tmp_path / "profiles" / "ours.yaml").write_text(text.format(1, register))
        point = channel(tmp_path, profile="ours")
        assert (point.register, point.span) == (register, (0, 25))

    (tmp_path / "profiles" / "ours.yaml").write_text(text.format(2, 7))
    with pytest.raises(InputError, match=r"ours\.yaml.*Upgrade"):
        channel(tmp_path, profile="ours")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({}, "register is required"),
        ({"register": 400011}, "write 10 with table: holding"),
        ({"register": 0, "scale": 0}, "scale is 0"),
        ({"register": 0, "raw": [4, 20]}, "span must hold two"),
        ({"register": 0, "raw": [4, 20], "span": [0, 1], "scale": 2}, "only one scaling"),
        ({"column": 1}, "Give register instead"),
        ({"register": 0, "type": "float32", "bus": {**TCP, "devices": {1: {"max_registers": 1}}}}, "read in parts"),
        ({"register": 0, "device": 0, "bus": {"protocol": "rtu", "port": "adapter"}}, "never answered"),
        ({"register": 0, "bus": {**TCP, "protocol": "rtu"}}, "rtu-over-tcp"),
        ({"profile": "../config"}, "no known profile"),
        ({"profile": "banner-qm30vt2"}, "z_velocity_rms"),
        ({"profile": "banner-qm30vt2", "measure": "z_velocity_rms", "unit": "in/s"}, "differs from the profile's"),
        ({"profile": "redlion-pax"}, "scale is required"),
        ({"register": 0, "outputs": {"commands": {"page": {"run": "echo hello"}}}}, "no shell runs"),
        ({"register": 0, "outputs": {"coils": {n: {"bus": "turbine", "coil": 1} for n in "ab"}}}, "would fight"),
        ({"register": 0, "outputs": {"coils": {"a": {"bus": "turbine", "coil": 1, "machines": "X"}}}}, "no machine"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_remedy(tmp_path, keys, said):
    with pytest.raises(InputError, match=said):
        channel(tmp_path, **keys)


def test_loading_a_configuration_imports_no_heavy_library(tmp_path):
    path = site(tmp_path, profile="banner-qm30vt2", measure="z_velocity_rms")
    script = (
        "import pathlib, sys; from shaftwatch.config.site import load_config; load_config(pathlib.Path(sys.argv[1]));"
        "print({'numpy', 'pymodbus', 'serial'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "set()\n"
