import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shaftwatch.config.buses import Point
from shaftwatch.config.machines import Channel, Machine
from shaftwatch.models.gaspath_format import Sampling
from shaftwatch.models.gaspath_units import UNITS as KNOWN_UNITS
from shaftwatch.models.gaspath_units import conversion
from shaftwatch.models.manifest import ModelError
from shaftwatch.models.model import load_model
from shaftwatch.monitor.diagnosis import State
from shaftwatch.monitor.diagnosis_live import make_diagnoser
from shaftwatch.monitor.diagnosis_samples import Sampler
from shaftwatch.simulator import gaspath
from shaftwatch.simulator.playback import GAS_PATH, registers_at
from shaftwatch.simulator.turbine import DAY_S, simulate
from shaftwatch_training.gaspath.diagnose import diagnose
from shaftwatch_training.gaspath.fit import fit
from shaftwatch_training.gaspath.options import FitOptions
from shaftwatch_training.gaspath.patterns import STEADY_SENSORS
from support.device import modbus_device, write_config
from support.gas_path import ENGINE_FILE, UNITS, fitted, history, severities
from support.programs import DEMO_MODEL, running_agent

FOULED = severities(compressor_flow=0.025)
SAMPLING = Sampling(step_s=600, settle_s=60, hold_s=0, running_load=10, load_tolerance=1)


def machine(names=("ambient_temperature", *STEADY_SENSORS), **units):
    points = {name: Point(bus="b", register=0, unit=(UNITS | units)[name]) for name in ("speed", *names)}
    return Machine(speed=points.pop("speed"), vibration={"v": Channel(bus="b", register=0, trip=1)}, gas_path=points)


def play(diagnoser, *frames):
    rows = pd.concat(frames).astype(object).where(lambda frame: frame.notna(), None).to_dict("records")
    return [diagnoser.update(3600 * hour, row) for hour, row in enumerate(rows)]


def live(*frames):
    return play(make_diagnoser(fitted().model, machine()), *frames)


def test_the_advisory_comes_with_a_fault_and_goes_after_a_wash():
    found = live(history(30), history(30, FOULED, 1), history(30, seed=2))
    assert not any(each.advisory for each in found[:40])
    assert (found[59].advisory, found[59].finding) == (True, "compressor_flow")
    assert (found[-1].advisory, found[-1].state) == (False, State.HEALTHY)
    assert [found[index].judged for index in (5, 29)] == [False, True]


def test_a_fault_too_small_to_act_on_is_shown_but_raises_nothing():
    found = live(history(60, severities(free_turbine_flow=0.006)))
    assert found[-1].finding == "free_turbine_flow"
    assert not any(each.advisory for each in found)


def test_one_wild_sample_raises_nothing():
    frame = history(60)
    frame.loc[20, "t45"] = 1e30
    found = live(frame)
    assert found[20].state is State.FAULT
    assert not any(each.advisory for each in found)
    assert found[-1].state is State.HEALTHY


@pytest.mark.parametrize("lost", [["fuel"], ["speed"], STEADY_SENSORS])
def test_a_lost_sensor_never_clears_the_advisory(lost):
    faulty = history(30, severities(combustor_efficiency=0.04))
    last = live(faulty, history(40).assign(**dict.fromkeys(lost, np.nan)))[-1]
    assert last.advisory
    assert last.missing == lost
    assert last.finding == "combustor_efficiency or fuel_sensor"


def test_the_advisory_outlasts_a_stop_and_follows_a_new_finding():
    worn = history(40, severities(free_turbine_flow=0.03), 1)
    found = live(history(30, FOULED), history(30).assign(speed=0.0), worn)
    assert (found[59].state, found[59].advisory, found[59].finding) == (State.STOPPED, True, "compressor_flow")
    assert found[-1].finding == "free_turbine_flow"


def test_the_gateway_and_the_office_agree():
    frame = history(80, np.linspace(0, 1, 80)[:, None] * FOULED)
    frame.loc[0, "speed"], frame.loc[30:33, "t3"] = 0, np.nan
    rows, found = diagnose(fitted().model, frame).rows, live(frame)
    assert [each.state for each in found] == rows["state"].tolist()
    assert [each.finding if each.advisory else "" for each in found] == rows["advisory"].tolist()
    assert found[-1].message == rows["message"].iloc[-1]


