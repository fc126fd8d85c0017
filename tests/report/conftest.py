import pytest

import shaftwatch_training as st
from support.histories import simulated


@pytest.fixture(scope="session")
def healthy_history():
    return simulated(days=75, seed=1)


@pytest.fixture(scope="session")
def healthy_model(healthy_history):
    return st.fit(healthy_history, trip=0.22, unit="mm", name="GT-1", predictor="elman")
