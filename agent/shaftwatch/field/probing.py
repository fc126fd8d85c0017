"""Finds devices, and shows registers in every decoding."""

import math
import struct
from collections.abc import AsyncIterator, Iterable
from typing import Any, get_args

from shaftwatch.config.buses import BIT_TABLES, FORMATS, Order
from shaftwatch.field.access import Access
from shaftwatch.field.decode import reorder, unpack
from shaftwatch.field.failures import Damaged, Refused, Silence, Unrouted

WIDEST = 4  # registers in a value


async def scan(access: Access, devices: Iterable[int], table: str, register: int) -> AsyncIterator[tuple[int, str]]:
    """Each device, with what it said or nothing. A refusal shows a device as well as a value does."""
    for device in devices:
        try:
            answer = f"register {register} holds {int.from_bytes(await access.read(device, table, register, 1))}"
        except (Silence, Unrouted):
            answer = ""
        except (Refused, Damaged) as failure:
            answer = str(failure)
        yield device, answer


async def survey(access: Access, device: int, table: str, register: int, count: int) -> list[dict[str, Any]]:
    """From the register before the first. Each is read alone, since a missing one would spoil a merged read."""
    shown = range(max(register - 1, 0), min(register + count, 65536))
    words: dict[int, bytes] = {}
    problems: dict[int, str] = {}
    for address in sorted(range(shown.start, min(shown.stop + WIDEST - 1, 65536)), key=lambda at: at != register):
        try:
            words[address] = await access.read(device, table, address, 1)
        except (Refused, Silence) as failure:
            if isinstance(failure, Silence | Unrouted) and not words and not problems:
                raise
            problems[address] = str(failure)
    if problems.keys() >= set(shown):
        words = await _in_pairs(access, device, table, register, shown.stop)
    return [
        {"register": address, "hex": words[address].hex().upper(), "values": _decodings(words, address, table)}
        if address in words
        else {"register": address, "problem": problems[address]}
        for address in shown
    ]


async def _in_pairs(access: Access, device: int, table: str, start: int, stop: int) -> dict[int, bytes]:
    """Some devices refuse to give half of a 32-bit value."""
    words = {}
    for address in range(start, min(stop, 65535), 2):
        try:
            data = await access.read(device, table, address, 2)
        except Refused:
            continue
        words[address], words[address + 1] = data[:2], data[2:]
    return words


def _decodings(words: dict[int, bytes], address: int, table: str) -> dict[str, dict[str, float | None]]:
    if table in BIT_TABLES:
        return {"bit": {"ABCD": words[address][1]}}
    values = {}
    for kind, layout in FORMATS.items():
        addresses = range(address, address + struct.calcsize(layout) // 2)
        if all(each in words for each in addresses):
            data = b"".join(words[each] for each in addresses)
            orders = get_args(Order) if len(addresses) > 1 else ("ABCD", "BADC")
            numbers = {order: unpack(reorder(data, order), kind) for order in orders}
            values[kind] = {order: number if math.isfinite(number) else None for order, number in numbers.items()}
    return values
