import pytest

from shaftwatch.updates import download
from support.device import modbus_device
from support.releases import NORMAL_MM, RPM, Site
from support.web import https_server


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def server(site, monkeypatch):
    monkeypatch.setattr(download, "PAUSES_S", (0.0, 0.0))
    with https_server(site.folder) as server:
        site.configure(updates=server.settings)
        server.file = server.folder / "GT-1.swm"
        yield server


class Turbine:
    vibration_mm, rpm = NORMAL_MM, RPM


@pytest.fixture
def turbine():
    turbine = Turbine()
    with modbus_device(lambda: [turbine.rpm, round(turbine.vibration_mm * 1e4)]) as turbine.bus:
        yield turbine
