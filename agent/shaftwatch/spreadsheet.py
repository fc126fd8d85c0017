"""Names in exported CSV stay text: a spreadsheet runs any cell that starts like a formula."""

import re

# Apostrophes that are already there count too, so that `from_cell` undoes `as_cell` for every name.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@])")


def as_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. Not for numbers, which keep their sign."""
    return "'" + text if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    """Undo `as_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
