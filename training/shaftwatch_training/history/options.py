"""What a user can say about history files. Each field but the last two is the option of that name."""

from dataclasses import dataclass
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]
TimeUnit = Literal["s", "ms", "min", "h", "d", "excel"]


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left unset is worked out from the files, or asked for if they leave it open."""

    time: str | None = None
    speed: str | None = None
    vibration: tuple[str, ...] = ()
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    timezone: str | None = None
    """The zone of times that name none, such as Europe/Oslo or +02:00. Unset, they are taken as UTC."""
    time_unit: TimeUnit | None = None
    """What a time column of plain numbers counts."""
    sheet: str | None = None
    encoding: str | None = None
    missing: tuple[float, ...] = ()
    """Numbers that the site writes for "no reading"."""
    good_quality: tuple[str, ...] = ()
    """The codes in a quality column that mean good."""
    hold: float | None = None
    """Seconds for which a tag's value stands until its next sample."""
    where: tuple[str, ...] = ()
    """Conditions such as machine=GT-1 that a row must meet."""
    prefer: tuple[str, ...] = ()
    """Channels to take, where the files have them and `vibration` is empty."""
    prefer_speed: str | None = None
    """The same for `speed`."""


DEFAULTS = ReadOptions()
