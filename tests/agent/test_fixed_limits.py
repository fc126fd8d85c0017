import pytest

from support.agents import one_channel
from support.device import modbus_device, write_config
from support.programs import running_agent, shaftwatch, wait_until


@pytest.mark.parametrize(("machine", "notice"), [({}, "NO_MODEL"), ({"model": "missing"}, "MODEL_FAILED")])
def test_fixed_limits_run_without_a_usable_model_and_the_log_says_so(tmp_path, machine, notice):
    registers = [14000, 2500]
    with (
        modbus_device(lambda: registers) as bus,
        running_agent(write_config(tmp_path, bus, one_channel() | machine)) as agent,
    ):
        agent.wait_for_log(notice)
        agent.wait_for_log("TRIP_LIMIT")
        status = wait_until(agent.status)["machines"]["GT-1"]

    assert status["level"] == "danger"
    assert status["channels"]["compressor"]["value"] == pytest.approx(0.25)
    assert "TRIP_LIMIT" in [event["code"] for event in agent.events()]
    assert shaftwatch("status", "-c", agent.config).returncode == 1
