import re

import yaml
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from shaftwatch.levels import Level
from shaftwatch.publish.metrics import HELP, render_metrics
from support import publishing as make
from support.programs import ROOT, free_port, wait_until


def parse(text):
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def values(text):
    return {sample.name.removeprefix("shaftwatch_"): sample.value for sample in parse(text)}


def metrics_of(machines, **options):
    return render_metrics(make.board(machines, **options).view()).decode()


def test_the_official_parser_reads_what_status_shows(tmp_path):
    port = free_port()
    with make.publishing_agent(tmp_path, [14000, make.ABOVE_TRIP], {"http": {"port": port}}) as agent:
        agent.wait_for_log("TRIP_LIMIT")
        make.wait_for_port(port)
        text = wait_until(lambda: "TRIP_LIMIT" in (text := make.get(port, "/metrics")[1]) and text)
        status, served = agent.status(), make.get_json(port)

    shown = status["machines"]["GT-1"]["channels"]["compressor"]["value"]
    assert values(text).items() >= {"fresh": 1, "machine_level": 6, "vibration": shown, "speed": 14000}.items()
    assert served["machines"]["GT-1"]["alarms"] == status["machines"]["GT-1"]["alarms"]


def test_a_forecast_is_shown():
    found = values(metrics_of({"GT-1": make.machine(a=make.channel(0.15, Level.WARNING, make.RISING))}))

    assert (
        found.items()
        >= {"trip_probability": 0.75, "time_to_trip_seconds": 25200, "vibration_normal_high": 0.11}.items()
    )


def test_a_lost_sensor_has_no_sample():
    found = values(metrics_of({"GT-1": make.machine(a=make.channel(None, Level.UNKNOWN, make.RISING))}))

    assert found["sensor_good"] == 0
    assert not found.keys() & {"vibration", "trip_probability", "time_to_trip_seconds"}


def test_old_data_has_no_reading_and_is_not_normal():
    found = values(metrics_of({"GT-1": make.machine(a=make.channel(forecast=make.RISING))}, age_s=6))

    assert (found["fresh"], found["machine_level"], found["channel_level"]) == (0, 3, 3)
    assert not found.keys() & {"vibration", "speed", "trip_probability", "bus_connected"}


@given(st.text('GT-1 ü"\\\n{},=#n', min_size=1))
def test_a_name_stays_a_label(name):
    samples = parse(metrics_of({name: make.machine()}))

    assert {sample.labels["machine"] for sample in samples if "machine" in sample.labels} == {name}


def test_the_example_rules_and_the_docs_name_the_metrics_that_exist():
    rules = yaml.safe_load((ROOT / "deploy" / "prometheus-rules.yml").read_text())["groups"][0]["rules"]
    docs = (ROOT / "docs" / "integrations.md").read_text()

    for rule in rules:
        assert set() < set(re.findall(r"shaftwatch_(\w+)", rule["expr"])) <= HELP.keys()
    assert [name for name in HELP if f"`{name}`" not in docs] == []
