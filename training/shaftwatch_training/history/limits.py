"""The most that one command reads. Each is far above a machine's whole life at the usual periods."""

from shaftwatch.errors import InputError

MAX_FILES = 20_000
MAX_BYTES = 4 * 2**30  # of all files together, unpacked
MAX_WORKBOOK_BYTES = 2**30  # unpacked; a workbook is held in memory as Python objects
MAX_COLUMNS = 16_384
MAX_ROWS = 100_000_000
MAX_CELLS = 500_000_000


def refuse_above(limit: int, count: float, what: str, place: str) -> None:
    if count > limit:
        raise InputError(
            f"{place}: {count:,.0f} {what}, but the limit is {limit:,}. "
            "Export fewer tags, a shorter time or a longer period."
        )
