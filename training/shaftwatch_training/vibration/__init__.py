"""Fitting a vibration channel: its normal, its alarm thresholds, its forecaster and its ARTMAP."""
