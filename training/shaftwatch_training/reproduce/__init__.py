"""Reruns of the two papers that the methods come from."""
