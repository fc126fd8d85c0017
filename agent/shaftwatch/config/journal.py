"""How much the journal keeps."""

from typing import Annotated

from msgspec import Meta

from shaftwatch.config.loader import Duration, Refusal, Section


class JournalSettings(Section, frozen=True, kw_only=True):
    period: Duration = Duration(60.0)
    quota_mb: Annotated[float, Meta(ge=1, le=1e7)] = 1000.0
    flush_interval: Duration = Duration(60.0)
    before_event: Duration = Duration(120.0)
    after_event: Duration = Duration(120.0)

    def __post_init__(self) -> None:
        for key, least_s in (("period", 0.05), ("flush_interval", 0.05), ("before_event", 0), ("after_event", 0)):
            if not least_s <= (value_s := getattr(self, key)) <= 3600:
                raise Refusal(key, f"is {value_s:g} s, but must be from {least_s:g} s to 1h. Choose a value between.")
