"""Sentences about a forecast, for a technician."""

from shaftwatch.durations import format_duration
from shaftwatch.monitor.assessment import Forecast

UNLIKELY = 0.05  # with a lesser chance of a trip, the model warns for the level and not for the pace


def model_grounds(forecast: Forecast | None) -> str:
    slow = forecast is not None and forecast.trip_probability < UNLIKELY
    return "Risen to near the trip limit" if slow else "Heading for a trip"


def time_to_trip(forecast: Forecast | None) -> str:
    if forecast is None:
        return "The time to trip is not known."
    if forecast.time_to_trip_s[:2] == (0, None):
        return "The rise is too sudden to time: a trip could come at any moment."
    horizon = format_duration(forecast.ahead_s[-1])
    chance = f"The chance of a trip within {horizon} is {100 * forecast.trip_probability:.0f} %."
    soonest, likeliest, latest = (None if s is None else format_duration(s) for s in forecast.time_to_trip_s)
    if likeliest:
        return f"Time to trip: about {likeliest} (from {soonest or likeliest} to {latest or 'much later'}). {chance}"
    if soonest:
        return f"Time to trip: {soonest} at the soonest, probably later. {chance}"
    return f"The forecast does not reach the trip limit. {chance}"


def sentences(*parts: str) -> str:
    return " ".join(part for part in parts if part)
