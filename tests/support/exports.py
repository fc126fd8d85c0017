"""A small clean history, and ways to save it and to compare what is read back."""

import numpy as np
import pandas as pd
import pytest

from shaftwatch.errors import InputError
from shaftwatch_training.history import ReadOptions, read_history


def clean(rows=120, start="2024-01-11 22:00", period="30min", seed=0):
    """Spans the 11th to the 14th, so that its dates show whether the day is first."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "time": pd.date_range(start, periods=rows, freq=period),
            "speed": (3000 + random.normal(0, 5, rows)).round(1),
            "vibration": (0.12 + random.normal(0, 0.004, rows)).round(5),
        }
    )


def long_form(frame, **extra):
    rows = frame.melt("time", var_name="tag").assign(**extra)[["tag", "time", "value", *extra]]
    return rows.sort_values("time", kind="stable", ignore_index=True)


def seconds(times):
    return pd.DatetimeIndex(times).as_unit("us").asi8 / 1e6


def save(folder, content, name="log.csv"):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(folder, content, **options):
    return read_history([save(folder, content)], ReadOptions(**options))


def refusal(folder, content, **options):
    with pytest.raises(InputError) as raised:
        read(folder, content, **options)
    return str(raised.value)


def assert_same(history, frame):
    np.testing.assert_array_equal(history.time_s, seconds(frame.time))
    np.testing.assert_array_equal(history.speed, frame.speed)
    (vibration,) = history.vibration.values()
    np.testing.assert_array_equal(vibration, frame.vibration)


def notes(history):
    return "\n".join(history.notes)
