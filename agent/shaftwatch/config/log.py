"""The optional plain log file."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from shaftwatch.config.loader import Section


class LogSettings(Section, frozen=True, kw_only=True):
    file: Path | None = None
    max_mb: Annotated[float, Meta(ge=0.001, le=1e5)] = 10.0
    keep: Annotated[int, Meta(ge=1, le=100)] = 3
