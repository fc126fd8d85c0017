"""A gateway to install on: real systemd as PID 1, with a root, a cgroup and a network (loopback alone) of its own."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.programs import require, wait_until

PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Gateway:
    def __init__(self, pid):
        self._pid = pid

    def run(self, command, stdin=b""):
        words = ["nsenter", f"--target={self._pid}", "--all", "--root", "--wd", "sh", "-c", command]
        done = subprocess.run(words, input=stdin, capture_output=True, env={"PATH": PATH}, check=False)
        return subprocess.CompletedProcess(command, done.returncode, done.stdout.decode(), done.stderr.decode())

    def shell(self, command, stdin=b""):
        done = self.run(command, stdin)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}\n{self.run('journalctl -n 40').stdout}"
        return done.stdout.strip()

    def write(self, path, content):
        self.shell(f"mkdir -p $(dirname {path}) && cat > {path}", content)

    def show(self, name, unit="shaftwatch"):
        return self.shell(f"systemctl show --value --property={name} {unit}")

    def wait_for_journal(self, text, unit="shaftwatch"):
        try:
            wait_until(lambda: text in self.shell(f"journalctl --unit={unit}"))
        finally:
            assert text in self.shell(f"journalctl --unit={unit}"), self.shell("journalctl")


@contextmanager
def own_cgroup():
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    top = next(mount[1] for mount in mounts if mount[2] == "cgroup2")
    ours = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    cgroup = Path(top, ours, f"shaftwatch-test-{os.getpid()}")
    cgroup.mkdir()
    try:
        yield cgroup
    finally:
        wait_until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        for folder, _, _ in os.walk(cgroup, topdown=False):
            Path(folder).rmdir()


@contextmanager
def booted_gateway(scratch):
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("booting systemd in namespaces needs root")
    for program in ("systemctl", "nsenter", "setpriv", "socat"):
        require(program)
    namespaces = ["--mount", "--pid", "--net", "--uts", "--ipc", "--cgroup", "--propagation=private"]
    boot = [require("unshare"), *namespaces, "--kill-child", "sh", Path(__file__).with_name("boot.sh"), scratch]
    with own_cgroup() as cgroup:
        join = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', cgroup / "cgroup.procs"]
        process = subprocess.Popen([*join, *boot], stdin=subprocess.DEVNULL, env={"PATH": PATH})
        try:
            init = cgroup / "init.scope" / "cgroup.procs"  # systemd makes this, so the root has been switched by then
            wait_until(lambda: init.exists() or process.poll() is not None)
            assert process.poll() is None, "systemd did not boot"
            gateway = Gateway(int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()))
            wait_until(lambda: gateway.run("systemctl is-active systemd-journald").returncode == 0)
            yield gateway
        finally:
            process.kill()
            process.wait()
