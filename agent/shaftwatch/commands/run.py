from pathlib import Path

import click

from shaftwatch.cli import config_option


@click.command("run")
@config_option
def command(config_path: Path) -> None:
    """Watch the configured machines until stopped."""
    import asyncio
    import signal
    from contextlib import suppress

    from shaftwatch.config.site import load_config
    from shaftwatch.service.agent import run_agent
    from shaftwatch.service.clock import Clock
    from shaftwatch.service.hub import Hub
    from shaftwatch.service.logs import log_event

    async def watch() -> None:
        hub = Hub(load_config(config_path), Clock())
        hub.listeners.append(log_event)
        agent = asyncio.create_task(run_agent(hub))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, agent.cancel)
        with suppress(asyncio.CancelledError):
            await agent

    asyncio.run(watch())
