"""What ARTMAP is shown. Its features are in the model's own units, so its categories read as plant ranges."""

from shaftwatch.models.normal import Normal

NORMAL, FAULTY = "normal", "faulty"
FEATURES = ("speed", "vibration", "above normal", "rise")


def describe(normal: Normal, trip: float, speed: float, centre: float, level: float, past: float) -> list[float]:
    """`level` and `past` are excesses. Past the trip limit nothing more is to be learnt, so values stop there."""
    now, before, usual = (min(normal.from_log(centre + excess), trip) for excess in (level, past, 0.0))
    return [speed, now, now - usual, now - before]
