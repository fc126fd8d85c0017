import pytest

from support.agents import one_channel
from support.device import modbus_device, write_config


@pytest.fixture
def registers():
    """The speed in rpm, and the vibration in steps of 0.0001 mm."""
    return [14000, 1000]


@pytest.fixture
def bus(registers):
    with modbus_device(lambda: registers) as settings:
        yield settings


@pytest.fixture
def config(tmp_path, bus):
    return write_config(tmp_path, bus, one_channel())
