"""Merges points into as few reads as their device allows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from shaftwatch.config.buses import Bus, Point
from shaftwatch.field.decode import Decoder, place
from shaftwatch.field.failures import Failure
from shaftwatch.readings import SPEED, Reading, Signal


class Member(NamedTuple):
    signal: Signal
    start: int
    end: int
    decoder: Decoder


@dataclass(eq=False)
class Block:
    """One read. Its members are in the order of their addresses."""

    members: list[Member]
    failures: int = 0  # in a row
    lone_failures: int = 0  # those that came straight after the device had answered another read
    skip_until_s: float = 0.0

    def __post_init__(self) -> None:
        first = self.members[0]
        self.device, self.table, self.start = first.decoder.point.device, first.decoder.point.table, first.start
        self.count = max(member.end for member in self.members) - self.start

    def readings(self, data: bytes) -> dict[Signal, Reading]:
        return {
            signal: decoder.decode(data[2 * (start - self.start) : 2 * (end - self.start)])
            for signal, start, end, decoder in self.members
        }

    def failed(self, failure: Failure) -> dict[Signal, Reading]:
        return {member.signal: failure.reading(place(member.decoder.point)) for member in self.members}

    def halves(self) -> list["Block"]:
        """Two smaller reads, or none if all the members share their registers."""
        spans = sorted({(member.start, member.end) for member in self.members})
        if len(spans) == 1:
            return []
        middle = spans[len(spans) // 2]
        return [
            Block([member for member in self.members if (member.start, member.end) < middle]),
            Block([member for member in self.members if (member.start, member.end) >= middle]),
        ]


def plan_reads(bus: Bus, points: dict[Signal, Point]) -> list[Block]:
    """Reads that hold a speed come first, since vibration is judged against it."""

    def source(member: Member) -> tuple[int, str]:
        return member.decoder.point.device, member.decoder.point.table

    members = [
        Member(signal, point.register, point.register + point.width, Decoder(point))
        for signal, point in points.items()
        if point.register is not None
    ]
    members.sort(key=lambda member: (source(member), member.start, member.end))
    blocks = [block for (device, _), own in groupby(members, source) for block in _merged(own, *bus.limits(device))]
    return sorted(blocks, key=lambda block: all(member.signal[1] != SPEED for member in block.members))


def _merged(members: Iterable[Member], most: int, widest_gap: int) -> Iterator[Block]:
    run: list[Member] = []
    end = 0
    for member in members:
        if run and (member.start - end > widest_gap or member.end - run[0].start > most):
            yield Block(run)
            run, end = [], 0
        run.append(member)
        end = max(end, member.end)
    yield Block(run)
