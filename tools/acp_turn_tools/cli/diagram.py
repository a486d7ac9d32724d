from pathlib import Path
from typing import get_args

import click

from acp_turn_model import protocols
from acp_turn_model.language.spec import Spec
from acp_turn_tools.cli.model_options import design_option
from acp_turn_tools.diagrams.drawing import Drawing, Format
from acp_turn_tools.diagrams.state_diagrams import DIAGRAMS
from acp_turn_tools.terminal import BadInput

ENDINGS = {n: {story.name: story for story in protocols.stories(n)} for n in protocols.PROTOCOLS}
NAMES = [*DIAGRAMS, *(ENDINGS[1] | ENDINGS[2])]


def _names() -> str:
    def listed(heading: str, titles: dict[str, str]) -> str:
        return f"\b\n{heading}\n" + "\n".join(f"  {name:20}{each}" for name, each in titles.items())

    titles = {name: diagram(protocols.intended(1)).title for name, diagram in DIAGRAMS.items()}
    endings = (
        listed(f"Endings in v{protocol}:", {name: story.title for name, story in stories.items()})
        for protocol, stories in ENDINGS.items()
    )
    return "\n\n".join([listed("Names:", titles), *endings])


@click.command(epilog=_names())
@click.argument("name", type=click.Choice(NAMES), required=False, metavar="[NAME]")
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
    if name and name not in DIAGRAMS:
        if not (story := ENDINGS[design.protocol].get(name)):
            other = next(protocol for protocol, stories in ENDINGS.items() if name in stories)
            raise BadInput(f"{name} is an ending of ACP v{other}, so give --protocol {other}")
        if design.base:
            raise BadInput(
                f"{name} is a run of the intended design. "
                "To draw another design's counterexample, use `check --design ... --save FILE`."
            )
        # Imported here, so that a state diagram does not wait for the checker to load.
        from acp_turn_tools.diagrams.sequence import draw
        from acp_turn_tools.diagrams.story_diagram import run_sequence

        return draw(run_sequence(story.title, design, story.moments(design)))
    changed = design.changed_sides
    name = name or ("agent" if changed == ["agent"] else "overview")
    unseen = "client" if name == "agent" else "agent"
    if unseen in changed and name != "mapping":
        click.echo(f"The design changes the {unseen}: see `diagram {unseen}` too.", err=True)
    return DIAGRAMS[name](design).draw()
