"""Stands between the monitor and a model, so that a model's fault stays the model's."""

import faulthandler
import logging
import math
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from shaftwatch.monitor.assessment import Assessment
from shaftwatch.monitor.diagnosis import Diagnosis

STALL_S = 1.0  # of the processor's time in one call, so that a busy gateway accuses no model


class Guard:
    """Watches some parts of one machine's model. After the first fault, none of them is called again."""

    def __init__(self, call: Callable[..., Any], on_fault: Callable[[], None]) -> None:
        self.fault = ""
        self._call, self._on_fault = call, on_fault

    def update(self, part: Any, arguments: tuple[Any, ...], last: Any) -> Any:
        """The part's answer, or None after a fault."""
        if self.fault:
            return None
        began_s = time.thread_time()
        try:
            answer = self._call(part.update, *arguments)
        except Exception as error:  # whatever a model raises, the fixed limits go on
            return self._fail(f"It raised {error!r}.")
        if (spent_s := time.thread_time() - began_s) > STALL_S:
            return self._fail(f"It stalled, taking {spent_s:.1f} s over one reading.")
        if answer is not last and isinstance(answer, Assessment) and not is_finite(answer):
            return self._fail("It gave an answer that is not a number.")
        return answer

    def _fail(self, fault: str) -> Any:
        self.fault = fault
        self._on_fault()


def is_finite(assessment: Assessment) -> bool:
    ahead = assessment.forecast
    numbers = [*ahead.low, *ahead.median, *ahead.high, ahead.trip_probability] if ahead else []
    return math.isfinite(sum(numbers) + sum(assessment.normal or ()))


class Guarded:
    """A judge or a diagnoser that never raises. After a fault it has no data, and its verdicts stand."""

    def __init__(self, part: Any, guard: Guard, no_data: Assessment | Diagnosis) -> None:
        self._part, self._guard, self._last, self._no_data = part, guard, no_data, no_data.state

    def __getattr__(self, name: str) -> Any:
        return getattr(self._part, name)

    def update(self, *arguments: Any) -> Any:
        answer = self._guard.update(self._part, arguments, self._last)
        self._last = replace(self._last, state=self._no_data) if answer is None else answer
        return self._last


def labelled_caller(machine: str, folder: Path) -> Callable[..., Any]:
    """Calls a function from a frame that is named after the model, so that a crash's traceback tells whose it was."""

    def call(function: Callable[..., Any], *arguments: Any) -> Any:
        return function(*arguments)

    call.__name__ = f"model_{zlib.crc32(repr((machine, folder)).encode()):08x}"
    call.__code__ = call.__code__.replace(co_name=call.__name__)
    return call


@contextmanager
def crash_record(state_dir: Path) -> Iterator[str]:
    """Yields the traceback that the last run died with, if it crashed or the watchdog aborted it.

    A power cut or a kill leaves none, so neither is ever blamed on a model.
    """
    try:
        file = (state_dir / "crash.txt").open("a+", errors="replace")
    except OSError:
        yield ""  # a full or read-only disk must not stop the models
        return
    with file:
        file.seek(0)
        last = file.read()
        with suppress(OSError):
            file.truncate(0)
        if last:
            logging.getLogger("crash").error("The last run ended with: %s", last)
        faulthandler.enable(file, all_threads=False)
        try:
            yield last
        finally:
            faulthandler.disable()
