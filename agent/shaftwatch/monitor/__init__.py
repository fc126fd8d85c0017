"""Readings and time in, assessments and alarms out. No I/O and no clock, so replay runs the same code."""
