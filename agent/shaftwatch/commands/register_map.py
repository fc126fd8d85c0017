import csv
import sys
from pathlib import Path

import click

from shaftwatch.cli import config_option, echo_json, json_option
from shaftwatch.errors import InputError


@click.command("register-map")
@config_option
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for a control system's point list.")
def command(config_path: Path, as_json: bool, as_csv: bool) -> None:
    """Print the addresses at which a DCS or PLC reads the machines."""
    from shaftwatch.config.site import load_config
    from shaftwatch.levels import Level
    from shaftwatch.publish.outlook import level_number
    from shaftwatch.publish.registers import QUALITIES, VERSION, Register, register_map
    from shaftwatch.spreadsheet import as_cell

    config = load_config(config_path)
    server = config.publish.modbus if config.publish else None
    if server is None:
        raise InputError(f"{config_path}: the Modbus server is off. Add `publish: {{modbus: {{port: 5020}}}}`.")
    registers = register_map(server, config.machines)
    legends = {
        "levels": {level.value: level_number(level) for level in Level},
        "qualities": {quality.value: number for quality, number in QUALITIES.items()},
    }
    if as_json:
        place = {"version": VERSION, "host": server.host, "port": server.port, "word_order": server.word_order}
        echo_json({**place, **legends, "registers": [register._asdict() for register in registers]})
    elif as_csv:
        rows = ([as_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in registers)
        csv.writer(sys.stdout).writerows([Register._fields, *rows])
    else:
        click.echo(f"Modbus TCP at {server.host} port {server.port}, any unit, function 3 or 4. Addresses are 0-based.")
        click.echo(f"A float32 has its {server.word_order.replace('_', ' word ')}, and is NaN when not known.\n")
        points = [" ".join(filter(None, [row.machine or "gateway", row.channel, row.name])) for row in registers]
        width = max(map(len, points))
        for row, point in zip(registers, points, strict=True):
            meaning = f"{row.meaning}, in {row.unit}" if row.unit else row.meaning
            click.echo(f"{row.address:>5}  {row.type:<7}  {point:<{width}}  {meaning}")
        click.echo()
        for title, legend in legends.items():
            click.echo(f"{title.capitalize()}: {', '.join(f'{number} {name}' for name, number in legend.items())}")
