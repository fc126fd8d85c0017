"""The agent's two clocks. The demo speeds both up."""

import time


class Clock:
    def __init__(self, speedup: float = 1.0) -> None:
        self.speedup = speedup
        self._started_s = time.monotonic()

    def now_s(self) -> float:
        """Monotonic seconds since the start, for delays and steps."""
        return (time.monotonic() - self._started_s) * self.speedup

    def wall_s(self) -> float:
        """Unix time, for labels alone: it can step by years."""
        return time.time() + (time.monotonic() - self._started_s) * (self.speedup - 1)
