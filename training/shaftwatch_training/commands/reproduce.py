import click

from shaftwatch_training.reproduce import gas_path, vibration


@click.group(commands=[vibration.command, gas_path.command])
def command() -> None:
    """Rerun a paper's experiments, and print its tables beside ours."""
