from pathlib import Path

import click

from shaftwatch.cli import echo_json, json_option


@click.command("sign")
@click.argument("folder", metavar="MODEL", type=click.Path(path_type=Path))
@click.option("--key", "key_path", type=click.Path(path_type=Path), required=True, help="The signing.key.")
@click.option("--machine", required=True, help="The machine's name in the gateway's configuration.")
@click.option("--sequence", type=int, required=True, help="Higher than any that this machine was given before.")
@click.option("--out", type=click.Path(path_type=Path, dir_okay=False), required=True, help="Such as GT-1.swm.")
@json_option
def command(folder: Path, key_path: Path, machine: str, sequence: int, out: Path, as_json: bool) -> None:
    """Pack a model into one signed file, for a web server or a USB stick.

    An encrypted key's passphrase is taken from SHAFTWATCH_PASSPHRASE, or asked for.
    """
    import msgspec

    from shaftwatch_training.signing import load_key, sign_model

    key = load_key(key_path, ask=lambda: click.prompt(f"Passphrase for {key_path}", hide_input=True, err=True))
    signed = sign_model(folder, key, machine, sequence, out)
    if as_json:
        echo_json(msgspec.to_builtins(signed))
    else:
        click.echo(f"Wrote {out}: model {sequence} for {machine}, {signed.size:,} bytes, signed by key {signed.key}.")
