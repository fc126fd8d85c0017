"""Modbus requests on one bus, one at a time. A reply counts only if it is whole and fits its request exactly."""

import asyncio
import struct
import time
from collections import Counter

from shaftwatch.config.buses import BIT_TABLES, Bus
from shaftwatch.durations import format_duration
from shaftwatch.field.failures import Damaged, Failure, NoLink, Silence, refusal
from shaftwatch.field.framing import FRAMINGS, Frame
from shaftwatch.field.link import Link

READ_FUNCTIONS = {"coil": 1, "discrete": 2, "holding": 3, "input": 4}
WRITE_COIL = 5
LONGEST_SETTLING_S = 0.5  # after opening, for the reply to a request of whoever had the port before
MOST_LATENESS = 10  # timeouts
FORGETTING = 0.9  # of a device's lateness remains after each prompt reply
SILENCES_TO_RECONNECT = 2  # a device that reboots may leave the connection open at this end


class Master:
    def __init__(self, bus: Bus) -> None:
        self.link = Link(bus)
        self.counts: Counter[str] = Counter()
        self.echoes = bus.echo  # as last heard
        self.unsettled: set[int] = set()  # devices that may yet answer an old request; whoever waits that out clears it
        self._bus, self._framing = bus, FRAMINGS[bus.protocol]
        self._turn = asyncio.Lock()
        self._number = self._silences = 0
        self._owed_since_s: dict[int, float] = {}  # when each device's oldest unanswered request was sent
        self._lateness_s: dict[int, float] = {}
        self._byte_s = 0.0 if bus.host else (1 + bus.data_bits + (bus.parity != "none") + bus.stop_bits) / bus.baud
        self._pause_s = max(bus.pause, 0.0 if bus.host else max(3.5 * self._byte_s, 0.00175))

    @property
    def numbered(self) -> bool:
        """Whether a reply names its request, so that a late one can do no harm."""
        return self._framing.numbered

    def slowest_s(self, device: int) -> float:
        """How long the device may take to reply: the timeout, or more if it has lately been seen to."""
        timeout_s = self._bus.timeout
        return min(max(self._lateness_s.get(device, 0.0), timeout_s), MOST_LATENESS * timeout_s)

    async def read(self, device: int, table: str, start: int, count: int) -> bytes:
        """Two bytes for each register, or for each bit. Raises Failure."""
        size = (count + 7) // 8 if table in BIT_TABLES else 2 * count
        request = struct.pack(">BBHH", device, READ_FUNCTIONS[table], start, count)
        data = (await self._ask(request, bytes([size]), 3 + size))[3:]
        if table in BIT_TABLES:
            return b"".join((data[bit // 8] >> bit % 8 & 1).to_bytes(2) for bit in range(count))
        return data

    async def write_coil(self, device: int, coil: int, on: bool) -> None:
        """An acknowledgement is a copy of the request, as an echo is. Only a read proves a write."""
        request = struct.pack(">BBHH", device, WRITE_COIL, coil, 0xFF00 if on else 0)
        await self._ask(request, request[2:], len(request))

    async def _ask(self, request: bytes, lead: bytes, size: int) -> bytes:
        """The body of the reply, which has `size` bytes, and `lead` after the function."""
        async with self._turn:
            self.counts["requests"] += 1
            try:
                await self._clear_line()
                reply = await self._exchange(request, lead, size)
                if reply[1] & 0x80:
                    raise refusal(reply[2])
            except Failure as error:
                self.counts.update(["errors", error.counter])
                raise
            return reply

    async def _clear_line(self) -> None:
        """Open the link, wait for silence, and discard whatever came unasked."""
        link = self.link
        if not link.is_open:
            await link.open()
            if not self.numbered:
                await asyncio.sleep(min(self._bus.timeout, LONGEST_SETTLING_S))
        give_up_s = time.monotonic() + self._bus.timeout + self._pause_s
        while (quiet_s := min(link.heard_s + self._pause_s, give_up_s)) > time.monotonic():
            await asyncio.sleep(quiet_s - time.monotonic())
        if link.received:
            for frame in self._framing.replies(bytes(link.received)):
                self._note_late(frame)
            link.received.clear()

    async def _exchange(self, request: bytes, lead: bytes, size: int) -> bytes:
        link = self.link
        self._number = self._number % 0xFFFF + 1 if self.numbered else 0
        sent = self._framing.build(Frame(self._number, request))
        wire_s = self._byte_s * len(sent) * (1 + size / len(request))
        deadline_s = time.monotonic() + self._bus.timeout + wire_s
        link.send(sent)
        self._owed_since_s.setdefault(request[0], time.monotonic())
        owed = True
        try:
            while True:
                await link.wait(deadline_s)
                heard = self._without_echo(sent, request[1])
                frames = list(self._framing.replies(heard))
                own = [frame.body for frame in frames if self._answers(frame, request)]
                fitting = [body for body in own if _fits(body, lead, size)]
                if fitting or (own and self.numbered) or not link.is_open or time.monotonic() >= deadline_s:
                    break
            self._note_strays(frames, own[:1])
            owed = not own and self._framing.opening(request) not in heard
            if len(own) == len(fitting) == 1:
                self._note_prompt(request[0])
                return fitting[0]
            raise self._diagnosis(request[0], heard, frames, own, size)
        finally:
            link.received.clear()
            if owed and not self.numbered:
                self.unsettled.add(request[0])

    def _answers(self, frame: Frame, request: bytes) -> bool:
        same_device = frame.body[0] == request[0] or (self.numbered and request[0] in (0, 255))
        return frame.number == self._number and same_device and frame.body[1] & 0x7F == request[1]

    def _without_echo(self, sent: bytes, function: int) -> bytes:
        """A read shows whether the adapter echoes. For a write, that has to be known."""
        heard = bytes(self.link.received)
        if function == WRITE_COIL and not self.echoes:
            return heard
        _, echo, rest = heard.partition(sent)
        if echo:
            self.echoes = True
            return rest
        if sent.startswith(heard):
            return b""  # perhaps the start of an echo
        if function != WRITE_COIL:
            self.echoes = False
        return heard

    def _note_strays(self, frames: list[Frame], expected: list[bytes]) -> None:
        if len(frames) > len(expected):
            for frame in frames:
                if frame.body in expected:
                    expected = []
                else:
                    self._note_late(frame)

    def _note_prompt(self, device: int) -> None:
        self._silences = 0
        if device not in self.unsettled:
            self._owed_since_s.pop(device, None)
            if device in self._lateness_s:
                self._lateness_s[device] *= FORGETTING

    def _note_late(self, frame: Frame) -> None:
        device, heard_s = frame.body[0], self.link.heard_s
        self.counts["late"] += 1
        self._lateness_s[device] = max(self.slowest_s(device), heard_s - self._owed_since_s.get(device, heard_s))
        if not self.numbered:
            self.unsettled.add(device)

    def _diagnosis(self, device: int, heard: bytes, frames: list[Frame], own: list[bytes], size: int) -> Failure:
        if len(own) > 1:
            return Damaged("two replies came to one request. Look for two devices with one number, or raise timeout")
        if own:
            return Damaged(f"the reply does not fit the request ({len(own[0]) - 3} data bytes for {size - 3})")
        if not self.link.is_open:
            return NoLink(self.link.problem)
        if heard and not frames:
            shown = heard[:12].hex(" ") + " ..." * (len(heard) > 12)
            settings = "the protocol" if self._bus.host else "baud, parity, wiring and termination"
            return Damaged(f"the reply is damaged ({shown}). Check {settings}")
        self._silences = 0 if frames else self._silences + 1
        if self._bus.host and self._silences >= SILENCES_TO_RECONNECT:
            self._silences = 0
            self.link.close()
        return Silence(f"no reply in {format_duration(self._bus.timeout)}. {self._advice(device)}")

    def _advice(self, device: int) -> str:
        if self.slowest_s(device) > self._bus.timeout:
            return "An earlier reply came late, so try a longer timeout"
        if self._bus.host:
            return "Check the device's number and the protocol"
        echo = "Only the adapter's echo came back. " if self.echoes and self.link.received else ""
        return f"{echo}Check power, wiring (try A and B swapped), the device's number, baud and parity"


def _fits(body: bytes, lead: bytes, size: int) -> bool:
    return len(body) == 3 if body[1] & 0x80 else len(body) == size and body.startswith(lead, 2)
