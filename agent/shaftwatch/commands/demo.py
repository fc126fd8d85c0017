import click

from shaftwatch.cli import echo_json, json_option
from shaftwatch.levels import Level
from shaftwatch.simulator.scenarios import SCENARIOS

COLOURS = {Level.ADVISORY: "cyan", Level.WARNING: "yellow", Level.DANGER: "red"}


@click.command("demo")
@click.option("--scenario", type=click.Choice(list(SCENARIOS)), default="bearing", show_default=True)
@click.option("--web", is_flag=True, help="Also serve the status page, and keep it up at the end.")
@click.option("--port", type=click.IntRange(1, 65535), default=8750, show_default=True, help="The page's port.")
@click.option("--seconds", type=click.FloatRange(min=5), help="How long it plays.  [default: 25, or 90 with --web]")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@json_option
def command(scenario: str, web: bool, port: int, seconds: float | None, seed: int, as_json: bool) -> None:
    """Watch a simulated turbine fail, with the real agent and time sped up."""
    import asyncio
    from contextlib import suppress

    from shaftwatch.simulator.demo import Demo, conclusion

    def show(line: str, level: Level = Level.NORMAL) -> None:
        click.secho(line, fg=COLOURS.get(level), err=as_json)

    def conclude() -> None:
        show(f"\n{conclusion(demo)}" + ("\nThe page stays up until Ctrl-C." if web else ""))
        if as_json:
            echo_json({"simulated": True, "raised_s": demo.raised_s, "leads_s": demo.leads_s()})

    demo = Demo(scenario, seed, seconds or (90 if web else 25), show)
    show(f"This turbine is simulated ({SCENARIOS[scenario]}).")
    show("The agent, its model and the Modbus link are real. The bar is full at the trip limit, 0.22 mm.")
    show(f"Open http://127.0.0.1:{port}/\n" if web else "")
    with suppress(KeyboardInterrupt):
        asyncio.run(demo.play(port if web else None, conclude))
