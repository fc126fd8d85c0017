"""The publishers."""

from shaftwatch.config.loader import Section


class Publish(Section, frozen=True, kw_only=True):
    pass
