"""Errors whose message is written for the user. The commands print it without a traceback."""


class ShaftwatchError(Exception):
    """The work could not be done."""

    exit_status = 1


class InputError(ShaftwatchError):
    """The usage, input or configuration is wrong. The message gives the place, the rule and the remedy."""

    exit_status = 2
