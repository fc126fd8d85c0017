"""The chance of a trip, and when that becomes the shutdown warning.

A fault may level off or run away, so the further rise over a horizon has a heavy-tailed (log-logistic)
distribution. Its median, the pace, grows with the recent rise, the distance from normal and the roughness.
"""

from typing import NamedTuple

from shaftwatch.monitor.vibration.departure import Latch

# Chosen on public run-to-failure records and simulated faults. Noise is `Trend.jitter`.
PER_RISE, PER_EXCESS, PER_NOISE = 1.2, 0.04, 0.6
NOISE_ALLOWANCE = 1.5  # this much noise is no rise, and must be cleared too for the limit to stay passed
TAIL = 2.0
ARTMAP_LIFT = 0.15  # a unanimous "faulty" makes the pace this much greater
# A missed warning costs a trip, so a modest chance is enough once the channel has surely changed.
SURE_AT, WARN_AT, RECOGNISED_AT, CALM_BELOW = 0.5, 0.1, 0.05, 0.02
IN_SIGHT_AT, SIGHT = 0.01, 10  # horizons: a trip further off than this is not in sight
LEAST_SHARE, RECEDED_SHARE, HELD_SHARE = 1 / 3, 0.5, 2 / 3  # of the trip limit
SHORT_CALM, LONG_CALM = 1.5, 6  # horizons


class Outlook(NamedTuple):
    gap: float  # from the level to the trip limit, in log
    pace: float

    @property
    def probability(self) -> float:
        """Of a trip within the horizon."""
        return float(1 / (1 + (max(self.gap, 0.0) / self.pace) ** TAIL))

    def time_to_trip(self, horizon_s: float) -> tuple[float | None, float | None, float | None]:
        """Early, likeliest and late. Faults speed up more often than they slow down, so the range leans early."""
        if self.probability < IN_SIGHT_AT:
            return None, None, None
        likeliest = max(self.gap, 0.0) / self.pace
        soonest, middle, latest = (
            horizons * horizon_s if horizons <= SIGHT else None
            for horizons in (likeliest / 5, likeliest, 3 * likeliest)
        )
        return soonest, middle, latest


def outlook(gap: float, rise: float, excess: float, noise: float, faulty_share: float) -> Outlook:
    allowance = NOISE_ALLOWANCE * noise
    pace = PER_RISE * max(rise - allowance, 0.0) + PER_EXCESS * max(excess, 0.0) + PER_NOISE * noise
    return Outlook(gap + allowance, pace * (1 + ARTMAP_LIFT * faulty_share))


class Signs(NamedTuple):
    changed: bool  # the advisory stands
    recognised: bool  # ARTMAP knows this as a state that ends in a trip
    near: bool  # past the stand-in alert's level, where a plain alert would warn however slow the fault


class TripWarning:
    """Faults often pause before they run away, so a warning outlasts the rise that caused it."""

    def __init__(self, horizon: int) -> None:
        self._until_receded, self._until_settled = Latch(round(SHORT_CALM * horizon)), Latch(LONG_CALM * horizon)
        self.on = False

    def force(self) -> None:
        """Come on for a reason of the caller's, and go as slowly as ever."""
        self._until_receded.update(raised=True, calm=False)
        self._until_settled.update(raised=True, calm=False)
        self.on = True

    def update(self, probability: float, signs: Signs, trip_share: float) -> None:
        """`trip_share` is the lasting vibration, as a share of the trip limit."""
        enough = RECOGNISED_AT if signs.recognised else WARN_AT
        raised = probability >= SURE_AT or (signs.changed and (probability >= enough or signs.near))
        calm = probability < CALM_BELOW
        standing = self._until_receded.update(raised=raised, calm=calm and trip_share < RECEDED_SHARE)
        unsettled = self._until_settled.update(raised=raised, calm=calm and trip_share < HELD_SHARE)
        self.on = raised or (self.on and standing and unsettled and (signs.changed or not calm))
