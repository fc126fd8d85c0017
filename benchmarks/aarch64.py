"""Installs the aarch64 installer on an emulated ARM Debian, and compares its monitor with this machine's.

Needs root on an x86-64 Debian with qemu-user-static, and Linux 6.7 or newer, where a user namespace has a binfmt_misc
of its own. Everything happens in a scratch folder and in namespaces. This is emulation: it shows answers, never speed.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DEMO_MODEL = ROOT / "exported_models" / "demo"
PACKAGES = ["python3", "libstdc++6", "dash", "coreutils", "tar", "libc-bin", "util-linux", "passwd", "systemd"]
CPUINFO = """processor\t: 0
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3
"""
ENTER = """
mount -t binfmt_misc binfmt_misc "$0/mnt"
cat /usr/lib/binfmt.d/qemu-aarch64.conf > "$0/mnt/register"
for folder in dev proc sys; do mount --rbind /$folder "$0/$folder"; done
mount --bind "$0/cpuinfo" "$0/proc/cpuinfo"
exec chroot "$0" /bin/sh -ec "$1"
"""
CONFIG = """
poll_interval: 200ms
buses: {turbine: {protocol: tcp, host: 127.0.0.1, port: PORT, timeout: 3s}}
machines:
  GT-1:
    speed: {bus: turbine, register: 0, unit: rpm}
    vibration: {compressor: {bus: turbine, register: 1, scale: 0.0001, unit: mm, trip: 0.22}}
updates: {trusted_keys: [/job/signing.pub]}
"""
LIVE = """
shaftwatch model install /job/GT-1.swm >&2
runuser -u shaftwatch -- shaftwatch run 2> /job/agent.log &
for second in $(seq 120); do
    case $(cat /job/agent.log) in *MODEL_LOADED*) break ;; esac
    sleep 1
done
sleep 2
shaftwatch status --json || cat /job/agent.log >&2
kill $!
wait
"""


def monitor(folder: Path) -> None:
    """Runs on both sides: prints each reading's level and trip probability."""
    from shaftwatch.config.site import load_config
    from shaftwatch.models.model import load_model
    from shaftwatch.monitor.machine import MachineMonitor
    from shaftwatch.monitor.pairing import make_judges
    from shaftwatch.readings import SPEED, Reading

    machine, model = load_config(folder / "config.yaml").machines["GT-1"], load_model(folder / "model")
    answers = []
    for run in json.loads((folder / "runs.json").read_text()):
        watched = MachineMonitor("GT-1", machine)
        watched.attach(make_judges(model, machine))
        for time_s, speed, value in run:
            watched.update(time_s, {SPEED: Reading(speed), "compressor": Reading(value)})
            forecast = watched.channels["compressor"].assessment.forecast
            answers.append((watched.level, forecast.trip_probability if forecast else 0.0))
    print(json.dumps(answers))


def run(*words: object) -> str:
    return subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def unpack_debian(apt: Path, root: Path) -> str:
    """From this machine's own apt sources, with a state folder of its own. Returns Python's version."""
    (apt / "lists/partial").mkdir(parents=True)
    (apt / "archives/partial").mkdir(parents=True)
    (apt / "status").touch()
    (apt / "apt.conf").write_text(
        f'Dir::State "{apt}"; Dir::State::status "{apt}/status"; Dir::Cache "{apt}"; APT::Sandbox::User "root";\n'
        'APT::Architecture "arm64"; #clear APT::Architectures;\nAPT::Architectures { "arm64"; };\n'
        "#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n"
    )
    subprocess.run(["apt-get", "-qq", "-c", apt / "apt.conf", "update"], check=False)  # other sources may lack arm64
    run("apt-get", "-qq", "-c", apt / "apt.conf", "install", "--download-only", "--no-install-recommends", *PACKAGES)
    for package in (apt / "archives").glob("*.deb"):
        run("dpkg-deb", "--extract", package, root)
    for folder in ("dev", "proc", "sys", "mnt", "tmp", "job"):
        (root / folder).mkdir(exist_ok=True)
    (root / "cpuinfo").write_text(CPUINFO)  # onnxruntime crashes on an x86 one
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\ndialout:x:20:\n")
    for name in ("bin", "sbin", "lib"):
        if not (root / name).exists():
            (root / name).symlink_to(f"usr/{name}")
    return (root / "usr/bin/python3").readlink().name.removeprefix("python")


def emulate(root: Path, script: str) -> str:
    wait_for_users = 'echo; read mapped; exec unshare --mount sh -ec "$@"'
    words = ["unshare", "--user", "sh", "-c", wait_for_users, "sh", ENTER, root, script]
    path = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=path) as process:
        process.stdout.readline()
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{process.pid}/{name}").write_text("0 0 65536")
        printed, _ = process.communicate("\n")
    if process.returncode:
        sys.exit(f"Failed under emulation: {script}")
    return printed


def prepare(job: Path, port: int, days: int) -> None:
    from shaftwatch.simulator.scenarios import SCENARIOS
    from shaftwatch.simulator.turbine import DAY_S, simulate
    from shaftwatch_training.signing import generate_keys, load_key, sign_model

    runs = [simulate(scenario, days * DAY_S, 1800.0, seed=3) for scenario in SCENARIOS]
    columns = [(one.time_s.tolist(), one.speed_rpm.tolist(), one.vibration_mm.tolist()) for one in runs]
    rows = [list(zip(*three, strict=True)) for three in columns]
    (job / "runs.json").write_text(json.dumps(rows))
    (job / "config.yaml").write_text(CONFIG.replace("PORT", str(port)))
    shutil.copytree(DEMO_MODEL, job / "model")
    shutil.copy(__file__, job)
    generate_keys(job)
    sign_model(DEMO_MODEL, load_key(job / "signing.key"), "GT-1", 1, job / "GT-1.swm")


def compare(root: Path, python: str, days: int) -> bool:
    sys.path.append(str(ROOT / "tests"))
    from support.device import modbus_device

    job = root / "job"
    installer = run(
        sys.executable, ROOT / "deploy/build_installer.py", "--arch=aarch64", "--python", python, "--out", job
    )
    with modbus_device(lambda: [14000, 1000]) as bus:
        prepare(job, bus["port"], days)
        emulate(root, f"sh /job/{Path(installer).name} >&2; cat /job/config.yaml > /etc/shaftwatch/config.yaml")
        live = json.loads(emulate(root, LIVE))["machines"]["GT-1"]
    here = json.loads(run(sys.executable, __file__, "--monitor", job))
    there = json.loads(emulate(root, "/opt/shaftwatch/current/bin/python /job/aarch64.py --monitor /job"))
    pairs = list(zip(here, there, strict=True))
    differing = sum(ours[0] != theirs[0] for ours, theirs in pairs)
    print(f"emulated machine          {emulate(root, 'uname -m').strip()}, Python {python}")
    print(f"live agent                model {live['model']['sequence']} {live['model']['state']}, {live['level']}")
    print(f"levels on x86-64          {dict(Counter(level for level, _ in here))}")
    print(f"levels that differ        {differing} of {len(pairs):,} (target 0)")
    print(f"trip probability differs  by at most {max(abs(ours[1] - theirs[1]) for ours, theirs in pairs):.1e}")
    return differing == 0 and live["model"]["state"] == "running"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30, help="of each simulated scenario; default: 30")
    parser.add_argument("--monitor", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.monitor:
        monitor(options.monitor)
        return
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        python = unpack_debian(Path(scratch, "apt"), root)
        sys.exit(0 if compare(root, python, options.days) else 1)


if __name__ == "__main__":
    main()
