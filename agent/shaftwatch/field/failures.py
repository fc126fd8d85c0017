"""The ways in which a request fails. Each message is a cause, written for a technician."""

from shaftwatch.readings import Quality, Reading

_EXCEPTIONS = {
    1: "illegal function. Try the other table",
    2: "illegal address. Check the register, which counts from 0, and the table",
    3: "illegal value. Lower max_registers",
    4: "device failure. Look at the device's own diagnostics",
    5: "still working on a request",
    6: "busy",
    10: "the gateway has no path to the device. Check the gateway's routing",
    11: "the device behind the gateway does not answer. Check its number, power and wiring",
}


class Failure(Exception):
    quality = Quality.NO_REPLY
    counter = "timeouts"

    def reading(self, place: str) -> Reading:
        return Reading.bad(self.quality, f"{self} ({place})")


class NoLink(Failure):
    """The port or the connection is not open."""

    counter = "unsent"


class Silence(Failure):
    """The device did not answer."""


class Damaged(Failure):
    """Something came, but not the reply that was asked for."""

    quality = Quality.INVALID
    counter = "damaged"


class Refused(Failure):
    """The device answered with an exception."""

    quality = Quality.REFUSED
    counter = "refusals"


class OutOfReach(Refused):
    """The device lacks one of the registers, or will not give so many at once."""


class Unrouted(Refused):
    """A gateway answered for a device that did not."""


def refusal(code: int) -> Refused:
    kind = OutOfReach if code in (2, 3) else Unrouted if code in (10, 11) else Refused
    return kind(f"the request was refused with exception {code}, {_EXCEPTIONS.get(code, 'a code of its maker')}")
