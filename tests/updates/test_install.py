"""`model install`, `list` and `rollback`, with the agent down."""

import json
import os
import signal

import pytest

from shaftwatch.updates import trial
from shaftwatch_training.signing import generate_keys, load_key
from support.agents import CHANNEL, one_channel, stored_events
from support.programs import DEMO_MODEL
from support.releases import NORMAL_MM, altered_model


def assert_refused(site, path, cause, failed=()):
    before, folders = site.store.ledger().kept, set(site.store.root.glob("[0-9]*"))

    done = site.model("install", path)

    assert (done.exit_code, cause in done.stderr) == (2, True), done.output
    assert (site.store.ledger().kept, list(site.store.ledger().failed)) == (before, list(failed))
    assert set(site.store.root.glob("[0-9]*")) <= folders
    assert cause in stored_events(site.config)[-1]["message"]


def test_every_step_is_an_event(site):
    site.install(7)

    assert site.active() == 7
    assert site.codes() == ["UPDATE_VERIFIED", "UPDATE_TESTED", "UPDATE_TRIED", "UPDATE_INSTALLED"]


def test_a_bad_file_leaves_the_model_untouched(site):
    site.install(7)
    changed = site.sign(8)
    changed.write_bytes(changed.read_bytes()[:-1] + bytes([changed.read_bytes()[-1] ^ 1]))

    assert_refused(site, changed, "changed after it was signed")
    assert_refused(site, DEMO_MODEL / "manifest.json", "no signature")
    assert_refused(site, "/dev/zero", "no signature")
    assert_refused(site, site.sign(7), "Sequence 7 is old")
    assert_refused(site, site.sign(6), "Sequence 6 is old")
    assert_refused(site, site.sign(8, machine="GT-2"), "another machine, 'GT-2'")
    site.install(8)


@pytest.mark.parametrize(
    "misfit", [one_channel(unit="mm/s"), {"vibration": {"front": CHANNEL, "rear": {**CHANNEL, "register": 2}}}]
)
def test_other_channels_or_units_are_refused_until_the_configuration_fits(site, misfit):
    site.configure(machine=misfit)
    assert_refused(site, site.sign(1), "channels or units")

    site.configure(machine=one_channel(unit="um", trip=220))
    site.install(1)


@pytest.mark.parametrize("old", ['"format": 1', '"version": 1'])
def test_a_newer_model_format_is_refused(site, old):
    manifest = altered_model(site.folder / "model") / "manifest.json"
    manifest.write_text(manifest.read_text().replace(old, old[:-1] + "99"))

    assert_refused(site, site.sign_unchecked(1, manifest.parent), "Upgrade shaftwatch")


def test_a_key_can_be_replaced(site):
    site.install(1)
    by_old = site.sign(3)
    generate_keys(site.folder / "new")
    site.key = load_key(site.folder / "new/signing.key")
    assert_refused(site, site.sign(2), "unknown key")

    site.configure(updates={"trusted_keys": ["keys/signing.pub", "new/signing.pub"]})
    site.install(2)

    site.configure(updates={"trusted_keys": ["new/signing.pub"]})
    assert_refused(site, by_old, "unknown key")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("raises", "raised"), ("not a number", "gave nan"), ("hangs", "time limit"), ("greedy", "more memory")],
)
def test_a_model_that_breaks_in_its_trial_fails_for_good(site, monkeypatch, fault, cause):
    monkeypatch.setattr(trial, "VECTORS_S", 1.0 if fault == "hangs" else 20.0)
    path = site.sign_unchecked(1, altered_model(site.folder / "model", fault, below=99))

    assert_refused(site, path, cause, failed=[1])
    assert_refused(site, site.sign(1), "already failed", failed=[1])


def test_a_model_that_answers_differently_here_fails(site):
    model = altered_model(site.folder / "model", noise=0.5)
    assert_refused(site, site.sign_unchecked(1, model), "failed its test vectors", failed=[1])


