"""Modbus frames. pymodbus builds them and gives the checksums; finding them among stray bytes is done here."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

from pymodbus.framer.base import FramerAscii, FramerBase, FramerRTU, FramerSocket


class Frame(NamedTuple):
    number: int  # the transaction's, on Modbus TCP; otherwise 0
    body: bytes  # the device, the function and its data


class Framing(ABC):
    numbered = False
    _framer: FramerBase

    def build(self, frame: Frame) -> bytes:
        return self._framer.intern_encode(frame.body, frame.number)

    def opening(self, body: bytes) -> bytes:
        """How the device and the function of this request look in its reply."""
        return body[:2]

    @abstractmethod
    def replies(self, data: bytes) -> Iterator[Frame]:
        """Each whole, sound frame in the data."""


class Rtu(Framing):
    _framer = FramerRTU(False, None)
    _FUNCTION = re.compile(rb"[\x01-\x05\x81-\x85]")

    def replies(self, data: bytes) -> Iterator[Frame]:
        start = 0
        while found := self._FUNCTION.search(data, start + 1, len(data) - 3):
            start = found.start() - 1
            function = data[start + 1]
            end = start + (3 if function & 0x80 else 6 if function == 5 else 3 + data[start + 2])
            if end + 2 <= len(data) and FramerRTU.check_CRC(data[start:end], int.from_bytes(data[end : end + 2])):
                yield Frame(0, data[start:end])
                start = end + 2
            else:
                start += 1


class Ascii(Framing):
    _framer = FramerAscii(False, None)
    _FRAME = re.compile(rb":((?:[0-9A-Fa-f]{2}){4,255})\r\n")

    def opening(self, body: bytes) -> bytes:
        return b":" + body[:2].hex().upper().encode()

    def replies(self, data: bytes) -> Iterator[Frame]:
        for digits in self._FRAME.findall(data):
            message = bytes.fromhex(digits.decode())
            if FramerAscii.check_LRC(message[:-1], message[-1]):
                yield Frame(0, message[:-1])


class Tcp(Framing):
    numbered = True
    _framer = FramerSocket(False, None)
    _HEADER = re.compile(rb"(?=(..)\0\0\0([\x03-\xfe]).[\x01-\x05\x81-\x85])", re.DOTALL)

    def replies(self, data: bytes) -> Iterator[Frame]:
        start = 0
        while found := self._HEADER.search(data, start):
            start, end = found.start() + 1, found.start() + 6 + found[2][0]
            if end <= len(data):
                yield Frame(int.from_bytes(found[1]), data[found.start() + 6 : end])
                start = end


FRAMINGS: dict[str, Framing] = {"rtu": Rtu(), "rtu-over-tcp": Rtu(), "ascii": Ascii(), "tcp": Tcp()}
