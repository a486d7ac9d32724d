import tempfile
import webbrowser
from pathlib import Path

import click

from acp_turn_model.language.spec import Spec
from acp_turn_tools.cli.model_options import design_protocol_option, load_option
from acp_turn_tools.explorer import page
from acp_turn_tools.terminal import BadInput, file_errors, one_line


def _load(context: click.Context, option: click.Parameter, given: str | None) -> Spec:
    context.meta["design_file"] = given and Path(given)
    return load_option(context, option, given)


def _is_design_file(output: Path) -> bool:
    """Whether it is the one that was given, under any name, or one that this may build on."""
    given = click.get_current_context().meta["design_file"]
    return output.exists() and (
        output.suffix == ".toml" or bool(given and given.exists() and output.samefile(given))
    )


@click.command()
@click.option(
    "--design",
    metavar="NAME|FILE",
    callback=_load,
    help="A design file, or one that ships (see `check --list`), at which the page opens.",
)
@design_protocol_option
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the page to this file, and open no browser.",
)
def command(design: Spec, output: Path | None) -> None:
    """Step through the model in a browser, on one page that needs no server or network.

    The page has the main endings and every rejected design, and for v2 its gaps. A design file is
    checked first, so that its counterexample can be played too.
    """
    with file_errors():
        if output and _is_design_file(output):
            raise BadInput(f"{output}: that is a design file; give --output another name")
    html = page(design)
    with file_errors():
        path = output or Path(tempfile.mkdtemp(prefix="acp-turn-")) / "explorer.html"
        path.write_text(html, encoding="utf-8", newline="\n")
    click.echo(f"Wrote {one_line(str(path))}", err=True)
    if not output and not webbrowser.open(path.as_uri()):
        click.echo("No browser could be started. Open that file in one.", err=True)
