from pathlib import Path
from typing import get_args

import click

from acp_turn_model.language.spec import Spec
from acp_turn_model.v1.spec import INTENDED
from acp_turn_model.v1.stories import STORIES
from acp_turn_tools.cli.model_options import design_option
from acp_turn_tools.diagrams.drawing import Drawing, Format
from acp_turn_tools.diagrams.sequence import draw
from acp_turn_tools.diagrams.state_diagrams import DIAGRAMS
from acp_turn_tools.diagrams.story_diagram import run_sequence
from acp_turn_tools.terminal import BadInput

ENDINGS = {story.name: story for story in STORIES}


def _names() -> str:
    titles = {name: diagram(INTENDED).title for name, diagram in DIAGRAMS.items()}
    titles |= {name: story.title for name, story in ENDINGS.items()}
    return "\b\nNames:\n" + "\n".join(f"  {name:17}{title}" for name, title in titles.items())


@click.command(epilog=_names())
@click.argument("name", type=click.Choice([*DIAGRAMS, *ENDINGS]), required=False, metavar="[NAME]")
@design_option
@click.option(
    "--format",
    type=click.Choice(get_args(Format)),
    help="The default is by the output file's suffix, or else Mermaid.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write to a .svg, .mmd or .dot file, not to stdout.",
)
def command(name: str | None, design: Spec, format: Format | None, output: Path | None) -> None:
    """Draw a state diagram from the rule tables, or one of the main endings as a sequence.

    With --design, the rules that it adds, changes or removes are marked in red. The default NAME
    is overview, or agent for a design that changes only the agent.
    """
    drawing = _draw(name, design)
    if output:
        drawing.save(output, format)
    else:
        click.echo(drawing.render(format or "mermaid").encode(), nl=False)


def _draw(name: str | None, design: Spec) -> Drawing:
    if name in ENDINGS:
        if design is not INTENDED:
            raise BadInput(
                f"{name} is a run of the intended design. "
                "To draw another design's counterexample, use `check --design ... --save FILE`."
            )
        return draw(run_sequence(ENDINGS[name].title, design, ENDINGS[name].moments()))
    changed = design.changed_sides
    name = name or ("agent" if changed == ["agent"] else "overview")
    unseen = "client" if name == "agent" else "agent"
    if unseen in changed and name != "mapping":
        click.echo(f"The design changes the {unseen}: see `diagram {unseen}` too.", err=True)
    return DIAGRAMS[name](design).draw()
