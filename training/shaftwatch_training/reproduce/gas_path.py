"""`reproduce gas-path`: the gas-path paper's tables beside ours."""

import click

from shaftwatch.cli import echo_json, json_option


@click.command("gas-path")
@click.option("--patterns", type=click.IntRange(50, 10_000), default=1000, show_default=True, help="For each class.")
@click.option(
    "--repeats", type=click.IntRange(2, 100), default=10, show_default=True, help="With other random numbers."
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@json_option
def command(patterns: int, repeats: int, seed: int, as_json: bool) -> None:
    """Repeat the statistical testing of gas-path fault recognisers, on a simulated engine."""
    from shaftwatch_training.reproduce.gas_path_study import run_study
    from shaftwatch_training.reproduce.gas_path_tables import describe

    results = run_study(patterns, repeats, seed, lambda line: click.echo(line, err=True))
    if as_json:
        echo_json(results)
    else:
        click.echo(describe(results))
