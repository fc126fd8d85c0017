from pathlib import Path

import click

from shaftwatch.cli import config_option


@click.command("run")
@config_option
def command(config_path: Path) -> None:
    """Watch the configured machines until stopped.

    SIGHUP reloads the configuration, and clears no alarm.
    """
    import signal

    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until the agent can answer it; the file is yet to be read

    import asyncio

    from shaftwatch.service.process import watch

    asyncio.run(watch(config_path))
