"""Sequence diagrams. Any text is safe in one, and a line break in it starts a new line."""

from dataclasses import dataclass
from pathlib import Path

import graphviz

from acp_turn_tools.diagrams import drawing
from acp_turn_tools.diagrams.drawing import Drawing, dot_label, label_lines, mermaid_label

TITLE_WIDTH, MESSAGE_WIDTH, NOTE_WIDTH, ACTOR_WIDTH = 72, 44, 50, 24  # in characters
COLUMN, LINE, GAP = 290, 14, 12  # in points


@dataclass(frozen=True)
class Message:
    sender: str
    receiver: str
    text: str
    lost: bool = False


@dataclass(frozen=True)
class Note:
    actor: str
    text: str
    marked: bool = False  # this is where a property or a rule breaks


@dataclass(frozen=True)
class Sequence:
    title: str
    actors: tuple[str, ...]
    steps: tuple[Message | Note, ...]


def draw(sequence: Sequence) -> Drawing:
    return Drawing(dot=to_dot(sequence), mermaid=to_mermaid(sequence))


def save(sequence: Sequence, path: Path) -> None:
    """Write Mermaid (.mmd), DOT (.dot) or SVG (.svg), by the suffix."""
    draw(sequence).save(path)


def to_mermaid(sequence: Sequence) -> str:
    ids = {actor: f"a{number}" for number, actor in enumerate(sequence.actors)}
    lines = [
        f"participant {id} as {mermaid_label(label_lines(actor, ACTOR_WIDTH))}"
        for actor, id in ids.items()
    ]
    # A note across the page, because Mermaid cuts off a title that is wider than the diagram.
    title = mermaid_label(label_lines(sequence.title, MESSAGE_WIDTH))
    lines.append(f"Note over a0,a{len(ids) - 1}: {title}")
    for step in sequence.steps:
        text = mermaid_label(_lines(step))
        if isinstance(step, Message):
            arrow = "--x" if step.lost else "->>"
            lines.append(f"{ids[step.sender]}{arrow}{ids[step.receiver]}: {text}")
        else:
            note = f"Note over {ids[step.actor]}: {text}"
            lines += ["rect rgba(220, 40, 40, 0.35)", f"  {note}", "end"] if step.marked else [note]
    return "sequenceDiagram\n" + "".join(f"  {line}\n" for line in lines)


def to_dot(sequence: Sequence) -> str:
    page = _Page(sequence.title)
    column = {actor: number * COLUMN for number, actor in enumerate(sequence.actors)}
    for actor, x in column.items():
        page.text(x, 0, label_lines(actor, ACTOR_WIDTH), fillcolor=drawing.PALE_BLUE, width="1.4")
    y = LINE + GAP
    for step in sequence.steps:
        lines = _lines(step)
        height = LINE * len(lines)
        if isinstance(step, Message):
            page.message(column[step.sender], column[step.receiver], y, lines, lost=step.lost)
        else:
            style = _MARKED_NOTE if step.marked else _NOTE
            page.text(column[step.actor], y + height // 2 + 4, lines, **style)
        y += height + 8 + GAP
    for x in column.values():
        page.line((x, 0), (x, y), arrowhead="none", color="#b6bcc4")
    source: str = page.graph.source
    return source


def _lines(step: Message | Note) -> list[str]:
    return label_lines(step.text, MESSAGE_WIDTH if isinstance(step, Message) else NOTE_WIDTH)


_NOTE = {"fillcolor": drawing.PALE_YELLOW, "color": "#d4c37a"}
_MARKED_NOTE = {"fillcolor": drawing.PALE_RED, "color": drawing.RED, "penwidth": "2"}


class _Page:
    """Graphviz has no layout for sequences, so everything is placed here, with y downwards."""

    def __init__(self, title: str) -> None:
        self.nodes = 0
        self.graph = graphviz.Digraph(
            "sequence",
            graph_attr={
                "layout": "nop",
                "splines": "line",
                "outputorder": "edgesfirst",
                "pad": "0.2",
                "label": dot_label([*label_lines(title, TITLE_WIDTH), " "]),
                "labelloc": "t",
                "fontname": drawing.FONT,
            },
            node_attr={
                "shape": "box",
                "style": "filled",
                "fontname": drawing.FONT,
                "fontsize": "12",
                "height": "0",
                "width": "0",
            },
        )

    def text(self, x: int, y: int, lines: list[str], **style: str) -> str:
        self.nodes += 1
        self.graph.node(f"n{self.nodes}", dot_label(lines), pos=f"{x},{-y}", **style)
        return f"n{self.nodes}"

    def line(self, start: tuple[int, int], end: tuple[int, int], **style: str) -> None:
        ends = (self.text(x, y, [], shape="point", style="invis") for x, y in (start, end))
        self.graph.edge(*ends, **style)

    def message(self, start: int, end: int, y: int, lines: list[str], *, lost: bool) -> None:
        height = LINE * len(lines)
        middle, below = (start + end) // 2, y + height + 5
        self.text(middle, y + height // 2, lines, shape="plain", fillcolor="white")
        if lost:
            stop = start + (end - start) * 9 // 10
            self.line((start, below), (stop, below), style="dashed", arrowhead="tee")
        else:
            self.line((start, below), (end, below))
