"""Wires buses, monitors, journal and publishers into the running agent."""
