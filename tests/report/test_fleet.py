import json
import os
import pickle
import shutil
from dataclasses import fields

import pytest
from distributed import LocalCluster

from shaftwatch.models.model import load_model
from shaftwatch.updates import signed
from shaftwatch_training.fleet import job, run, workers
from shaftwatch_training.fleet.settings import Settings
from shaftwatch_training.history import ReadOptions
from shaftwatch_training.signing import generate_keys
from shaftwatch_training.vibration.options import FitOptions
from support.histories import simulated
from support.programs import free_port, train

FLEET = """
signing: {key: keys/signing.key}
defaults: {files: "history/{machine}*.csv", trip: 0.22, predictor: arx}
machines:
  calm: {predictor: elman, sequence: 5}
  broken:
  worn: {horizon: 2h}
"""


def run_fleet(folder, *words):
    done = train(
        "fleet", folder / "fleet.yaml", "--json", *(words if "--scheduler" in words else ("--jobs", 1, *words))
    )
    return done.exit_code, {machine["name"]: machine for machine in json.loads(done.stdout)["machines"]}


def column(machines, key):
    return {name: machine[key] for name, machine in machines.items()}


def models(folder):
    return {path.relative_to(folder): path.read_bytes() for path in (folder / "models").glob("*/*")}


def release(folder, name):
    trusted = signed.read_trusted_keys([folder / "keys/signing.pub"])
    return signed.unpack((folder / "signed" / f"{name}.swm").read_bytes(), trusted)


def write_calm(folder, factor=1.0):
    frame = simulated()[:70]
    frame.assign(vibration=factor * frame.vibration).to_csv(folder / "history/calm.csv", index=False)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet [1]")
    (folder / "history").mkdir()
    (folder / "fleet.yaml").write_text(FLEET)
    write_calm(folder)
    simulated("unbalance", days=4, fault_days=1).to_csv(folder / "history/worn-2025.csv", index=False)
    (folder / "history/broken.csv").write_text("Export failed\n")
    generate_keys(folder / "keys")
    return folder, *run_fleet(folder)


@pytest.fixture
def folder(first_run, tmp_path):
    """A copy, after the first run."""
    return shutil.copytree(first_run[0], tmp_path / "copy")


def test_a_bad_file_stops_no_other_machine_and_the_worst_comes_first(first_run):
    folder, status, machines = first_run
    assert status == 2
    assert list(column(machines, "result").items()) == [("worn", "fitted"), ("broken", "failed"), ("calm", "fitted")]
    assert "broken.csv" in machines["broken"]["error"]
    assert (release(folder, "calm").sequence, release(folder, "worn").sequence) == (5, 1)
    assert 'href="./worn/report.html"' in (folder / "models/fleet.html").read_text()


def test_a_rerun_skips_what_has_not_changed(folder, first_run):
    os.utime(folder / "history/calm.csv")
    before = (folder / "signed/calm.swm").read_bytes()
    _, machines = run_fleet(folder)
    assert column(machines, "result") == {"worn": "unchanged", "broken": "failed", "calm": "unchanged"}
    assert column(machines, "verdict") == column(first_run[2], "verdict")
    assert (folder / "signed/calm.swm").read_bytes() == before
    assert train("fleet", folder / "fleet.yaml").stdout.splitlines()[1].startswith("worn     At trip level")


def test_a_refit_keeps_the_normal_until_the_machine_is_recommissioned(folder):
    def normal():
        return load_model(folder / "models/calm").vibration["vibration"].spec.normal

    commissioned = normal()
    write_calm(folder, 1.25)
    _, machines = run_fleet(folder)
    assert (machines["calm"]["result"], machines["worn"]["result"]) == ("fitted", "unchanged")
    assert normal() == commissioned
    assert machines["calm"]["verdict"]["channels"]["vibration"]["ending"]["level"] == "advisory"
    run_fleet(folder, "--recommission", "calm")
    assert normal().band(14000)[1] == pytest.approx(1.25 * commissioned.band(14000)[1], rel=0.02)
    assert release(folder, "calm").sequence == 7


