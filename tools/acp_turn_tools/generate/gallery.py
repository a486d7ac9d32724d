"""Everything in diagrams/."""

from collections.abc import Iterable

from acp_turn_model import protocols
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

[v2/](v2/README.md) has the same for ACP v2.
"""

INDEX_V2 = """\
# Diagrams of ACP v2

These are drawn from the tables of [SPEC-v2.md](../../SPEC-v2.md), as [v1's](../README.md) are. The
overview and the mapping are the same in both versions.

## States

{states}

## The main endings

{endings}

## Counterexamples

{counterexamples}
"""


def files() -> dict[str, str]:
    v1 = _gallery(1, "diagrams", INDEX, "../SPEC.md", DIAGRAMS)
    return v1 | _gallery(2, "diagrams/v2", INDEX_V2, "../../SPEC-v2.md", ("client", "agent"))


def _gallery(
    protocol: int, folder: str, index: str, spec_page: str, diagrams: Iterable[str]
) -> dict[str, str]:
    found: dict[str, str] = {}

    def add(name: str, drawing: Drawing) -> str:
        """Add a drawing in each format, and return the links to them."""
        for suffix, text in ("dot", drawing.dot), ("mmd", drawing.mermaid), ("svg", drawing.dot):
            found[f"{folder}/{name}.{suffix}"] = text
        return f"[SVG]({name}.svg), [Mermaid]({name}.mmd), [DOT]({name}.dot)"

    spec, shelf = protocols.intended(protocol), protocols.shelf(protocol)
    graphs = {name: DIAGRAMS[name](spec) for name in diagrams}
    states = [(name, graph.title, add(name, graph.draw())) for name, graph in graphs.items()]
    runs = {
        story.name: run_sequence(story.title, spec, story.moments(spec))
        for story in protocols.stories(protocol)
    }
    endings = [(name, run.title, add(f"endings/{name}", draw(run))) for name, run in runs.items()]
    broken = [
        (
            f"[{name}]({spec_page}#{name})",
            each.design.summary,
            add(f"{shelf.shipped[name].parent.name}/{name}", draw(counterexample_sequence(each))),
        )
        for name, each in shelf.counterexamples.items()
    ]
    found[f"{folder}/README.md"] = index.format(
        states=table(("Name", "Shows", "Files"), states),
        endings=table(("Name", "Shows", "Files"), endings),
        counterexamples=table(("Design", "What it does", "Files"), broken),
    )
    return found
