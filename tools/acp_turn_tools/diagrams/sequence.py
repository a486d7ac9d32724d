"""Sequence diagrams. Any text is safe in one, and a line break in it starts a new line."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import graphviz

from acp_turn_tools.diagrams import drawing
from acp_turn_tools.diagrams.drawing import (
    Drawing,
    Line,
    label_lines,
    mermaid_label,
    rich_label,
    wrapped,
)

TITLE_WIDTH, LEGEND_WIDTH = 100, 130  # in characters, as are the next three
MESSAGE_WIDTH, NOTE_WIDTH, ACTOR_WIDTH = 40, 46, 24
CHANNEL, NOTE, LINE, GAP = 280, 306, 15, 10  # in points; the channel is between the lifelines
FOR_EVER = "repeats for ever"


@dataclass(frozen=True)
class Message:
    """A frame that is seen at one instant, as in a log."""

    sender: str
    receiver: str
    text: str
    lost: bool = False


@dataclass(frozen=True)
class Note:
    actor: str
    text: str
    marked: bool = False  # this is where a property or a rule breaks
    details: tuple[Line, ...] = ()
    changed: bool = False  # a design has changed what happens here


@dataclass
class Flight:
    """A frame that takes time. `start` and `end` are places among a sequence's steps."""

    sender: str
    text: str
    start: int
    end: int
    fate: Literal["read", "lost", "pending"] = "pending"
    remark: str = ""  # why it is not read


@dataclass(frozen=True)
class Sequence:
    title: str
    actors: tuple[str, str]
    steps: tuple[Message | Note, ...]
    flights: tuple[Flight, ...] = ()
    loop: range = range(0)  # the places of the steps that repeat for ever
    legend: tuple[Line, ...] = ()


def draw(sequence: Sequence) -> Drawing:
    return Drawing(dot=to_dot(sequence), mermaid=to_mermaid(sequence))


def save(sequence: Sequence, path: Path) -> None:
    """Write Mermaid (.mmd), DOT (.dot) or SVG (.svg), by the suffix."""
    draw(sequence).save(path)


def to_mermaid(sequence: Sequence) -> str:
    lines = [
        f"participant a{number} as {mermaid_label(label_lines(actor, ACTOR_WIDTH))}"
        for number, actor in enumerate(sequence.actors)
    ]
    # A note across the page, because Mermaid cuts off a title that is wider than the diagram.
    heading = wrapped([Line(sequence.title), *sequence.legend], MESSAGE_WIDTH)
    lines.append(f"Note over a0,a1: {mermaid_label([line.text for line in heading])}")
    for place in range(len(sequence.steps)):
        lines += [f"loop {FOR_EVER}"] * (place in sequence.loop[:1])
        lines += _mermaid_step(sequence, place)
        lines += ["end"] * (place in sequence.loop[-1:])
    return "sequenceDiagram\n" + "".join(f"  {line}\n" for line in lines)


def _mermaid_step(sequence: Sequence, place: int) -> Iterator[str]:
    """Mermaid cannot slant. So an arrow stands where it ends, and names the step that sent it."""

    def arrow(sender: str, shape: str, text: str) -> str:
        side = sequence.actors.index(sender)
        return f"a{side}{shape}a{1 - side}: {mermaid_label(label_lines(text, MESSAGE_WIDTH))}"

    def arrows(**shapes: str) -> Iterator[str]:
        for each in sequence.flights:
            if each.end == place and each.fate in shapes:
                remarks = filter(None, [f"from step {each.start + 1}", each.remark])
                yield arrow(each.sender, shapes[each.fate], f"{each.text}\n({', '.join(remarks)})")

    step = sequence.steps[place]
    yield from arrows(read="->>")
    if isinstance(step, Message):
        yield arrow(step.sender, "--x" if step.lost else "->>", step.text)
    else:
        sent = [Line(f"sends {each.text}") for each in sequence.flights if each.start == place]
        text = mermaid_label([line.text for line in _lines(step) + wrapped(sent, NOTE_WIDTH)])
        note = f"Note over a{sequence.actors.index(step.actor)}: {text}"
        tint = "220, 40, 40, 0.35" if step.marked else "240, 140, 0, 0.35"
        yield from [f"rect rgba({tint})", f"  {note}", "end"] if _stands_out(step) else [note]
    yield from arrows(lost="--x", pending="--)")


def to_dot(sequence: Sequence) -> str:
    page = _Page(sequence)
    y = 2.0 * LINE
    for place, step in enumerate(sequence.steps):
        if place in sequence.loop[:1]:
            loop_top, y = y, y + LINE + GAP
        y = page.message(step, y) if isinstance(step, Message) else page.note(step, place, y)
        if place in sequence.loop[-1:]:
            page.loop(loop_top, y + GAP)
            y += GAP
        y += GAP
    return page.finish(y + GAP)


def _stands_out(note: Note) -> bool:
    return note.marked or note.changed


def _lines(note: Note) -> list[Line]:
    return wrapped([Line(note.text), *note.details], NOTE_WIDTH)


_NOTE = {"fillcolor": drawing.PALE_YELLOW, "color": "#d4c37a"}
_CHANGED_NOTE = {**_NOTE, "color": drawing.RED, "penwidth": "2"}
_MARKED_NOTE = {**_CHANGED_NOTE, "fillcolor": drawing.PALE_RED}
_LABEL = {"shape": "plain", "fillcolor": "#ffffffd0"}  # An arrow may pass behind a label.
_SHORT_OF = {"read": 0.0, "lost": 0.3, "pending": 0.15}  # the share of the way that is not gone


