"""Keeps one part of the agent running."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from shaftwatch.service import codes
from shaftwatch.service.hub import RECOVERED_S, Hub, describe

RETRY_S, LONGEST_RETRY_S = 1.0, 60.0


async def supervise(hub: Hub, name: str, work: Callable[[], Awaitable[None]]) -> None:
    """Run `work` again after each failure, so that no part takes another down."""
    pause_s, task = RETRY_S, asyncio.current_task()
    recovered = partial(hub.set_fault, codes.FEATURE_FAILED, None, name)
    while True:
        recovery = asyncio.get_running_loop().call_later(RECOVERED_S, recovered)
        try:
            await work()
            return recovered()
        except Exception as error:
            hub.set_fault(
                codes.FEATURE_FAILED, f"The agent's part '{name}' failed and is retried. {describe(error)}", name
            )
            if task and task.cancelling():
                return None
        finally:
            recovery.cancel()
        await asyncio.sleep(pause_s)
        pause_s = min(2 * pause_s, LONGEST_RETRY_S)
