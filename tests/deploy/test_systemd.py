"""The offline installer and the units, under real systemd. The tests share one gateway, and run in order."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from shaftwatch_training.signing import generate_keys, load_key, sign_model
from support.gateway import booted_gateway
from support.programs import DEMO_MODEL, ROOT, require, wait_until
from support.web import write_certificate

CONFIG = """
poll_interval: 100ms
buses:
  skid: {protocol: rtu, port: /dev/ttySENSOR, timeout: 2s}
machines:
  GT-1:
    speed: {bus: skid, register: 0, unit: rpm}
    vibration:
      compressor: {bus: skid, register: 1, scale: 0.0001, unit: mm, trip: 0.22, delay: 200ms, alert: ALERT}
updates:
  trusted_keys: [signing.pub]
  url: https://127.0.0.1:8443/{machine}.swm
  ca_file: server.pem
"""
# As udev leaves a serial port: root's, and open to the serial group alone.
CABLE = "socat pty,raw,echo=0,link=/dev/ttySENSOR,group=dialout,mode=660 pty,raw,echo=0,link=/dev/ttyTURBINE"


def configure(gateway, alert):
    gateway.write("/etc/shaftwatch/config.yaml", CONFIG.replace("ALERT", str(alert)).encode())


def machine(gateway):
    done = gateway.run("shaftwatch status --json")
    return json.loads(done.stdout)["machines"]["GT-1"] if done.returncode == 0 else {}


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    folder = tmp_path_factory.mktemp("office")
    generate_keys(folder)
    write_certificate(folder / "server.pem")
    for sequence in (1, 2):
        sign_model(DEMO_MODEL, load_key(folder / "signing.key"), "GT-1", sequence, folder / f"{sequence}.swm")
    return folder


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, office):
    with booted_gateway(tmp_path_factory.mktemp("gateway")) as gateway:
        python = re.search(r"3\.\d+", gateway.shell("/usr/bin/python3 --version"))[0]
        build = [sys.executable, ROOT / "deploy/build_installer.py", "--python", python, "--out", office]
        gateway.write("/root/installer.run", Path(subprocess.check_output(build, text=True).strip()).read_bytes())
        gateway.shell("umask 077; sh /root/installer.run")
        for name in ("signing.pub", "server.pem"):
            gateway.write(f"/etc/shaftwatch/{name}", (office / name).read_bytes())
        yield gateway


@pytest.mark.parametrize("unit", ["shaftwatch.service", "shaftwatch-update.service"])
def test_the_units_score_2_or_better(unit):
    words = [require("systemd-analyze"), "security", "--offline=true", ROOT / "deploy" / unit]
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", subprocess.check_output(words, text=True))[1]) <= 2.0


def test_a_sensor_on_a_serial_port_raises_a_warning_in_journald(gateway):
    gateway.shell(f"systemd-run {CABLE}")
    wait_until(lambda: gateway.run("test -e /dev/ttyTURBINE").returncode == 0)
    gateway.shell("systemd-run /usr/local/bin/shaftwatch simulate --serial /dev/ttyTURBINE --duration 1d")
    configure(gateway, alert=0.01)

    gateway.shell("systemctl start shaftwatch")

    gateway.wait_for_journal("SHUTDOWN_WARNING")
    entry = json.loads(gateway.shell("journalctl SHAFTWATCH_CODE=SHUTDOWN_WARNING --lines=1 --output=json"))
    assert (entry["PRIORITY"], entry["SHAFTWATCH_MACHINE"]) == ("3", "GT-1")
    assert machine(gateway)["level"] == "warning"
    assert gateway.shell(f"stat -c %U /proc/{gateway.show('MainPID')}") == "shaftwatch"
    assert gateway.shell("systemctl is-enabled shaftwatch shaftwatch-update.timer").split() == ["enabled"] * 2
    assert gateway.shell("systemd-analyze verify /etc/systemd/system/shaftwatch* 2>&1") == ""
    assert (gateway.show("DevicePolicy"), gateway.show("DeviceAllow")) == ("auto", "")  # a real port is no pty


def test_a_reload_takes_new_limits_without_a_restart(gateway):
    pid = gateway.show("MainPID")
    configure(gateway, alert=0.2)

    gateway.shell("systemctl reload shaftwatch")

    wait_until(lambda: machine(gateway).get("level") == "normal")
    assert gateway.show("MainPID") == pid


def test_root_installs_a_model_that_the_service_owns_and_the_timer_unit_updates_it(gateway, office):
    gateway.write("/root/1.swm", (office / "1.swm").read_bytes())
    gateway.shell("umask 077; chmod 600 /root/1.swm; shaftwatch model install /root/1.swm")
    assert machine(gateway)["model"]["sequence"] == 1
    assert gateway.shell("find /var/lib/shaftwatch ! -user shaftwatch") == ""

    gateway.write("/srv/www/GT-1.swm", (office / "2.swm").read_bytes())
    gateway.write("/srv/server.key", (office / "server.key").read_bytes())
    serve = "openssl s_server -WWW -accept 127.0.0.1:8443 -cert /etc/shaftwatch/server.pem -key /srv/server.key"
    gateway.shell(f"systemd-run --unit=www --working-directory=/srv/www {serve}")
    wait_until(lambda: gateway.run("socat -u /dev/null tcp:127.0.0.1:8443").returncode == 0)
    gateway.shell("systemctl start shaftwatch-update")

    model = machine(gateway)["model"]
    assert (model["sequence"], model["state"]) == (2, "running")
    assert model["last_contact"] is not None


def test_the_watchdog_restarts_a_hung_agent(gateway):
    assert gateway.show("WatchdogUSec") == "30s"
    gateway.write("/etc/systemd/system/shaftwatch.service.d/quick.conf", b"[Service]\nWatchdogSec=5\nRestartSec=0\n")
    gateway.shell("systemctl daemon-reload && systemctl restart shaftwatch")
    hung = gateway.show("MainPID")

    gateway.shell(f"kill -STOP {hung}")

    gateway.wait_for_journal("Watchdog timeout")
    wait_until(lambda: gateway.show("MainPID") not in ("0", hung))
    wait_until(lambda: machine(gateway).get("model", {}).get("state") == "running")
    assert machine(gateway)["model"]["sequence"] == 2  # the hang was not the model's
    gateway.shell("rm -r /etc/systemd/system/shaftwatch.service.d")


def test_a_damaged_installer_changes_nothing(gateway):
    done = gateway.run("head -c 9000000 /root/installer.run > /root/cut.run; sh /root/cut.run")

    assert (done.returncode, "cut short" in done.stderr) == (2, True)
    assert gateway.show("ActiveState") == "active"


def test_an_upgrade_keeps_configuration_and_data_and_can_be_undone(gateway):
    def running():
        return gateway.shell(f"tr '\\0' ' ' < /proc/{gateway.show('MainPID')}/cmdline")

    config, old = gateway.shell("cat /etc/shaftwatch/config.yaml"), running()
    gateway.shell("sed '0,/^RELEASE=.*/s//RELEASE=9.9.9/' /root/installer.run > /root/newer.run; sh /root/newer.run")

    assert "/releases/9.9.9-" in running()
    assert gateway.shell("cat /etc/shaftwatch/config.yaml") == config
    assert "SHUTDOWN_WARNING" in gateway.shell("shaftwatch events")
    wait_until(lambda: machine(gateway).get("model", {}).get("sequence") == 2)

    gateway.shell("sh /opt/shaftwatch/previous/activate.sh")
    assert running() == old


def test_a_release_that_refuses_the_configuration_is_not_switched_to(gateway):
    pid, current = gateway.show("MainPID"), gateway.shell("readlink /opt/shaftwatch/current")

    done = gateway.run("echo 'retired_key: 1' >> /etc/shaftwatch/config.yaml; sh /root/newer.run")

    assert (done.returncode, "retired_key" in done.stderr) == (2, True)
    assert (gateway.show("MainPID"), gateway.shell("readlink /opt/shaftwatch/current")) == (pid, current)


def test_uninstalling_keeps_the_data_unless_told_otherwise(gateway):
    gateway.shell("cp /opt/shaftwatch/current/uninstall.sh /root; sh /opt/shaftwatch/current/uninstall.sh")
    assert gateway.shell("find /opt /usr/local/bin /etc/systemd/system -maxdepth 2 -name 'shaftwatch*'") == ""
    assert gateway.show("ActiveState") == "inactive"
    gateway.shell("test -s /etc/shaftwatch/config.yaml && test -d /var/lib/shaftwatch/models")

    gateway.shell("sh /root/uninstall.sh --purge")
    assert gateway.run("ls -d /etc/shaftwatch /var/lib/shaftwatch; getent passwd shaftwatch").stdout == ""
