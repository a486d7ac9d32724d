"""Everything in diagrams/."""

from acp_turn_model.v1.designs import counterexamples
from acp_turn_model.v1.spec import INTENDED
from acp_turn_model.v1.stories import STORIES
from acp_turn_tools.diagrams.drawing import Drawing
from acp_turn_tools.diagrams.sequence import draw
from acp_turn_tools.diagrams.state_diagrams import DIAGRAMS
from acp_turn_tools.diagrams.story_diagram import counterexample_sequence, story_sequence
from acp_turn_tools.generate.markdown import table

INDEX = """\
# Diagrams

`acp-turn generate` draws all of these from the rule tables of [SPEC.md](../SPEC.md).
`acp-turn diagram` draws one, and with `--design` it marks what a proposal changes.

![The client's states](overview.svg)

## States

{states}

## The main endings

Each is a run of the model. A frame's arrow stands where the frame is read.

{endings}

## Counterexamples

Each is a shortest run in which a rejected design breaks a property.

{counterexamples}
"""


def files() -> dict[str, str]:
    found: dict[str, str] = {}

    def add(name: str, drawing: Drawing) -> str:
        """Add a drawing in each format, and return the links to them."""
        for suffix, text in ("dot", drawing.dot), ("mmd", drawing.mermaid), ("svg", drawing.dot):
            found[f"diagrams/{name}.{suffix}"] = text
        return f"[SVG]({name}.svg), [Mermaid]({name}.mmd), [DOT]({name}.dot)"

    graphs = {name: diagram(INTENDED) for name, diagram in DIAGRAMS.items()}
    states = [(name, graph.title, add(name, graph.draw())) for name, graph in graphs.items()]
    endings = [
        (story.name, story.title, add(f"endings/{story.name}", draw(story_sequence(story))))
        for story in STORIES
    ]
    rejected = [
        (
            f"[{name}](../SPEC.md#{name})",
            each.design.summary,
            add(f"rejected/{name}", draw(counterexample_sequence(each))),
        )
        for name, each in counterexamples().items()
    ]
    found["diagrams/README.md"] = INDEX.format(
        states=table(("Name", "Shows", "Files"), states),
        endings=table(("Name", "Shows", "Files"), endings),
        counterexamples=table(("Design", "What it does", "Files"), rejected),
    )
    return found
