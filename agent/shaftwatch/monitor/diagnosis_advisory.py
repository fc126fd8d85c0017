"""Decides when diagnoses amount to an advisory.

Some of a healthy engine's pools fail the test for health, and an operator must not hear of those. So a change
counts only once it has outlasted a whole pool, which no single wild sample can do, and the holding time.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from shaftwatch.models.gaspath_format import Spec
from shaftwatch.monitor.diagnosis import Diagnosis, State

RAISE_AT = 1.3  # the departure that raises it; it clears at 1
LEAST_PERCENT = 1.0  # a smaller fault may be real, but is not worth anyone's time yet


class Advisory:
    """`unread` names the sensors that the site does not have."""

    def __init__(self, spec: Spec, unread: Iterable[str] = ()) -> None:
        self.standing: Diagnosis | None = None  # the latest diagnosis with the finding that is raised
        self._pool, self._hold_s, self._unread = spec.pool, spec.sampling.hold_s, set(unread)
        self._judged = False
        self._wanted: str | None = None
        self._since_s, self._samples = 0.0, 0

    def update(self, now_s: float, found: Diagnosis) -> None:
        wanted = self._change(found)
        if wanted != self._wanted:
            self._wanted, self._since_s, self._samples = wanted, now_s, 0
        self._samples += 1
        if wanted and self._samples > self._pool and now_s - self._since_s >= self._hold_s:
            self.standing, self._wanted, self._judged = None if wanted == "clear" else found, None, True
        elif self.standing and found.finding == self.standing.finding:
            self.standing = replace(found, missing=[name for name in found.missing if name in self.standing.missing])

    def show(self, found: Diagnosis) -> Diagnosis:
        """While the advisory stands, its finding is the one shown."""
        if self.standing:
            return replace(self.standing, state=found.state, missing=found.missing, advisory=True, judged=True)
        return replace(found, judged=self._judged)

    def _change(self, found: Diagnosis) -> str | None:
        """The change that this diagnosis speaks for."""
        if not self.standing and (found.departure or 0) > RAISE_AT and _size_percent(found) >= LEAST_PERCENT:
            return "raise"
        if set(found.missing) - self._unread.union(self.standing.missing if self.standing else ()):
            return None  # a lost sensor is no evidence of recovery
        if found.state is State.HEALTHY:
            return "clear"
        if not self.standing:
            return "clear"
        if found.finding == self.standing.finding:
            return None
        overlaps = {each.name for each in found.suspects} & {each.name for each in self.standing.suspects}
        return f"reword as {found.finding}" if overlaps else "replace"


def _size_percent(found: Diagnosis) -> float:
    if found.suspects:
        return abs(found.suspects[0].severity_percent)
    return max(map(abs, found.deviations_percent.values()))
