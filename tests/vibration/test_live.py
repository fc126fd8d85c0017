"""The whole job, in real processes."""

import json
import subprocess
import sys
import time

import numpy as np

from shaftwatch.simulator.playback import MM_PER_COUNT
from support.device import modbus_device, write_config
from support.histories import fitted, replayed, simulated
from support.programs import running_agent, serial_cable, shaftwatch

STEP_S = 0.1
ALARMS = {"VIBRATION_CHANGE": "advisory", "SHUTDOWN_WARNING": "warning", "TRIP_LIMIT": "danger"}


def sped_up(history):
    return history.assign(time=history.time[0] + np.arange(len(history)) * np.timedelta64(int(1000 * STEP_S), "ms"))


def test_over_rtu_the_agent_warns_before_the_trip_limit_as_replay_does(tmp_path):
    fit = fitted(sped_up(simulated(days=7)), horizon_s=20 * STEP_S)
    fit.save(tmp_path / "model")
    life = sped_up(simulated("bearing", days=2.5, seed=2, fault_days=2))
    life = life[life.speed > 0]
    began = []

    def registers():
        row = life.iloc[min(int((time.monotonic() - began[0]) / STEP_S), len(life) - 1) if began else 0]
        return [round(row.speed), round(row.vibration / MM_PER_COUNT)]

    with serial_cable(tmp_path) as (device_end, gateway_end), modbus_device(registers, device_end):
        bus = {"protocol": "rtu", "port": gateway_end, "baud": 19200, "parity": "none", "timeout": "3s"}
        with running_agent(write_config(tmp_path, bus, {"model": "model"})) as agent:
            agent.wait_for_log("MODEL_LOADED")
            began.append(time.monotonic())
            agent.wait_for_log("TRIP_LIMIT")

    live = [ALARMS[event["code"]] for event in agent.events() if event["code"] in ALARMS]
    held = life.iloc[[*range(len(life)), *[-1] * 40]].reset_index(drop=True)  # the device keeps its last values
    assert ["normal", *live] == list(replayed(fit.model, sped_up(held)).level.drop_duplicates())
    assert live == ["advisory", "warning", "danger"]


def test_the_demo_shows_each_level_and_its_lead_and_says_that_it_is_simulated():
    done = shaftwatch("demo", "--seconds", 10, "--json")

    places = [done.stderr.index(word) for word in ("simulated", "normal", "ADVISORY", "SHUTDOWN_WARNING", "TRIP_LIMIT")]
    assert places == sorted(places)
    leads = json.loads(done.stdout)["leads_s"]
    assert leads["advisory"] > leads["shutdown warning"] > 3600


def test_telemetry_is_off_before_onnxruntime_is_imported():
    spy = """
import os, sys
os.environ["ORT_DISABLE_TELEMETRY"] = "0"
def spy(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ["ORT_DISABLE_TELEMETRY"])
sys.addaudithook(spy)
import shaftwatch.models.model
"""
    assert subprocess.run([sys.executable, "-c", spy], capture_output=True, text=True, check=True).stdout == "1\n"