class _Page:
    """Graphviz has no layout for sequences, so everything is placed here, with y downwards.

    Notes lie outside the two lifelines, which leaves the channel between them to the arrows.
    """

    def __init__(self, sequence: Sequence) -> None:
        self.sequence, self.nodes = sequence, 0
        self.x = dict(zip(sequence.actors, (0, CHANNEL), strict=True))
        self.middles: dict[int, float] = {}  # of each note, by its place
        self.departures: list[tuple[Flight, float]] = []
        heading = wrapped([Line(sequence.title)], TITLE_WIDTH)
        self.graph = graphviz.Digraph(
            "sequence",
            graph_attr={
                "layout": "nop",
                "splines": "line",
                "outputorder": "edgesfirst",
                "pad": "0.2",
                "label": rich_label(wrapped(sequence.legend, LEGEND_WIDTH), heading),
                "labelloc": "t",
                "labeljust": "l",
                "fontname": drawing.FONT,
                "fontsize": "12",
            },
            node_attr={
                "shape": "box",
                "style": "filled",
                "fontname": drawing.FONT,
                "fontsize": "12",
                "margin": "0",
                "height": "0",
                "width": "0",
            },
        )

    def note(self, note: Note, place: int, y: float) -> float:
        """Draw it from `y` down, with the labels of the frames that it sends. Return its foot."""
        lines, x = _lines(note), self.x[note.actor]
        height = LINE * len(lines) + 8
        middle = self.middles[place] = y + height / 2
        style = _MARKED_NOTE if note.marked else _CHANGED_NOTE if note.changed else _NOTE
        beside = (NOTE / 2 + 4) * (1 if x else -1)
        self._text(x + beside, middle, lines, NOTE, **style)
        below = y
        for flight in (each for each in self.sequence.flights if each.start == place):
            words = [Line(flight.text, drawing.BLUE), Line(flight.remark, drawing.GREY)]
            label = wrapped(words, MESSAGE_WIDTH)
            below = max(below + LINE * len(label), middle)
            inward = (12 + 3.2 * max(len(line.text) for line in label)) * (-1 if x else 1)
            self._text(x + inward, below - LINE * len(label) / 2 - 2, label, **_LABEL)
            self.departures.append((flight, below))
            below += GAP
        return max(y + height, below)

    def message(self, message: Message, y: float) -> float:
        lines = wrapped([Line(message.text)], MESSAGE_WIDTH)
        below = y + LINE * len(lines) + 6
        self._text(CHANNEL / 2, (y + below) / 2 - 2, lines, **_LABEL)
        self._arrow(message.sender, below, below, "lost" if message.lost else "read")
        return below

    def loop(self, top: float, foot: float) -> None:
        left, right = -NOTE - 14, CHANNEL + NOTE + 14
        corners = [(left, top), (right, top), (right, foot), (left, foot)]
        for start, end in zip(corners, corners[1:] + corners[:1], strict=True):
            self._line(start, end, arrowhead="none", color=drawing.ORANGE, penwidth="2")
        self._text(left + 62, top + 13, [Line(FOR_EVER, drawing.ORANGE)], **_LABEL)

    def finish(self, foot: float) -> str:
        for actor, x in self.x.items():
            name = wrapped([Line(actor)], ACTOR_WIDTH)
            self._text(x, 0, name, fillcolor=drawing.PALE_BLUE, width="1.4")
            self._line((x, 0), (x, foot), arrowhead="none", color="#b6bcc4")
        for flight, top in self.departures:
            end = self.middles[flight.end]
            if flight.fate == "pending":  # It ends below every step, in the order of sending.
                end = foot - GAP * sum(t > top and f.fate == "pending" for f, t in self.departures)
            self._arrow(flight.sender, top, max(end, top + GAP), flight.fate, drawing.BLUE)
        source: str = self.graph.source
        return source

    def _arrow(
        self, sender: str, top: float, foot: float, fate: str, colour: str = drawing.INK
    ) -> None:
        start = self.x[sender]
        end = start + (CHANNEL - 2 * start) * (1 - _SHORT_OF[fate])
        head = {"read": "normal", "lost": "none", "pending": "empty"}[fate]
        style = "solid" if fate == "read" else "dashed"
        self._line((start, top), (end, foot), arrowhead=head, style=style, color=colour)
        for rise in (6, -6) if fate == "lost" else ():
            cross = (end - 6, foot - rise), (end + 6, foot + rise)
            self._line(*cross, arrowhead="none", color=drawing.RED, penwidth="2")

    def _text(self, x: float, y: float, lines: list[Line], span: int = 0, /, **style: str) -> str:
        self.nodes += 1
        self.graph.node(
            f"n{self.nodes}", rich_label(lines, width=span), pos=f"{x:.0f},{-y:.0f}", **style
        )
        return f"n{self.nodes}"

    def _line(self, start: tuple[float, float], end: tuple[float, float], **style: str) -> None:
        ends = (self._text(x, y, [], shape="point", style="invis") for x, y in (start, end))
        self.graph.edge(*ends, **style)
