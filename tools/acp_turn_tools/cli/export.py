import json
from pathlib import Path

import click

from acp_turn_model import protocols
from acp_turn_model.language.spec import Bounds, Spec
from acp_turn_tools.cli.model_options import bounds_options, design_option
from acp_turn_tools.protocol_option import protocol_option
from acp_turn_tools.terminal import file_errors, one_line

# Each form imports its own module, so that none pays for the others' libraries.

output_option = click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write the files into this directory, in place of printing.",
)
schema_option = click.option("--schema", is_flag=True, help="Print the JSON Schema instead.")


@click.group()
def command() -> None:
    """Print the model as JSON, Promela, TLA+ or test vectors."""


@command.command("json")
@design_option
@schema_option
def export_json(design: Spec, schema: bool) -> None:
    """The rule tables, as JSON."""
    from acp_turn_tools.export.tables import Tables, tables
    from acp_turn_tools.json_schema import schema_of

    click.echo(json.dumps(schema_of(Tables) if schema else tables(design), indent=2))


@command.command("design-schema")
@protocol_option("The version of ACP whose names the editor offers.")
def export_design_schema(protocol: int) -> None:
    """The JSON Schema of a design file, for an editor."""
    from acp_turn_tools.export.design_schema import design_schema

    click.echo(json.dumps(design_schema(protocols.intended(protocol)), indent=2))


@command.command("promela")
@design_option
@bounds_options
def export_promela(design: Spec, bounds: Bounds) -> None:
    """A model with its properties, for SPIN."""
    from acp_turn_tools.export.promela import promela

    click.echo(promela(design, bounds), nl=False)


@command.command("tla")
@design_option
@bounds_options
@output_option
def export_tla(design: Spec, output: Path | None, bounds: Bounds) -> None:
    """A module and its configuration, for TLC.

    Printed, the configuration follows the module's closing line, where TLA+ ignores it.
    """
    from acp_turn_tools.export.tla import tla

    files = tla(design, bounds)
    if output:
        _write(output, files)
    else:
        click.echo("\n".join(files.values()), nl=False)


@command.command("vectors")
@click.option("--side", type=click.Choice(["client", "agent"]), default="client", show_default=True)
@schema_option
@output_option
@protocol_option("The version of ACP that the cases are for.")
def export_vectors(side: str, protocol: int, schema: bool, output: Path | None) -> None:
    """Test cases for a port, as JSON.

    With --output, writes the cases of both sides and their schemas.
    """
    from acp_turn_tools import vectors

    files = vectors.shipped(protocol)
    if output:
        _write(output, files)
    else:
        name = vectors.schema_name(side) if schema else vectors.file_name(side, protocol)
        click.echo(files[name], nl=False)


def _write(directory: Path, files: dict[str, str]) -> None:
    with file_errors():
        directory.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (directory / name).write_text(text, encoding="utf-8")
            click.echo(f"Wrote {one_line(str(directory / name))}", err=True)
