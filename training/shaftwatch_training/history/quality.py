"""Quality columns. Historians disagree on their codes: 0 is good in OPC UA and PI, and bad in OPC DA."""

import re

import numpy as np

from shaftwatch.errors import InputError
from shaftwatch_training.history.cells import Column, Grid, Kind, Mask, distinct, kind_of
from shaftwatch_training.history.findings import listing, quoted
from shaftwatch_training.history.names import key, words

_NAME = re.compile(
    r"(.*?) ?\b((?:opc |data )?(?:quality|qual|qualität)(?: code| flag)?|status(?: code)?|(?:is )?(?:good|valid)"
    r"|(?:is )?questionable)(?: \d+)?"
)
_GOOD = re.compile(r"good.*|ok|okay|valid|gut|g")
_BAD = re.compile(
    r"bad.*|uncertain.*|questionable|doubtful|suspect|stale|frozen|invalid|schlecht|scan off|no data|.*time ?out"
    r"|(?:comm|sensor|calc|device|i/o).*(?:fail|fault|error|lost).*"
)
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def quality_subject(name: str) -> str | None:
    """For a quality column, the words that say of what ('' if none do). None for any other column."""
    found = _NAME.fullmatch(" ".join(words(name)))
    return found[1].replace(" ", "") if found else None


def bad_rows(grid: Grid, column: Column, good_codes: tuple[str, ...]) -> Mask:
    """An empty cell says nothing against its reading."""
    texts, codes = distinct(column.cells)
    found = [re.sub(r"\.0$", "", key(text)) for text in texts]
    present = set(found) - {""}
    name = words(column.name)
    if good_codes:
        good = set(map(key, good_codes))
    elif {"good", "valid", "questionable"} & set(name) and present <= _TRUTH.keys():
        good = {code for code in present if _TRUTH[code] != ("questionable" in name)}
    elif (known := _good_codes(present, "status" in name)) is not None:
        good = known
    else:
        raise InputError(
            f"{grid.place}: {quoted(column.name)} holds the codes {listing(sorted(present), 10)}, and historians "
            "differ on which are good. Give each good one with --good-quality."
        )
    return np.array([bool(code) and code not in good for code in found])[codes]


def _good_codes(codes: set[str], is_status: bool) -> set[str] | None:
    numbers = {code: int(code, 0) for code in codes if re.fullmatch(r"0|-?[1-9]\d{0,11}|0x[0-9a-f]{1,8}", code)}
    if opc_da := {code for code, number in numbers.items() if 192 <= number <= 219}:
        return opc_da | set(filter(_GOOD.fullmatch, codes))
    # OPC UA sets one of its top two bits for what is not good. PI's system states are negative.
    failed = {code for code, number in numbers.items() if number < 0 or number >= 2**30}
    failed |= set(filter(_BAD.fullmatch, codes))
    if is_status:
        return codes - failed  # the rest may be the machine's states, and Fault is no reason to drop a reading
    if "true" in codes or "false" in codes:
        return {"true"}
    if said := set(filter(_GOOD.fullmatch, codes)):
        return said
    rest = {code for code in codes - failed if kind_of(code) is not Kind.NO_READING}
    return rest if len(rest) <= 1 else None
