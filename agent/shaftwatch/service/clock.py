"""The agent's two clocks. The demo speeds both up."""

import time
from contextlib import suppress
from pathlib import Path


class Clock:
    def __init__(self, speedup: float = 1.0) -> None:
        self.speedup = speedup
        self._started_s = time.monotonic()
        self._boot_name = ""
        with suppress(OSError):
            self._boot_name = Path("/proc/sys/kernel/random/boot_id").read_text().strip()

    def now_s(self) -> float:
        """Monotonic seconds since the start, for delays and steps."""
        return (time.monotonic() - self._started_s) * self.speedup

    def wall_s(self) -> float:
        """Unix time, for labels alone: it can step by years."""
        return self.now_s() + self.offset_s()

    def offset_s(self) -> float:
        """Wall time less monotonic time. It changes only when the wall clock steps."""
        return time.time() - (time.monotonic() - self._started_s)

    def boot(self) -> tuple[str, float]:
        """The name of this boot of the gateway, and the seconds since. They time the gap between two processes."""
        return self._boot_name, time.monotonic()
