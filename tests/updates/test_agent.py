"""Models in the running agent: the switch, the rebuilt state, probation and rollback."""

import asyncio
import json
import random
import signal
import time
from pathlib import Path

import pytest

from shaftwatch.config.site import load_config
from shaftwatch.errors import ShaftwatchError
from shaftwatch.models import model as model_module
from shaftwatch.models.vibration import VibrationModel
from shaftwatch.service import models_guard
from shaftwatch.service.agent import run_agent
from shaftwatch.service.client import ask
from shaftwatch.service.hub import Hub
from shaftwatch.simulator.playback import GAS_PATH, MACHINE
from shaftwatch.updates.store import Store
from support.agents import SetClock, agent_inside, one_channel
from support.device import modbus_device
from support.programs import DEMO_MODEL, running_agent, shaftwatch, train, wait_until
from support.releases import NORMAL_MM, RPM, altered_model


def quick_model(site, name="quick", fault=None):
    return altered_model(site.folder / name, fault, step_s=0.05)


def model_of(agent):
    return ((agent.status() or {}).get("machines", {}).get("GT-1") or {}).get("model", {})


def wait_for_model(agent, sequence, state="running"):
    wait_until(lambda: ((found := model_of(agent)).get("sequence"), found.get("state")) == (sequence, state))


async def record_weeks(config, polls):
    """The agent itself records, on a clock that moves half an hour with each poll, and ends now."""
    clock, done = SetClock(time.time() - (polls + 1) * 1800), asyncio.Event()
    clock.speedup = 1800 / 0.002

    def tick(*poll):
        clock.elapsed_s = min(clock.elapsed_s + 1800, polls * 1800)
        if clock.elapsed_s == polls * 1800:
            done.set()

    hub = Hub(load_config(config), clock)
    hub.reading_listeners.append(tick)
    agent = asyncio.create_task(run_agent(hub))
    await done.wait()
    agent.cancel()
    await asyncio.wait([agent])


def test_the_whole_loop_from_recording_to_rollback(site, server, turbine):
    history, model = site.folder / "history.csv", site.folder / "GT-1"
    noise = random.Random(1)
    with modbus_device(lambda: [RPM, round(noise.gauss(1e4 * NORMAL_MM, 20))]) as bus:
        asyncio.run(record_weeks(site.configure(bus, poll_interval="30min"), polls=400))
    config = site.configure(turbine.bus, updates=server.settings)

    with running_agent(config) as agent:
        agent.wait_for_log("NO_MODEL")
        assert agent.command("export", "--out", history).returncode == 0
        fitted = train("fit", history, "--trip", 0.22, "--predictor", "arx", "--out", model)
        assert fitted.exit_code == 0, fitted.output
        for sequence in (1, 2):
            key = site.folder / "keys/signing.key"
            train("sign", model, "--key", key, "--machine", "GT-1", "--sequence", sequence, "--out", server.file)
            done = agent.command("model", "update")
            assert "The agent has switched" in done.stdout, done.stderr

        status, text = model_of(agent), agent.command("status").stdout
        assert (status["sequence"], status["probation"]) == (2, True)
        assert 0 <= status["age_s"] < 600
        assert 0 <= time.time() - status["last_contact"] < 600
        assert "contact" in text

        assert agent.command("model", "rollback").returncode == 0
        assert (model_of(agent)["sequence"], agent.command("model", "update").returncode) == (1, 2)
        assert agent.status()["machines"]["GT-1"]["level"] == "normal"
        assert "cryptography" not in Path(f"/proc/{agent.process.pid}/maps").read_text()


def test_a_switch_clears_no_alarm_and_an_automatic_one_waits_for_the_warning(site, server, turbine):
    config = site.configure(turbine.bus, updates=server.settings)
    site.install(1, quick_model(site))
    with agent_inside(config) as agent:
        agent.wait_for("MODEL_LOADED")
        agent.wait_for_polls(10)
        turbine.vibration_mm = 0.21
        agent.wait_for("SHUTDOWN_WARNING", "raised")

        site.sign(2, out=server.file)
        assert json.loads(shaftwatch("model", "update", "--json", "-c", config).stdout)["result"] == "waiting"
        assert model_of(agent)["sequence"] == 1

        assert shaftwatch("model", "install", server.file, "-c", config).returncode == 0
        agent.wait_for_polls(15)
        assert model_of(agent)["sequence"] == 2
        assert [event for event in agent.heard if event.state == "cleared"] == []


def test_an_update_that_waited_goes_in_once_the_warning_has_cleared(site, server, turbine):
    config = site.configure(turbine.bus, updates=server.settings)
    site.sign(1, out=server.file)
    turbine.vibration_mm = 0.2
    with agent_inside(config) as agent:
        agent.wait_for("SHUTDOWN_WARNING", "raised")
        assert "waits" in shaftwatch("model", "update", "--scheduled", "-c", config).stdout
        turbine.vibration_mm = NORMAL_MM
        agent.wait_for("SHUTDOWN_WARNING", "cleared")

        assert "switched" in shaftwatch("model", "update", "--scheduled", "-c", config).stdout
        assert len(agent.said("UPDATE_DOWNLOADED")) == 1


