"""Reads a Modbus bus's points, and keeps a failing device from harming the others' readings or its own."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

from shaftwatch.config.buses import Bus, Point
from shaftwatch.field.failures import Damaged, Failure, NoLink, OutOfReach, Refused, Silence, Unrouted
from shaftwatch.field.master import Master
from shaftwatch.field.plan import Block, plan_reads
from shaftwatch.readings import Reading, Signal

SETTLING = 1.1  # timeouts, on top of the slowest reply: an older reply may have passed for the trial's own
LONGEST_REST, LONGEST_REST_ALONE = 19, 2  # in timeouts: dead devices take a twentieth of a bus that others need
LONGEST_REST_S = 30.0
UNANSWERED = (Silence, Damaged, Unrouted)
FAILURES_TO_REST = 2  # in a row; one is enough if its reply may yet come and be mistaken for another
FAILURES_TO_SKIP = 5  # of one read, while the device answers others
SKIP_S = 30.0
REPLAN_S = 600.0  # reads that had to be split are then merged again


@dataclass
class Device:
    """After a failure it rests, must answer a trial whose reply is discarded, settles, and is read again."""

    failure: Failure | None = None  # why it is not being read
    failures: int = 0  # in a row
    needs_trial: bool = False
    rest_until_s: float = 0.0
    failed_trials: int = 0
    resume_with: Block | None = None  # the trial's read, which a late reply to the trial would fit


class RegisterReader:
    def __init__(self, bus: Bus, points: dict[Signal, Point]) -> None:
        self.master = Master(bus)
        self.link = self.master.link
        self._bus, self._points = bus, points
        self._blocks = plan_reads(bus, points)
        self._devices = {block.device: Device() for block in self._blocks}
        self._replan_s: float | None = None

    def silent_devices(self) -> tuple[int, ...]:
        return tuple(number for number, device in self._devices.items() if device.needs_trial)

    async def poll(self) -> AsyncIterator[dict[Signal, Reading]]:
        """Every point's reading, a reply at a time."""
        if self._replan_s and time.monotonic() > self._replan_s and not self._any_resting():
            self._blocks, self._replan_s = plan_reads(self._bus, self._points), None
        index = 0
        while index < len(self._blocks):
            block = self._blocks[index]
            try:
                readings = (
                    block.failed(why) if (why := self._excuse(block)) else block.readings(await self._read(block))
                )
            except Failure as failure:
                if isinstance(failure, OutOfReach) and (halves := block.halves()):
                    self._blocks[index : index + 1] = halves
                    self._replan_s = time.monotonic() + REPLAN_S
                    continue
                readings = block.failed(failure)
            index += 1
            yield readings

    async def idle(self, until_s: float) -> None:
        """Use the time between two polls to try the devices that have rested, until one of them fails."""
        while waiting := [(each.rest_until_s, number) for number, each in self._devices.items() if each.needs_trial]:
            rested_s, number = min(waiting)
            if rested_s > max(time.monotonic(), until_s - self._bus.timeout):
                return
            await asyncio.sleep(rested_s - time.monotonic())
            if not await self._trial(number):
                return

    def _any_resting(self) -> bool:
        return any(device.failure for device in self._devices.values())

    def _excuse(self, block: Block) -> Failure | None:
        """Why the block is not asked for in this poll."""
        device, now_s = self._devices[block.device], time.monotonic()
        if device.failure:
            if device.needs_trial or now_s < device.rest_until_s or device.resume_with is not block:
                return device.failure
            device.failure = None
        elif now_s < block.skip_until_s:
            return Silence("the device answers other reads, but not this one. Check the register and the table")
        return None

    async def _read(self, block: Block) -> bytes:
        try:
            data = await self.master.read(block.device, block.table, block.start, block.count)
            if block.device in self.master.unsettled:
                raise Silence("a reply came after its timeout, so the next is not trusted. Try a longer timeout")
        except Failure as failure:
            self._note(block, failure)
            raise
        self._answered(block)
        return data

    def _answered(self, block: Block) -> None:
        self._devices[block.device].failures = block.failures = block.lone_failures = 0
        block.skip_until_s = 0.0

    def _note(self, block: Block, failure: Failure) -> None:
        device, now_s = self._devices[block.device], time.monotonic()
        if isinstance(failure, UNANSWERED):
            block.failures += 1
            block.lone_failures += device.failures == 0
            device.failures += 1
            if block.lone_failures >= FAILURES_TO_SKIP:
                block.skip_until_s = now_s + SKIP_S
        elif isinstance(failure, Refused):
            self._answered(block)
        if block.device in self.master.unsettled or device.failures >= FAILURES_TO_REST:
            device.failure, device.needs_trial = failure, True
            device.rest_until_s, device.failed_trials = now_s + self._bus.timeout, 0

    async def _trial(self, number: int) -> bool:
        device = self._devices[number]
        block = min((block for block in self._blocks if block.device == number), key=lambda block: block.failures // 2)
        try:
            await self.master.read(number, block.table, block.start, block.count)
        except UNANSWERED as failure:
            block.failures += 1
            self._rest_longer(device, failure)
            return False
        except NoLink as failure:
            device.failure = failure
            return False
        except Refused:
            pass  # an answer, all the same
        self.master.unsettled.discard(number)
        self._answered(block)
        device.needs_trial, device.resume_with = False, block
        settling_s = 0.0 if self.master.numbered else self.master.slowest_s(number) + SETTLING * self._bus.timeout
        device.rest_until_s = time.monotonic() + settling_s
        return True

    def _rest_longer(self, device: Device, failure: Failure) -> None:
        device.failure, device.failed_trials = failure, min(device.failed_trials + 1, 16)
        silent = len(self.silent_devices())
        longest = LONGEST_REST * silent if silent < len(self._devices) else LONGEST_REST_ALONE
        rest_s = min(3**device.failed_trials, longest) * self._bus.timeout
        device.rest_until_s = time.monotonic() + max(min(rest_s, LONGEST_REST_S), self._bus.timeout)
