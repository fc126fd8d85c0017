import pytest

from shaftwatch.models.model import load_model
from support.programs import DEMO_MODEL


@pytest.fixture(scope="session")
def demo():
    return load_model(DEMO_MODEL)