def test_the_sites_units_are_converted():
    frame = history(20, FOULED)
    site = frame.assign(t45=frame["t45"] - 273.15, p3=frame["p3"] / 1e5 - 1.01325, speed=frame["speed"] / 60)
    diagnoser = make_diagnoser(fitted().model, machine(t45="°C", p3="barg", speed="Hz"))
    assert play(diagnoser, site)[-1].message == live(frame)[-1].message


def test_a_site_may_lack_a_sensor_but_not_a_condition_or_a_fitting_unit():
    names = ["ambient_temperature", "p3", "t45", "fuel"]
    assert play(make_diagnoser(fitted().model, machine(names)), history(20)[["speed", *names]])[-1].judged
    assert make_diagnoser(fitted().model, machine([])) is None
    with pytest.raises(ModelError, match="has no ambient_temperature"):
        make_diagnoser(fitted().model, machine(STEADY_SENSORS))
    with pytest.raises(ModelError, match="takes t5 in K, but the machine reads it in bar"):
        make_diagnoser(fitted().model, machine(t5="bar"))


@given(st.sampled_from(list(KNOWN_UNITS)), st.sampled_from(list(KNOWN_UNITS)), st.floats(1, 1000))
def test_a_conversion_and_its_reverse_cancel(source, target, value):
    there, back = conversion(source, target), conversion(target, source)
    assert (there is None) == (KNOWN_UNITS[source].quantity != KNOWN_UNITS[target].quantity)
    if there:
        assert (value * there[0] + there[1]) * back[0] + back[1] == pytest.approx(value)


def test_a_sample_is_taken_once_a_step_and_only_from_settled_running():
    sampler = Sampler(SAMPLING, 1)
    loads = [100.0] * 640 + [80.0] * 1000
    found = {second: sampler.add(second, [load, 2 * load]) for second, load in enumerate(loads)}
    samples = {second: sample for second, sample in found.items() if isinstance(sample, list)}
    assert found[10] is found[650] is State.UNSTEADY
    assert list(samples.values()) == [[100, 200], [80, 160], [80, 160]]
    assert min(np.diff(list(samples))) >= 599


def test_a_sensor_that_is_lost_now_is_not_replaced_by_its_earlier_readings():
    sampler = Sampler(SAMPLING, 1)
    found = [sampler.add(second, [100, 1, 2 if second < 300 else math.nan]) for second in range(800)]
    assert math.isnan([sample for sample in found if isinstance(sample, list)][-1][2])


def simulated(scenario, days, seed):
    run = simulate(scenario, days * DAY_S, 1800, seed)
    return pd.DataFrame({"time": pd.to_datetime(run.time_s, unit="s"), "speed": run.speed_rpm, **run.gas_path})


def test_the_demo_model_finds_the_simulators_fouling_and_nothing_before_it():
    found = diagnose(load_model(DEMO_MODEL).gas_path, simulated("fouling", 40, seed=3))
    assert (found.rows["advisory"][: 30 * 48] == "").all()
    assert found.rows["advisory"].iloc[-1].startswith("compressor_flow")
    assert found.latest.suspects[0].severity_percent == pytest.approx(100 * gaspath.FLOW_LOSS, abs=0.8)


def test_the_agent_reads_the_gas_path_over_modbus_and_advises_a_wash(tmp_path):
    units = ("speed=rpm", *(f"{name}={unit}" for name, (unit, _) in gaspath.SIGNALS.items()))
    options = FitOptions(engine=ENGINE_FILE, units=units, step_s=0.05, settle_s=0, hold_s=0)
    fit(simulated("healthy", 60, seed=1), options).save(tmp_path / "model")
    run = simulate("fouling", 8 * DAY_S, 1800, 2)
    with modbus_device(lambda: registers_at(run, run.time_s[-1])) as bus:
        config = write_config(tmp_path, bus, {"model": str(tmp_path / "model"), "gas_path": GAS_PATH})
        with running_agent(config) as agent:
            agent.wait_for_log("consider a wash")
            status = agent.status()["machines"]["GT-1"]
    assert status["level"] == "advisory"
    assert status["gas_path"]["suspects"][0]["name"] == "compressor_flow"
    assert "GAS_PATH" in agent.log()
