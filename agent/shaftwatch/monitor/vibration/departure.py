"""Has the channel changed from its normal? This is the advisory's evidence."""

from shaftwatch.models.vibration import Thresholds
from shaftwatch.monitor.vibration.trend import Despiker

CALM_JUDGEMENTS = 20  # in succession, before a change counts as over
KEPT_SHARE = 0.65  # however far the machine has run in, this much of a threshold stays above the commissioned normal


class Windows:
    """The excess over ever longer spans. A large change shows first in a short one, and a small one in a long one."""

    def __init__(self) -> None:
        self._despiker = Despiker()
        self.short = self.medium = self.long = self.longest = 0.0

    def add(self, excess: float) -> tuple[float, float, float]:
        despiked = self._despiker.add(excess)
        self.short = despiked if len(self._despiker.values) == 3 else 0.0
        self.medium += 0.3 * (self.short - self.medium)
        self.long += 0.07 * (self.short - self.long)
        self.longest += 0.02 * (self.short - self.longest)
        return self.short, self.medium, self.long


class Latch:
    """Comes on at once, and goes off after enough calm judgements in succession."""

    def __init__(self, calm_needed: int) -> None:
        self.on = False
        self._calm_needed, self._calm = calm_needed, 0

    def update(self, *, raised: bool, calm: bool) -> bool:
        self._calm = self._calm + 1 if calm and not raised else 0
        self.on = raised or (self.on and self._calm < self._calm_needed)
        return self.on


class Departure:
    def __init__(self, thresholds: Thresholds) -> None:
        self._thresholds = thresholds
        self.windows = Windows()
        self._run_in = 0.0  # how far the normal has followed vibration down; it never follows it up
        self._latch = Latch(CALM_JUDGEMENTS)
        self.evidence = ""  # what raised it

    @property
    def changed(self) -> bool:
        return self._latch.on

    @property
    def at_rest(self) -> bool:
        """No sign of a rise at all. A change dates from the last time that this was so."""
        return self.windows.medium < self._thresholds.windows[2] / 2 and not self.changed

    def step(self, excess: float) -> None:
        short, medium, long = self.windows.add(excess)
        self._run_in = min(self._run_in, self.windows.longest + self._thresholds.wander)
        least = self._thresholds.least
        limits = [max(self._run_in + limit, KEPT_SHARE * limit, least) for limit in self._thresholds.windows]
        raised = short > limits[0] or medium > limits[1] or long > limits[2]
        if raised and not self.changed:
            self.evidence = "a jump" if short > limits[0] else "a rise" if medium > limits[1] else "a slow rise"
        self._latch.update(raised=raised, calm=long < limits[2] / 2 and medium < limits[2])