def test_polls_and_fixed_limits_never_wait_for_a_model(site, turbine, monkeypatch):
    released, load = [], model_module.load_model
    monkeypatch.setattr(model_module, "load_model", lambda folder: wait_until(lambda: released) and load(folder))
    with agent_inside(site.configure(turbine.bus, {"model": str(DEMO_MODEL)})) as agent:
        wait_for_model(agent, None, "loading")
        turbine.vibration_mm = 0.25
        agent.wait_for("TRIP_LIMIT", "raised")
        released.append(True)
        wait_for_model(agent, None)


def test_machines_that_name_one_folder_share_one_loaded_model(site, turbine, monkeypatch):
    loads, load = [], model_module.load_model
    monkeypatch.setattr(model_module, "load_model", lambda folder: loads.append(folder) or load(folder))
    machines = {f"GT-{number}": {**MACHINE, "model": str(DEMO_MODEL)} for number in (1, 2, 3)}
    with agent_inside(site.configure(turbine.bus, machines=machines)) as agent:
        wait_until(lambda: len(agent.said("MODEL_LOADED")) == 3)
    assert loads == [DEMO_MODEL]


def test_a_rise_in_the_history_is_known_from_the_first_poll(site, turbine):
    config = site.configure(turbine.bus, {"model": str(DEMO_MODEL)})
    turbine.vibration_mm = 0.16  # below the stand-in alert, so only a model with a memory can warn
    site.record([NORMAL_MM] * 600 + [NORMAL_MM + (0.16 - NORMAL_MM) * row / 100 for row in range(100)])

    with agent_inside(config) as agent:
        assert "of history" in agent.wait_for("MODEL_LOADED").message
        agent.wait_for("SHUTDOWN_WARNING", "raised")
        assert agent.call(lambda: agent.hub.monitors["GT-1"].channels["compressor"].judge.steps) > 100


def test_a_wrong_scale_is_noticed_after_good_history_and_forgotten_once_it_is_corrected(site, turbine):
    model = {"model": str(quick_model(site))}
    with agent_inside(site.configure(turbine.bus, model)) as agent:
        agent.wait_for("MODEL_LOADED")
        agent.wait_for_polls(5)
        site.configure(turbine.bus, model | one_channel(scale=0.00001))
        agent.reload()
        agent.wait_for("NORMAL_MISMATCH", "raised")

        site.configure(turbine.bus, model)
        agent.reload()
        agent.wait_for("NORMAL_MISMATCH", "cleared")
        assert agent.status()["machines"]["GT-1"]["level"] == "normal"


def test_a_rise_older_than_the_models_memory_is_not_taken_for_wrong_scaling_after_a_reload(site, turbine):
    model = altered_model(site.folder / "model", step_s=0.004)  # it remembers 0.8 s
    config = site.configure(turbine.bus, {"model": str(model), **one_channel(trip=1.0)})
    with agent_inside(config) as agent:
        agent.wait_for("MODEL_LOADED")
        agent.wait_for_polls(5)
        turbine.vibration_mm = 2.5 * NORMAL_MM
        agent.wait_for("VIBRATION_CHANGE", "raised")
        agent.wait_for_polls(25)
        agent.reload()
        wait_until(lambda: len(agent.said("MODEL_LOADED")) == 2)
        agent.wait_for_polls(10)

        assert agent.said("NORMAL_MISMATCH") == []


def test_the_gas_path_diagnosis_is_attached_with_its_history(site):
    healthy = model_module.load_model(DEMO_MODEL).gas_path.examples()[0]
    registers = [round(healthy["speed"]), 1000, *(round(healthy[name] / at["scale"]) for name, at in GAS_PATH.items())]
    with modbus_device(lambda: registers) as bus:
        config = site.configure(bus, {"gas_path": GAS_PATH})
        site.record([NORMAL_MM] * 600, period_s=60, others=healthy)
        site.install(1)
        with agent_inside(config) as agent:
            found = wait_until(lambda: agent.status()["machines"]["GT-1"]["gas_path"])
    assert (found["state"], found["samples"] > 1) == ("healthy", True)


def test_a_gas_path_misfit_refuses_an_update_but_leaves_a_running_model_its_vibration(site, turbine):
    site.install(1)
    config = site.configure(turbine.bus, {"gas_path": {"t3": {"bus": "turbine", "register": 0}}})
    assert "channels or units" in site.model("install", site.sign(2)).stderr

    with agent_inside(config) as agent:
        assert "gas-path" in agent.wait_for("MODEL_FAILED", "raised").message
        wait_until(lambda: agent.status()["machines"]["GT-1"]["channels"]["compressor"]["assessment"])


