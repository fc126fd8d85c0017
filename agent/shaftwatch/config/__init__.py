"""The gateway's settings, as typed structures."""
