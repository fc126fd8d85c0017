"""Polls through faults mixed at random, and counts the wrong values that pass as good."""

import asyncio
import gc
import os
import random
import sys
import threading
from collections import Counter
from pathlib import Path

from shaftwatch.config.buses import Bus, Point
from shaftwatch.field.poller import Poller
from support.bus import Fault, Unit, Wire

TIMEOUT_S = 0.3
DEVICES, REGISTERS = (1, 2, 4), (0, 10, 20, 21)  # two reads of each device have replies of the same shape
ROUNDS = 100  # values repeat after this many polls


def footprint():
    gc.collect()
    resident_kib = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 1024
    descriptors = len(list(Path("/proc/self/fd").iterdir()))
    return Counter(
        resident_kib=resident_kib,
        blocks=sys.getallocatedblocks(),
        threads=threading.active_count(),
        descriptors=descriptors,
    )


def random_fault(dice, wire):
    """Replies that come in order may be any amount late; others up to twice the timeout."""
    noise = dice.randbytes(dice.randint(1, 12))
    faults = [
        Fault(late_s=TIMEOUT_S * dice.uniform(0.5, 12 if wire.in_order else 2)),
        *[Fault(late_s=TIMEOUT_S * dice.uniform(1, 2))] * 3,  # just as the next request waits, which does most harm
        Fault(silent=True),
        Fault(exception=dice.choice([2, 4, 6, 11])),
        Fault(short=True),
        Fault(corrupt=True),
        Fault(before=noise),
        Fault(after=noise),
        Fault(pieces=True),
        Fault(twice=True),
        Fault(old_number=True),
        Fault(hang_up=True),
    ]
    return dice.choice(faults)


async def soak(protocol, folder, polls, seed=0, in_order=True, echo=False, fault_share=0.03):
    """Each register holds its own identity and the poll's number, so a misplaced or an old value shows."""
    dice, counts, marks = random.Random(seed), Counter(), []
    wire = Wire(protocol, {device: Unit() for device in DEVICES}, folder, echo).plug()
    wire.in_order, wire.requests = in_order, type(wire.requests)(maxlen=1)
    points = {
        ("GT-1", f"{device}/{register}"): Point(bus="skid", device=device, register=register)
        for device in DEVICES
        for register in REGISTERS
    }

    def truth(device, register):
        return (device * 100 + register) * ROUNDS + counts["readings"] // len(points) % ROUNDS

    def choose(request):
        wire.units[request.device].holding.update({at: truth(request.device, at) for at in REGISTERS})
        faulty = dice.random() < fault_share
        counts["faults"] += faulty
        return random_fault(dice, wire) if faulty else Fault()

    def deliver(readings):
        for signal, reading in readings.items():
            right = truth(points[signal].device, points[signal].register)
            counts["bad" if reading.value is None else "good" if reading.value == right else "wrong"] += 1
            counts["readings"] += 1

    wire.choose = choose
    bus = Bus(**wire.settings, timeout=TIMEOUT_S)
    poller = Poller("skid", bus, points, 1.0, deliver, lambda event: counts.update(["events"]))
    task = asyncio.create_task(poller.run())
    for goal in (polls // 5, polls):
        while poller.status().polls < goal and not task.done():
            await asyncio.sleep(dice.uniform(20, 60))
            wire.unplug()
            await asyncio.sleep(dice.uniform(0, 2))
            wire.plug()
        while not poller.status().connected and not task.done():
            await asyncio.sleep(0.1)
        marks.append(footprint())
    if task.done():
        task.result()
    task.cancel()
    wire.unplug()
    marks[1].subtract(marks[0])
    return counts, marks[1], poller.status()