def test_new_settings_refit_and_sequences_rise_even_if_the_state_is_lost(folder):
    (folder / "fleet.yaml").write_text(FLEET.replace("elman, sequence: 5", "arx, exclude: ..2020-01-01"))
    calm = run_fleet(folder)[1]["calm"]
    assert (calm["result"], calm["sequence"]) == ("fitted", 6)
    assert "--recommission calm" in calm["notes"][0]
    (folder / "models/fleet.json").unlink()
    (folder / "fleet.yaml").write_text(FLEET.replace("elman, sequence: 5", "arx, seed: 1").split("  broken")[0])
    assert run_fleet(folder)[1]["calm"]["sequence"] == 7


def test_a_machine_whose_file_goes_bad_keeps_its_model(folder):
    before = models(folder)
    (folder / "history/calm.csv").write_text("time,speed,vibration\n")
    (folder / "history/worn-2025.csv").unlink()
    _, machines = run_fleet(folder)
    assert set(column(machines, "result").values()) == {"failed"}
    assert "matches no file" in machines["worn"]["error"]
    assert models(folder) == before


def test_a_model_that_is_not_fit_to_deploy_is_not_signed(folder):
    path = folder / "models/fleet.json"
    state = json.loads(path.read_text())
    state["machines"]["calm"]["verdict"]["status"] = "unfit"
    path.write_text(json.dumps(state))
    shutil.rmtree(folder / "signed")
    run_fleet(folder)
    assert [file.name for file in (folder / "signed").iterdir()] == ["worn.swm"]


def test_a_dask_cluster_gives_the_same_models_and_is_sent_no_key(folder, first_run, monkeypatch):
    shutil.rmtree(folder / "models")
    sent = []
    monkeypatch.setattr(run, "run_jobs", lambda jobs, *more: sent.extend(jobs) or workers.run_jobs(jobs, *more))
    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}  # its health checks would listen everywhere
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": no_dashboard}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **local) as cluster:
        _, machines = run_fleet(folder, "--scheduler", cluster.scheduler_address)
        assert any("run_job" in name for name in cluster.scheduler.task_prefixes)
    assert column(machines, "result") == column(first_run[2], "result")
    assert models(folder) == models(first_run[0])
    assert len(sent) == 3
    assert b"signing" not in pickle.dumps(sent)


def test_a_scheduler_that_does_not_answer_is_named(folder, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_S", 0.2)
    done = train("fleet", folder / "fleet.yaml", "--scheduler", f"tcp://127.0.0.1:{free_port()}")
    assert done.exit_code == 1
    assert "No Dask scheduler answers" in done.stderr


def test_a_worker_that_sees_other_files_refuses(folder):
    other = job.Job("calm", [folder / "history/calm.csv"], "another digest", FitOptions(trip=1), ReadOptions(), {})
    assert "sees other files" in job.run_job(other).error


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("broken:", "../up:", "cannot name a folder"),
        ("broken:", "CALM:", "would share"),
        ("trip: 0.22, ", "", "machines.calm.trip is required"),
        ("horizon", "horizn", "Did you mean horizon?"),
        ("horizon: 2h", "false_alarms: few", "line 7: machines.worn.false_alarms"),
        ("signing.key", "signing.pub", "not an Ed25519 private key"),
    ],
)
def test_a_wrong_fleet_file_is_refused_before_any_work(folder, old, new, message):
    (folder / "fleet.yaml").write_text(FLEET.replace(old, new))
    done = train("fleet", folder / "fleet.yaml")
    assert done.exit_code == 2
    assert message in done.stderr


def test_a_newer_state_file_is_refused(folder):
    (folder / "models/fleet.json").write_text('{"format": 2}')
    assert "Upgrade shaftwatch" in train("fleet", folder / "fleet.yaml").stderr


def test_every_option_of_fit_is_a_key():
    options = {field.name for kind in (FitOptions, ReadOptions) for field in fields(kind)}
    assert options - set(Settings.__struct_fields__) == {"prefer", "prefer_speed", "false_alarms_a_year"}
    assert Settings(trip=1, false_alarms="1/month").options()[0].false_alarms_a_year == 12
