"""Runs a function in a child process, so that a model cannot hang or exhaust the command that tries it."""

import multiprocessing
import resource
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path

from shaftwatch.errors import ShaftwatchError
from shaftwatch.updates.signed import Refused

MOST_BYTES = 256 << 20  # above what the libraries take
PATIENCE_S = 1800  # by the clock; a starved child ends, and nothing is held against its model
_CRASHES = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL}


class Broken(Refused):
    """The model itself is at fault, so its sequence has failed."""


def limit_memory() -> None:
    """In the child, once its libraries are loaded."""
    most = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + MOST_BYTES
    allowed, hard = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (most if allowed == resource.RLIM_INFINITY else min(most, allowed), hard))


def limit_time(seconds: float) -> None:
    """In the child. It is the processor's time, so a busy gateway fails no model."""
    signal.setitimer(signal.ITIMER_PROF, seconds)


def run_in_child(work: Callable[[], str]) -> str:
    context = multiprocessing.get_context("fork")
    results, sender = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(work, sender), daemon=True)
    child.start()
    sender.close()
    try:
        result: str | ShaftwatchError = results.recv()
    except EOFError:
        child.join()
        result = _death(-(child.exitcode or 0))
    finally:
        child.kill()
        child.join()
        results.close()
    if isinstance(result, ShaftwatchError):
        raise result
    return result


def _serve(work: Callable[[], str], sender: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in (signal.SIGALRM, signal.SIGPROF, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    signal.alarm(PATIENCE_S)
    try:
        sender.send(work())
    except ShaftwatchError as error:
        sender.send(error)
    except (OSError, ImportError) as error:  # a model is data, so these are the gateway's
        sender.send(ShaftwatchError(f"The model could not be tried: {error}. Correct that, and try again."))
    except Exception as error:
        memory = isinstance(error, MemoryError) or "alloc" in str(error)  # onnxruntime has no class for it
        fault = f"needs more memory than the limit of {MOST_BYTES >> 20} MiB" if memory else f"raised {error!r}"
        sender.send(Broken(f"In its trial, the model {fault}. Refit it."))


def _death(number: int) -> ShaftwatchError:
    if number == signal.SIGPROF:
        return Broken("In its trial, the model ran past the time limit. Refit it.")
    if number in _CRASHES:
        return Broken(f"In its trial, the model crashed with {signal.Signals(number).name}. Refit it.")
    return ShaftwatchError("The model's trial was stopped from outside. Try again.")
