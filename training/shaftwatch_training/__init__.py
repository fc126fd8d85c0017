"""The office's package: learns from a machine's history and exports models for the gateway.

    import shaftwatch_training as st

    model = st.fit(frame, trip=0.22)
    rows = st.replay(model, later_frame).rows

docs/python.md describes these names. They are imported on first use, so that `--help` does not wait for pandas.
"""

import importlib
from typing import TYPE_CHECKING, Any

from shaftwatch.errors import InputError, ShaftwatchError  # importing shaftwatch turns onnxruntime's telemetry off

if TYPE_CHECKING:
    from shaftwatch_training.api import Model, Page, Replay, diagnose, fit, fit_gas_path, load, replay, sign, teach

__all__ = [
    "InputError",
    "Model",
    "Page",
    "Replay",
    "ShaftwatchError",
    "diagnose",
    "fit",
    "fit_gas_path",
    "load",
    "replay",
    "sign",
    "teach",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.api"), name)


def __dir__() -> list[str]:
    return __all__
