import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from shaftwatch.cli import config_option, duration, echo_json, json_option
from shaftwatch.errors import InputError, ShaftwatchError

if TYPE_CHECKING:
    from shaftwatch.field.access import Access

ORDERS = ("ABCD", "CDAB", "BADC", "DCBA")
EXAMPLES = """\b
Examples:
  shaftwatch probe --port /dev/ttyUSB0 --baud 9600
  shaftwatch probe --host 192.0.2.10 --device 1 --register 5200 --count 4
  shaftwatch probe --bus skid --device 2 --register 0"""


def device_range(text: str) -> range:
    found = re.fullmatch(r"(\d{1,3})-(\d{1,3})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= 255:
        raise ValueError("must be a range within 1-255, such as 1-32")
    return range(int(found[1]), int(found[2]) + 1)


def number(text: str | int) -> int:
    return text if isinstance(text, int) else int(text, 16 if text.lower().startswith("0x") else 10)


@click.command("probe", epilog=EXAMPLES)
@click.option("--bus", "bus_name", help="A bus of the configuration. This works beside a running agent.")
@click.option("--host", help="The device's network address.")
@click.option("--port", help="The serial port or, with --host, the TCP port.")
@click.option("--protocol", type=click.Choice(["rtu", "ascii", "tcp", "rtu-over-tcp", "line"]))
@click.option("--baud", type=click.IntRange(50, 4_000_000), help="[default: 19200]")
@click.option("--parity", type=click.Choice(["none", "even", "odd"]), help="[default: none]")
@click.option("--data-bits", type=click.IntRange(7, 8), help="[default: 8]")
@click.option("--stop-bits", type=click.IntRange(1, 2), help="[default: 1]")
@click.option("--timeout", type=duration, help="[default: 200ms in a scan, otherwise 500ms]")
@click.option("--scan", "devices", type=device_range, default="1-247", show_default=True, help="The devices to try.")
@click.option("--device", type=number, help="Show this device's registers instead of scanning.")
@click.option("--register", type=number, help="The first wire address, counting from 0.")
@click.option("--count", type=click.IntRange(1, 125), default=2, show_default=True)
@click.option("--table", type=click.Choice(["holding", "input", "coil", "discrete"]), default="holding")
@config_option
@json_option
def command(
    bus_name: str | None,
    devices: range,
    device: int | None,
    register: int | None,
    count: int,
    table: str,
    config_path: Path,
    as_json: bool,
    **wiring: Any,
) -> None:
    """Find the devices on a bus, or show registers in every decoding. Nothing is written."""
    import asyncio
    from contextlib import closing

    from shaftwatch.config.buses import from_manual
    from shaftwatch.field.failures import Failure

    scanning = device is None and register is None
    device, register = 1 if device is None else device, register or 0
    if meant := from_manual(register):
        click.echo(f"In a manual, {register} means --register {meant[1]} --table {meant[0]}.", err=True)
    if not (0 <= register <= 65535 and 0 <= device <= 255):
        raise InputError("--register must be from 0 to 65535, and --device from 0 to 255. Correct it.")
    access = _reach(bus_name, config_path, {key: value for key, value in wiring.items() if value}, scanning)

    async def look() -> dict[str, Any]:
        with closing(access):
            if access.bus.protocol == "line":
                return await _line(access)
            return await (
                _scan(access, devices, table) if scanning else _survey(access, device, table, register, count)
            )

    try:
        report = asyncio.run(look())
    except Failure as failure:
        raise ShaftwatchError(f"Nothing could be read: {failure}.") from failure
    finally:
        for note in access.notes():
            click.echo(note, err=True)
    if as_json:
        echo_json(report)
    else:
        click.echo("\n".join(_text(report)))
    if report.get("devices") == {}:
        raise ShaftwatchError(
            "No device answered. Check power, wiring (try A and B swapped), baud, parity and protocol."
        )
    if "registers" in report and not any("values" in row for row in report["registers"]):
        raise ShaftwatchError("The device is there, but gave none of these. Try another --register or --table.")


def _reach(bus_name: str | None, config_path: Path, wiring: dict[str, Any], scanning: bool) -> "Access":
    from shaftwatch.config.buses import Bus
    from shaftwatch.config.loader import Refusal
    from shaftwatch.config.site import load_config
    from shaftwatch.field.access import Direct
    from shaftwatch.service.bus_access import reach

    if bool(bus_name) == bool(wiring):
        raise click.UsageError(
            "Name either a bus of the configuration with --bus, or --host or --port and its settings."
        )
    if bus_name:
        config = load_config(config_path)
        if bus_name not in config.buses:
            raise InputError(f"{config_path} has no bus {bus_name!r}. Use one of: {', '.join(config.buses)}.")
        access = reach(config.buses[bus_name], config.state_dir)
        if scanning and access.bus.protocol != "line" and not isinstance(access, Direct):
            raise ShaftwatchError("A scan would hold up the running agent's polls. Give --device, or stop the agent.")
        return access
    wiring.setdefault("protocol", "tcp" if "host" in wiring else "rtu")
    wiring.setdefault("timeout", 5.0 if wiring["protocol"] == "line" else 0.2 if scanning else 0.5)
    if wiring.get("port", "").isdecimal():
        wiring["port"] = int(wiring["port"])
    try:
        return Direct(Bus(**wiring))
    except Refusal as refusal:
        raise InputError(f"--{refusal.key.replace('_', '-')} {refusal.rule}") from refusal


async def _line(access: "Access") -> dict[str, Any]:
    from shaftwatch.field.lines import split_line

    line = await access.line()
    return {"line": line, "columns": split_line(line, access.bus.decimal_comma)}


async def _scan(access: "Access", devices: range, table: str) -> dict[str, Any]:
    import sys

    from shaftwatch.field.probing import scan

    found: dict[int, str] = {}
    with click.progressbar(length=len(devices), label=f"Scanning {access.bus.address}", file=sys.stderr) as progress:
        async for device, answer in scan(access, devices, table, 0):
            found.update({device: answer} if answer else {})
            progress.update(1)
    return {"devices": found}


async def _survey(access: "Access", device: int, table: str, register: int, count: int) -> dict[str, Any]:
    from shaftwatch.field.probing import survey

    if device == 0 and access.bus.protocol != "tcp":
        raise InputError("--device 0 addresses every device and is never answered. Give the device's own number.")
    return {"device": device, "table": table, "registers": await survey(access, device, table, register, count)}


def _text(report: dict[str, Any]) -> list[str]:
    if "line" in report:
        columns = enumerate(report["columns"], 1)
        return [f"line: {report['line']!a}", *(f"  column {index}: {text!a}" for index, text in columns)]
    if "devices" in report:
        return [f"device {device}: {answer}" for device, answer in report["devices"].items()]
    lines = [f"{'order':<10}" + "".join(f"{order:>22}" for order in ORDERS)]
    for row in report["registers"]:
        lines.append(f"register {row['register']}: " + (f"0x{row['hex']}" if "hex" in row else row["problem"]))
        for kind, values in row.get("values", {}).items():
            lines.append((f"  {kind:<8}" + "".join(f"{_cell(values, order):>22}" for order in ORDERS)).rstrip())
    return lines


def _cell(values: dict[str, float | None], order: str) -> str:
    value = values.get(order, "")
    return "not finite" if value is None else f"{value:.7g}" if isinstance(value, float) else str(value)
