import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from shaftwatch_training.gaspath.engine import gas
from shaftwatch_training.gaspath.engine.cycle import FAULTS
from shaftwatch_training.gaspath.engine.matching import Engine
from shaftwatch_training.gaspath.engine.newton import NotConverged
from shaftwatch_training.gaspath.engine.sheet import REFERENCE
from shaftwatch_training.gaspath.patterns import STEADY_SENSORS, Ramp, noise_of
from shaftwatch_training.gaspath.pycycle import SIGNATURES
from support.gas_path import ENGINE_FILE, severities
from support.programs import train

ENGINE = Engine(REFERENCE)
PYCYCLE_DESIGN = {"air_flow": 12.3674, "fuel": 0.217154, "t3": 661.21, "t45": 1004.54, "t5": 798.97, "p45": 342_252}


def degrees_between(a, b):
    return np.degrees(np.arccos(min(1, a @ b / np.linalg.norm(a) / np.linalg.norm(b))))


def test_the_design_point_is_within_half_a_percent_of_pycycle():
    values = ENGINE.steady({"speed": 8070})
    assert {name: values[name].item() for name in PYCYCLE_DESIGN} == pytest.approx(PYCYCLE_DESIGN, rel=0.005)


@pytest.mark.parametrize(("speed", "severity"), SIGNATURES)
def test_every_signature_is_within_ten_degrees_of_pycycle(speed, severity):
    influence = ENGINE.influence({"speed": 8070 * speed}, STEADY_SENSORS, severity)[0]
    noise = noise_of(STEADY_SENSORS)
    for fault, signature in SIGNATURES[speed, severity].items():
        ours, theirs = influence[:, FAULTS.index(fault)], np.array(signature)
        assert max(degrees_between(ours, theirs), degrees_between(ours / noise, theirs / noise)) < 10, fault


@settings(max_examples=25)
@given(
    speed=st.floats(0.85, 1),
    ambient_k=st.floats(260, 315),
    humidity=st.floats(0, 1),
    faults=st.lists(st.floats(0, 0.03), min_size=9, max_size=9),
)
def test_mass_and_energy_balance_over_the_whole_engine(speed, ambient_k, humidity, faults):
    v = ENGINE.steady({"speed": 8070 * speed, "ambient_temperature": ambient_k, "humidity": humidity}, faults)
    vapour = gas.vapour_fraction(np.array([ambient_k]), 101_325, humidity)
    air, exhaust = gas.mixture(vapour), gas.mixture(vapour, v["fuel"] / v["air_flow"])
    mass = v["air_flow"] + v["fuel"]
    heat = v["fuel"] * 45.317e6 * (1 - faults[FAULTS.index("combustor_efficiency")])
    leaving = v["power"] + mass * exhaust.enthalpy(v["t5"])
    assert heat + v["air_flow"] * air.enthalpy(np.array([ambient_k])) == pytest.approx(leaving, rel=1e-7)

    static_k = v["t5"] * (101_325 / v["p5"]) ** (1 - 1 / exhaust.gamma(v["t5"]))
    velocity = np.sqrt(2 * exhaust.specific_heat(v["t5"]) * (v["t5"] - static_k))
    area = ENGINE.design.air_flow_kg_s * ENGINE.design.cycle.exhaust_area
    assert 101_325 / (exhaust.r * static_k) * velocity * area == pytest.approx(mass, rel=1e-7)


def test_specific_heat_follows_the_air_tables_and_rises_with_fuel():
    t_k = np.array([300.0, 600, 1000, 1500])
    air = gas.mixture(np.zeros(1)).specific_heat(t_k)
    assert air == pytest.approx([1005, 1051, 1141, 1211], rel=0.003)
    assert np.all(gas.mixture(np.zeros(1), 0.02).specific_heat(t_k) > air)


def test_whichever_load_is_held_gives_the_same_healthy_point_but_other_signatures():
    point = ENGINE.steady({"speed": 7400, "ambient_temperature": 300})
    for held in ("fuel", "power"):
        assert ENGINE.steady({held: point[held], "ambient_temperature": 300})["speed"] == pytest.approx(7400)
    by_speed, by_fuel = (ENGINE.influence({held: point[held]}, ["p3", "t45"])[0] for held in ("speed", "fuel"))
    assert degrees_between(by_speed[:, 1], by_fuel[:, 1]) > 30


def test_hot_or_thin_air_costs_power():
    air = {"ambient_temperature": [288.15, 308, 288.15], "ambient_pressure": [101_325, 101_325, 90_000]}
    standard, hot, high = ENGINE.steady({"speed": 8070, **air})["power"]
    assert hot < 0.9 * standard
    assert high == pytest.approx(standard * 90_000 / 101_325)


def test_one_impossible_case_fails_the_whole_solve():
    with pytest.raises(NotConverged):
        ENGINE.steady({"speed": [8070, 500]})


def test_the_rotor_lags_the_fuel_stores_the_surplus_and_settles_on_the_steady_line():
    time_s = np.arange(0, 16, 0.25)
    conditions = Ramp().conditions(ENGINE, time_s)
    run = ENGINE.transient(time_s, conditions, severities(compressor_flow=0.02))
    steady = ENGINE.steady(conditions, severities(compressor_flow=0.02))["speed"]
    speed = run["speed"][:, 0]
    assert speed[8] < steady[8] - 100
    assert speed[-1] == pytest.approx(steady[-1], rel=1e-3)
    stored_j = ENGINE.design.rotor_energy_j * (speed[-1] ** 2 - speed[0] ** 2) / 8070**2
    assert np.trapezoid(run["surplus"][:, 0], time_s) == pytest.approx(stored_j, rel=1e-5)


def test_a_sheet_with_exhaust_temperature_and_air_flow_is_met():
    sheet = replace(REFERENCE, turbine_inlet_temperature_k=None, exhaust_temperature_k=790, air_flow_kg_s=12)
    values = Engine(sheet).steady({"speed": 8070})
    assert [values[name].item() for name in ("t5", "air_flow", "power")] == pytest.approx([790, 12, 2_982_800])


def test_the_engine_command_shows_the_example_engine():
    shown = json.loads(train("gaspath", "engine", ENGINE_FILE, "--json").stdout)
    assert shown["design"]["t5"] == pytest.approx(PYCYCLE_DESIGN["t5"], rel=0.005)
    assert shown["influence"]["inlet_pressure_recovery"]["air_flow"] == pytest.approx(1, abs=0.01)
    assert "free_turbine_flow" in train("gaspath", "engine", ENGINE_FILE, "--held", "fuel").stdout


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("pressure_ratio: 13.5", "presure_ratio: 13.5", "Did you mean pressure_ratio"),
        ("compressor_efficiency: 0.83", "compressor_efficiency: 83", "must be at most 1"),
        ("# The rest", "exhaust_temperature_k: 800 #", "not both"),
        ("# The rest", "air_flow_kg_s: 120 #", "air flow"),
        ("1316.67", "900", "Check the pressure ratio"),
    ],
)
def test_a_wrong_sheet_is_refused_with_its_cause(tmp_path, old, new, cause):
    (tmp_path / "engine.yaml").write_text(ENGINE_FILE.read_text().replace(old, new))
    done = train("gaspath", "engine", tmp_path / "engine.yaml")
    assert done.exit_code == 2
    assert cause in done.stderr
    assert "engine.yaml" in done.stderr