@pytest.mark.parametrize("fault", ["raises", "not a number", "stalls"])
def test_a_fault_on_probation_is_rolled_back_unaided(site, turbine, monkeypatch, fault):
    config = site.configure(turbine.bus)
    site.install(1)
    site.install(2, quick_model(site, fault=None if fault == "stalls" else fault))
    with agent_inside(config) as agent:
        wait_for_model(agent, 2)
        agent.wait_for_polls(5)
        if fault == "stalls":
            run, spent_s = VibrationModel.run, []
            monkeypatch.setattr(models_guard.time, "thread_time", lambda: sum(spent_s))
            monkeypatch.setattr(
                VibrationModel,
                "run",
                lambda self, state: spent_s.append(2 * (self.spec.step_s < 1)) or run(self, state),
            )
        turbine.vibration_mm = NORMAL_MM / 10

        assert "Model 1 takes over" in agent.wait_for("MODEL_ROLLED_BACK").message
        wait_for_model(agent, 1)
        assert agent.said("MONITOR_FAILED") == []
    assert (site.active(), list(site.store.ledger().failed)) == (1, [2])


def test_a_model_that_errs_while_it_catches_up_with_history_is_rolled_back(site, turbine):
    config = site.configure(turbine.bus, {"model": str(DEMO_MODEL)})
    site.install(1, altered_model(site.folder / "model", "raises"))
    site.record([NORMAL_MM] * 100 + [NORMAL_MM / 10] * 30)
    with agent_inside(config) as agent:
        assert "as it was loaded" in agent.wait_for("MODEL_ROLLED_BACK").message
        wait_for_model(agent, None)


def test_a_rollback_happens_even_if_the_disk_will_not_record_it(site, turbine, monkeypatch):
    config = site.configure(turbine.bus)
    site.install(1)
    site.install(2)
    (site.store.folder(2) / "forecaster-1.onnx").write_bytes(b"worn flash")
    monkeypatch.setattr(Store, "fail", lambda *_: Path("/dev/full").write_bytes(b"x"))
    with agent_inside(config) as agent:
        wait_for_model(agent, 1)
        assert len(agent.said("MODEL_ROLLED_BACK")) == 1


def test_alarms_do_not_cost_a_model_its_probation_and_a_later_fault_leaves_the_fixed_limits(site, turbine):
    config = site.configure(turbine.bus, updates={"probation": "1s"})
    site.install(1, quick_model(site, fault="raises"))
    turbine.vibration_mm = 0.25
    with agent_inside(config) as agent:
        agent.wait_for("MODEL_PROVEN")
        assert model_of(agent)["probation"] is False

        turbine.vibration_mm = NORMAL_MM / 10
        agent.wait_for("MODEL_FAILED", "raised")
        agent.wait_for("TRIP_LIMIT", "cleared")
        turbine.vibration_mm = 0.25
        wait_until(lambda: len(agent.said("TRIP_LIMIT", "raised")) == 2)
        wait_for_model(agent, 1, "failed")

        assert "fixed limits run alone" in site.model("rollback").stdout
        agent.wait_for("MODEL_FAILED", "cleared")


def test_a_slip_in_the_configuration_is_not_held_against_a_model(site, turbine):
    site.install(1)
    with agent_inside(site.configure(turbine.bus, one_channel(unit="mm/s"))) as agent:
        assert "mm/s" in agent.wait_for("MODEL_FAILED", "raised").message
        site.configure(turbine.bus)
        agent.reload()
        wait_for_model(agent, 1)
        agent.wait_for("MODEL_FAILED", "cleared")


def test_a_model_that_hangs_the_agent_is_rolled_back_but_a_kill_blames_nobody(site, turbine):
    config = site.configure(turbine.bus)
    site.install(1)
    site.install(2, quick_model(site, fault="hangs"))
    with running_agent(config) as agent:
        agent.wait_for_log("Model 2 is judging")
        agent.process.kill()

    with running_agent(config, cwd=site.folder) as agent:
        agent.wait_for_log("Model 2 is judging")
        turbine.vibration_mm = NORMAL_MM / 10
        ticks = processor_ticks(agent.process)
        wait_until(lambda: processor_ticks(agent.process) > ticks + 50 and not answers(site))
        agent.process.send_signal(signal.SIGABRT)  # as systemd's watchdog does
        agent.process.wait()

    with running_agent(config) as agent:
        agent.wait_for_log("Model 1 is judging")
        assert "hung the agent" in site.store.ledger().failed[2]


def processor_ticks(process):
    return int(Path(f"/proc/{process.pid}/stat").read_text().split()[13])


def answers(site):
    try:
        return bool(ask(site.folder / "state", "status", timeout_s=0.5))
    except ShaftwatchError:
        return False
