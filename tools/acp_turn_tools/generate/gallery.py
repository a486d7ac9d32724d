"""Everything in diagrams/."""

from acp_turn_model.v1.designs import counterexamples
from acp_turn_model.v1.spec import INTENDED
from acp_turn_model.v1.stories import STORIES
from acp_turn_tools.diagrams.drawing import Drawing
from acp_turn_tools.diagrams.sequence import draw
from acp_turn_tools.diagrams.state_diagrams import DIAGRAMS
from acp_turn_tools.diagrams.story_diagram import counterexample_sequence, run_sequence
from acp_turn_tools.generate.markdown import table

INDEX = """\
# Diagrams

`acp-turn generate` draws all of these from the rule tables of [SPEC.md](../SPEC.md).
`acp-turn diagram` draws one, and with `--design` it marks what a proposal changes.

![The client's states](overview.svg)

## States

{states}

## The main endings

Each is a run of the model, with its steps numbered and the rules that they fire. An arrow slants
from the step that sends a frame to the step that reads it. A dashed one ends in a cross if the
frame is lost, and in an open head if it is still on its way. Mermaid cannot slant, so there an
arrow stands where it ends, and names the step that sent it.

{endings}

## Counterexamples

Each is a shortest run in which a rejected design breaks a property. A step with a red border fires
a rule that the design changes, and says how.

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
    runs = {story.name: run_sequence(story.title, INTENDED, story.moments()) for story in STORIES}
    endings = [(name, run.title, add(f"endings/{name}", draw(run))) for name, run in runs.items()]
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
