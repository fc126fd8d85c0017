"""Buses, register decoding, sensor profiles and relays."""
