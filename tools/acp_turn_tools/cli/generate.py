import sys
from pathlib import Path

import click

from acp_turn_model.designs import InvalidDesign
from acp_turn_tools import generate
from acp_turn_tools.terminal import BadInput, file_errors, one_line


@click.command()
@click.option("--check", is_flag=True, help="Change nothing, and fail if a file is not current.")
def command(check: bool) -> None:
    """Rewrite the generated files of a checkout: diagrams, schemas, vectors and the specs' tables.

    A file that is current is not touched. One that nothing generates is reported, never deleted.
    """
    with file_errors():
        root = generate.find_checkout(Path.cwd())
        try:
            wanted = generate.files(root)
        except InvalidDesign as error:
            raise BadInput(str(error)) from error
        faults = generate.faults(root, wanted)
        for name, fault in list(faults.items()):
            if check or fault == "left over":
                click.echo(f"{fault}: {one_line(name)}")
            else:
                generate.write(root / name, wanted[name])
                click.echo(f"wrote: {name}")
                del faults[name]
    if {"missing", "stale"} & set(faults.values()):
        click.echo("Run `acp-turn generate`, and commit what it writes.", err=True)
    if "left over" in faults.values():
        click.echo("Nothing generates what is left over. Delete it, or move it.", err=True)
    if faults:
        sys.exit(1)
    click.echo(f"All {len(wanted)} generated files are current.")
