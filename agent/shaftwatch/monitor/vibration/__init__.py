"""Judging one vibration channel with its model: departure from normal, forecast, and risk of a trip."""
