import asyncio
import time
from contextlib import asynccontextmanager

import pytest

from shaftwatch.config.site import load_config
from shaftwatch.journal.live import Journal
from shaftwatch.readings import Quality, Reading
from support.agents import SetClock, one_channel
from support.device import write_config

UNUSED_BUS = {"protocol": "tcp", "host": "127.0.0.1"}


class Site:
    """A journal with no bus behind it: the test supplies the readings, and the time."""

    def __init__(self, folder):
        self.folder, self.state_dir, self.faults = folder, folder / "state", []
        self.clock = SetClock(time.time() // 60 * 60 - 30 * 86400)
        self.configure()

    def configure(self, machine=None, poll_interval="1s", **journal):
        self.config = write_config(
            self.folder, UNUSED_BUS, machine or one_channel(), poll_interval=poll_interval, journal=journal
        )

    @asynccontextmanager
    async def journal(self):
        def fault(code, fact):
            self.faults += [fact] if fact else []

        journal = Journal(load_config(self.config), self.clock, lambda event: journal.add_event(event), fault)
        await journal.open()
        writing = asyncio.create_task(journal.writer.run())
        try:
            yield journal
        finally:
            journal.close()
            await writing

    def poll(self, journal, values, interval_s=1.0, speed=14000.0):
        for value in values:
            self.clock.elapsed_s += interval_s
            reading = Reading.bad(Quality.NO_REPLY) if value is None else Reading(value)
            journal.add_readings(self.clock.elapsed_s, "GT-1", {"speed": Reading(speed), "compressor": reading})

    def play(self, script):
        """Runs `await script(journal)` between a start and a clean stop."""

        async def run():
            async with self.journal() as journal:
                return await script(journal)

        return asyncio.run(run())

    def record(self, values, interval_s=1.0):
        async def script(journal):
            self.poll(journal, values, interval_s)

        self.play(script)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)
