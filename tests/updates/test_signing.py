import json
import subprocess

import pytest
from click.testing import CliRunner

from shaftwatch.updates import signed
from shaftwatch_training.__main__ import commands
from support.programs import DEMO_MODEL, require, train
from support.releases import altered_model


def sign(folder, model=DEMO_MODEL, typed=None, **changes):
    options = {"key": folder / "keys/signing.key", "machine": "GT-1", "sequence": 7, "out": folder / "a.swm", **changes}
    words = ["sign", str(model), "--json", *(f"--{name}={value}" for name, value in options.items())]
    return CliRunner().invoke(commands, words, input=typed, catch_exceptions=False)


def test_the_private_key_is_its_owners_alone_and_never_overwritten(tmp_path):
    assert train("keygen", "--out", tmp_path).exit_code == 0
    key = (tmp_path / "signing.key").read_bytes()
    (tmp_path / "signing.pub").unlink()

    again = train("keygen", "--out", tmp_path)

    assert (again.exit_code, "never overwritten" in again.stderr) == (2, True)
    assert (tmp_path / "signing.key").read_bytes() == key
    assert (tmp_path / "signing.key").stat().st_mode & 0o777 == 0o600


def test_a_passphrase_is_typed_or_taken_from_the_environment(tmp_path, monkeypatch):
    words = ["keygen", "--out", str(tmp_path / "keys"), "--passphrase"]
    assert CliRunner().invoke(commands, words, input="sésame\nsésame\n").exit_code == 0

    wrong = sign(tmp_path, typed="barley\n")
    assert (wrong.exit_code, "passphrase" in wrong.stderr, (tmp_path / "a.swm").exists()) == (2, True, False)
    assert sign(tmp_path, typed="sésame\n").exit_code == 0
    monkeypatch.setenv("SHAFTWATCH_PASSPHRASE", "sésame")
    assert json.loads(sign(tmp_path).stdout)["sequence"] == 7


def test_openssl_verifies_the_documented_layout(site):
    content = site.sign(7).read_bytes()
    (site.folder / "signature").write_bytes(content[46:110])
    (site.folder / "rest").write_bytes(content[:46] + content[110:])
    verify = "pkeyutl -verify -pubin -inkey keys/signing.pub -rawin -in rest -sigfile signature"

    assert subprocess.run([require("openssl"), *verify.split()], cwd=site.folder, check=False).returncode == 0


def test_only_the_models_parts_are_packed_and_each_has_a_vector(site):
    model = altered_model(site.folder / "model")
    (model / "report.html").write_text("<p>")
    (model / "notes.json").write_text("{}")

    release = signed.unpack(
        site.sign(7, model).read_bytes(), signed.read_trusted_keys([site.folder / "keys/signing.pub"])
    )

    assert set(release.files) == {path.name for path in DEMO_MODEL.iterdir()} - {"report.html"}
    assert sorted(vector.kind for vector in release.vectors if vector.answers) == ["gaspath", "vibration"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"key": "keys/signing.pub"}, "not an Ed25519 private key"),
        ({"key": "nowhere"}, "No such file"),
        ({"out": "keys/signing.key"}, "not a signed model, so it stays"),
        ({"sequence": -1}, "must be from 0"),
        ({"machine": ""}, "name must have"),
    ],
)
def test_a_slip_is_named(site, monkeypatch, changes, cause):
    monkeypatch.chdir(site.folder)
    done = sign(site.folder, **changes)
    assert (done.exit_code, cause in done.stderr) == (2, True), done.stderr


def test_a_link_in_the_model_is_not_followed(site):
    model = altered_model(site.folder / "model")
    (model / "artmap-1.json").unlink()
    (model / "artmap-1.json").symlink_to(DEMO_MODEL / "artmap-1.json")

    done = sign(site.folder, model)

    assert (done.exit_code, "is a link" in done.stderr) == (2, True)
