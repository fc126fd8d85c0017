"""Runs jobs through joblib: on local cores, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import ExitStack
from importlib.util import find_spec

import joblib

from shaftwatch.errors import InputError, ShaftwatchError
from shaftwatch_training.fleet.job import Done, Job, failure, run_job
from shaftwatch_training.history.findings import counted
from shaftwatch_training.progress import Progress

CONNECT_S = 10


def run_jobs(jobs: list[Job], processes: int | None, scheduler: str | None, progress: Progress) -> Iterator[Done]:
    """Each job's result, as it finishes. If the workers are lost, the jobs that are left have failed."""
    if not jobs:
        return
    left = dict.fromkeys(job.name for job in jobs)
    with ExitStack() as stack:
        if scheduler:
            _join_cluster(scheduler, stack, progress)
        count = -1 if scheduler else min(processes or joblib.cpu_count(), len(jobs))
        try:
            parallel = joblib.Parallel(count, return_as="generator_unordered", batch_size=1)
            for done in parallel(map(joblib.delayed(run_job), jobs)):
                del left[done.name]
                yield done
        except Exception as error:  # run_job raises none, so this is the workers' own, such as a lack of memory
            lost = ShaftwatchError(f"The workers failed ({type(error).__name__}: {error}). Run again, with fewer jobs.")
            yield from (failure(name, lost) for name in left)


def _join_cluster(scheduler: str, stack: ExitStack, progress: Progress) -> None:
    if not find_spec("distributed"):
        raise InputError("--scheduler needs Dask. Install again with the extra: '.[dask]'")
    from distributed import Client

    try:
        client = stack.enter_context(Client(scheduler, timeout=CONNECT_S))
    except ValueError as error:
        raise InputError(f"--scheduler is {scheduler!r}: {error}. Write it like tcp://127.0.0.1:8786.") from error
    except OSError as error:
        raise ShaftwatchError(f"No Dask scheduler answers at {scheduler}. Check that it runs, and its port.") from error
    threads = sum(client.nthreads().values())
    progress(f"The cluster has {counted(threads, 'worker thread')}" + ", so joblib fits here instead" * (threads == 1))
    stack.enter_context(joblib.parallel_config(backend="dask"))
