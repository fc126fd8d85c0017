"""Annunciation outputs."""

from shaftwatch.config.loader import Section


class Outputs(Section, frozen=True, kw_only=True):
    pass
