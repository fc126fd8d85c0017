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
    import sys

    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until the agent can answer it; the file is yet to be read
    # asyncio and hashlib would load OpenSSL, at 4 MiB, and work without it. TLS is spoken by other processes.
    for optional in ("ssl", "_hashlib"):
        sys.modules.setdefault(optional, None)  # type: ignore[arg-type]

    import asyncio

    from shaftwatch.service.process import watch

    asyncio.run(watch(config_path))
