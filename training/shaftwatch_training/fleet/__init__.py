"""Fits, checks and signs a model for every machine of a fleet. docs/fleet.md describes it."""
