"""Writes the report as one HTML file, which needs no other file, script or network."""

import functools
from typing import Any

import jinja2

from shaftwatch import __version__
from shaftwatch.durations import format_duration
from shaftwatch.units import format_value
from shaftwatch_training.report import svg


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("shaftwatch_training.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"version": __version__, "svg": svg}
    templates.filters |= {
        "duration": format_duration,
        "value": format_value,
        "count": "{:,}".format,
        "percent": lambda share: f"{100 * share:.0f}\N{NO-BREAK SPACE}%",
    }
    return templates


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)
