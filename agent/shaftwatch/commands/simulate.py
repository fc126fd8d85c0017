from pathlib import Path
from typing import TYPE_CHECKING

import click

from shaftwatch.cli import duration
from shaftwatch.errors import InputError
from shaftwatch.simulator.scenarios import SCENARIOS

if TYPE_CHECKING:
    from shaftwatch.simulator.turbine import Run

MOST_ROWS = 20_000_000


@click.command("simulate", epilog="\b\nScenarios:\n" + "\n".join(f"  {k:<11} {v}" for k, v in SCENARIOS.items()))
@click.option("--scenario", type=click.Choice(list(SCENARIOS)), default="healthy", show_default=True)
@click.option("--csv", "csv_path", type=click.Path(path_type=Path), help="Write the history here instead of serving.")
@click.option("--gas-path", is_flag=True, help="Add pressures, temperatures and fuel flow to the CSV, as fouling does.")
@click.option("--duration", "duration_s", type=duration, help="Simulated time.  [default: 90d for CSV, else 7d]")
@click.option("--period", "period_s", type=duration, help="Between samples.  [default: 30min for CSV, else 1s]")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="Serve Modbus TCP on this address.")
@click.option("--port", type=click.IntRange(0, 65535), default=5020, show_default=True)
@click.option("--serial", help="Serve Modbus RTU on this serial port instead, at 19200 8N1.")
@click.option("--speedup", type=click.FloatRange(min=0, min_open=True), default=1.0, help="Simulated seconds a second.")
def command(
    scenario: str,
    csv_path: Path | None,
    gas_path: bool,
    duration_s: float | None,
    period_s: float | None,
    seed: int,
    host: str,
    port: int,
    serial: str | None,
    speedup: float,
) -> None:
    """Serve a simulated turbine over Modbus, or write its history as CSV.

    A fault takes up the last quarter of the duration.
    """
    import asyncio
    from contextlib import suppress

    from shaftwatch.simulator.turbine import DAY_S, simulate

    duration_s = duration_s or (90 if csv_path else 7) * DAY_S
    period_s = period_s or (1800.0 if csv_path else max(1.0, speedup / 20))
    if duration_s / period_s > MOST_ROWS:
        raise InputError(f"That is over {MOST_ROWS:,} samples. Shorten --duration or lengthen --period.")
    run = simulate(scenario, duration_s, period_s, seed)
    if csv_path:
        from shaftwatch.simulator.playback import write_csv

        write_csv(run, csv_path, gas_path or scenario == "fouling")
        click.echo(f"Wrote {len(run.time_s):,} simulated rows to {csv_path}.", err=True)
        return
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(run, serial or (host, port), speedup))


async def _serve(run: "Run", address: tuple[str, int] | str, speedup: float) -> None:
    import asyncio

    from shaftwatch.service.clock import Clock
    from shaftwatch.simulator.playback import MM_PER_COUNT, registers_at
    from shaftwatch.simulator.server import serve

    clock = Clock(speedup)
    async with serve(lambda: registers_at(run, clock.now_s()), address) as port:
        place = address if port is None else f"{address[0]}:{port}"
        click.echo(
            f"A simulated turbine is device 1 on {place}. Holding register 0 is rpm, and 1 is vibration "
            f"in steps of {MM_PER_COUNT} mm. Ctrl-C stops it.",
            err=True,
        )
        await asyncio.Event().wait()