def test_a_model_that_breaks_on_this_machines_history_fails(site):
    site.record([NORMAL_MM] * 300 + [NORMAL_MM / 10] * 30)
    assert_refused(site, site.sign(1, altered_model(site.folder / "model", "raises")), "raised", failed=[1])


def test_a_trial_that_is_killed_marks_nothing(site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(trial, "load_model", lambda folder: os.kill(os.getpid(), signal.SIGKILL))
        done = site.model("install", site.sign(1))

    assert (done.exit_code, site.active()) == (1, None)
    site.install(1)


@pytest.mark.parametrize(
    ("speed", "share"),
    [(9000, 1.0), (233, 1.0), (14000, 0.1)],
    ids=["speeds it has not seen", "speed in hertz", "readings a tenth of its normal"],
)
def test_a_model_that_stays_silent_on_a_rise_is_refused(site, speed, share):
    site.configure(machine=one_channel(trip=0.22 * share))
    site.record([NORMAL_MM * share] * 100, speed=speed)

    assert_refused(site, site.sign(1), "stayed silent on compressor")


@pytest.mark.parametrize(
    ("values", "speed", "over"),
    [
        ([NORMAL_MM] * 100, 14000, "h of history"),
        ([NORMAL_MM + 0.0005 * row for row in range(300)], 14000, "h of history"),
        ([0.25] * 100, 14000, "h of history"),
        ([0.002] * 100, 5, "its own normal"),
    ],
    ids=["healthy", "rising", "past the limit", "on turning gear"],
)
def test_a_sound_model_passes_whatever_the_machine_is_doing(site, values, speed, over):
    site.record(values, speed=speed)
    site.install(1)

    assert over in stored_events(site.config)[-2]["message"]


def test_a_sensor_that_is_out_of_service_holds_up_no_update(site):
    def configure(in_service):
        faulty = {**CHANNEL, "register": 2, "in_service": in_service}
        site.configure(machine={"vibration": {"compressor": CHANNEL, "vibration": faulty}})

    configure(in_service=True)
    site.record([NORMAL_MM] * 100, speed=9000, others={"vibration": NORMAL_MM})
    assert_refused(site, site.sign(1), "stayed silent on vibration")

    configure(in_service=False)
    site.install(1)


def test_rollback_goes_back_a_model_at_a_time_and_never_forward_again(site):
    site.configure(machine={"model": str(DEMO_MODEL)})
    site.install(1)
    site.install(2)

    assert json.loads(site.model("rollback", "--json").stdout)["sequence"] == 1
    assert_refused(site, site.sign(2), "already failed here. It was rolled back", failed=[2])
    assert f"The model in {DEMO_MODEL} takes over" in site.model("rollback").stdout
    assert site.model("rollback").exit_code == 2
    assert [line.split()[:2] for line in site.model("list").stdout.splitlines()[1:]] == [
        ["2", "failed"],
        ["1", "failed"],
        ["-", "active"],
    ]


def test_old_models_are_removed_but_never_the_last_proven_one(site):
    site.install(1)
    site.store.end_probation(1)
    for sequence in (2, 3, 4, 5):
        site.install(sequence)

    assert sorted(path.name for path in site.store.root.glob("[0-9]*")) == ["1", "4", "5"]


def test_a_machines_name_cannot_lead_out_of_the_store(site):
    site.configure(machines={"../..": one_channel() | {"speed": {"bus": "turbine", "register": 0}}})

    assert site.model("install", site.sign(1, machine="../..")).exit_code == 0
    assert len(list(site.folder.glob("state/models/*/1/manifest.json"))) == 1


def test_a_newer_ledger_is_refused(site):
    site.install(1)
    (site.store.root / "installed.json").write_text('{"format": 2}')

    assert "Upgrade shaftwatch" in site.model("install", site.sign(2)).stderr
    assert site.store.folder(1).exists()
