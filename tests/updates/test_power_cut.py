import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from shaftwatch.updates import install
from support.releases import altered_model

DISK_CALLS = {"open", "write", "fsync", "replace", "mkdir", "unlink", "rmdir"}


def on_store(frame):
    """Whether the update's own code makes this call, rather than the journal or an import."""
    while frame.f_globals["__name__"].partition(".")[0] in ("pathlib", "shutil"):
        frame = frame.f_back
    reads = frame.f_code.co_name in ("_read", "_read_public_key")
    return frame.f_globals["__name__"].startswith(("shaftwatch.updates", "shaftwatch.disk")) and not reads


def killed_at(step, run):
    """Runs in a child that is killed just before its nth call to the disk. False if it finished first."""
    if (child := os.fork()) == 0:
        calls = itertools.count()

        def watch(frame, event, function):
            if event == "c_call" and function.__name__ in DISK_CALLS and on_store(frame) and next(calls) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.setprofile(watch)
        try:
            run()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".html"}


@pytest.mark.parametrize(("action", "after"), [("update", 4), ("rollback", 2)])
def test_a_kill_at_every_step_leaves_the_old_model_or_the_new_one_whole(site, server, monkeypatch, action, after):
    monkeypatch.setattr(install, "run_in_child", lambda work: "passed.")  # it writes nothing, and has a test of its own
    monkeypatch.setattr(install, "record", lambda state_dir, event: None)  # as has the journal
    models = {n: altered_model(site.folder / f"model-{n}", step_s=1800 + n) for n in (1, 2, 3, 4)}
    for sequence in (1, 2, 3):  # so that the update also removes the oldest
        site.install(sequence, models[sequence])
    site.sign(4, models[4], out=server.file)
    state, before = site.folder / "state", shutil.copytree(site.folder / "state", site.folder / "before")
    left = []

    while killed_at(len(left), lambda: site.model(action)):
        ledger = site.store.ledger()
        left.append(ledger.active.sequence)
        assert all(
            contents(site.store.folder(kept.sequence)) == contents(models[kept.sequence]) for kept in ledger.kept
        )
        assert list(ledger.failed) == ([3] if left[-1] == 2 else [])
        if action == "update":
            assert (site.model("update").exit_code, site.store.ledger().active.sequence) == (0, 4)
        shutil.rmtree(state)
        shutil.copytree(before, state)

    assert [sequence for sequence, _ in itertools.groupby(left)] == [3, after]


def test_a_model_is_on_the_disk_before_the_ledger_names_it(site, monkeypatch):
    path, synced, sync = site.sign(1), [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (synced.append(Path(f"/proc/self/fd/{file}").readlink()), sync(file)))

    site.model("install", path)

    root, folder = site.store.root, site.store.folder(1)
    switch = synced.index(root / ".installed.json.new")
    assert set(synced[:switch]) >= {*folder.iterdir(), folder, root, root.parent, site.folder / "state"}
    assert synced[switch + 1] == root
