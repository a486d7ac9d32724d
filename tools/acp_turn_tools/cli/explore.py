import tempfile
import webbrowser
from pathlib import Path

import click

from acp_turn_model.language.spec import Spec
from acp_turn_tools.cli.model_options import design_option
from acp_turn_tools.explorer import page
from acp_turn_tools.terminal import file_errors, one_line


@click.command()
@design_option
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the page to this file, and open no browser.",
)
def command(design: Spec, output: Path | None) -> None:
    """Step through the model in a browser, on one page that needs no server or network.

    The page has the main endings and every rejected design, and opens at the one that --design
    names. A design file is checked first, so that its counterexamples can be played too.
    """
    html = page(design)
    with file_errors():
        path = output or Path(tempfile.mkdtemp(prefix="acp-turn-")) / "explorer.html"
        path.write_text(html, encoding="utf-8", newline="\n")
    click.echo(f"Wrote {one_line(str(path))}", err=True)
    if not output and not webbrowser.open(path.as_uri()):
        click.echo("No browser could be started. Open that file in one.", err=True)
