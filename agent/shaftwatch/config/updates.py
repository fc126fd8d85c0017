"""Signed model updates."""

from shaftwatch.config.loader import Section


class Updates(Section, frozen=True, kw_only=True):
    pass
