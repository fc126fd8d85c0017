from pathlib import Path

import click

from shaftwatch.cli import echo_json, json_option


@click.command("keygen")
@click.option("--out", "folder", type=click.Path(path_type=Path), required=True, help="The folder to write to.")
@click.option("--passphrase", "ask", is_flag=True, help="Ask for a passphrase to encrypt the private key with.")
@json_option
def command(folder: Path, ask: bool, as_json: bool) -> None:
    """Make a key pair for signing models: signing.key for the office, signing.pub for the gateways.

    If SHAFTWATCH_PASSPHRASE is set, the private key is encrypted with it.
    """
    from shaftwatch_training.signing import PRIVATE, PUBLIC, generate_keys, given_passphrase

    passphrase = given_passphrase()
    if ask and not passphrase:
        passphrase = click.prompt("Passphrase", hide_input=True, confirmation_prompt=True, err=True)
    key = generate_keys(folder, passphrase)
    if as_json:
        echo_json({"private": str(folder / PRIVATE), "public": str(folder / PUBLIC), "key": key})
    else:
        click.echo(f"Made the key {key}. Keep {folder / PRIVATE} secret, and copy {folder / PUBLIC} to each gateway.")
