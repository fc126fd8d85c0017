"""The options of a vibration fit."""

import functools
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

import click

from shaftwatch.cli import duration
from shaftwatch.monitor.steps import Aggregate
from shaftwatch_training.vibration.options import FitOptions, Predictor, parse_rate


def _trips(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, float]:
    try:
        trips = {name.strip().casefold(): float(value) for name, _, value in (text.rpartition("=") for text in given)}
    except ValueError:
        raise click.BadParameter("must be a number such as 0.22, or a channel and a number: compressor=0.22") from None
    if len(trips) < len(given):
        raise click.BadParameter("sets one limit twice. Name each channel's, as in compressor=0.22")
    return trips


_OPTIONS: dict[str, dict[str, Any]] = {
    "--trip": {
        "required": True,
        "multiple": True,
        "callback": _trips,
        "metavar": "[NAME=]VALUE",
        "help": "The trip limit, for every channel or for the one named.",
    },
    "--unit": {"help": "The unit of --trip and of the model, such as mm or 'mm/s rms'."},
    "--horizon horizon_s": {"type": duration, "help": "How far to forecast.  [default: 10h; less for a short history]"},
    "--step step_s": {"type": duration, "help": "The time between forecasts.  [default: the history's own period]"},
    "--aggregate": {
        "type": click.Choice(get_args(Aggregate)),
        "help": "Whether a step is one reading or a mean. Say mean for a historian's averages.",
    },
    "--predictor": {"type": click.Choice(get_args(Predictor)), "default": "auto", "show_default": True},
    "--false-alarms false_alarms_a_year": {
        "type": parse_rate,
        "metavar": "RATE",
        "help": "The false advisories that you accept on each channel.  [default: 1/year, or that of --previous]",
    },
    "--healthy": {"multiple": True, "metavar": "START..END", "help": "Learn the normal from these dates alone."},
    "--exclude": {"multiple": True, "metavar": "START..END", "help": "Leave these dates out."},
    "--previous": {
        "type": click.Path(path_type=Path),
        "metavar": "MODEL",
        "help": "Keep this model's commissioned normal, and what it was taught.",
    },
    "--seed": {"type": click.IntRange(min=0), "default": 0, "show_default": True},
}


def fit_options(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the options to a command, which receives them as `options: FitOptions`."""

    @functools.wraps(function)
    def with_options(**values: Any) -> None:
        options = FitOptions(**{field.name: values.pop(field.name) for field in fields(FitOptions)})
        function(options=options, **values)

    for names, settings in reversed(_OPTIONS.items()):
        click.option(*names.split(), **settings)(with_options)
    return with_options
