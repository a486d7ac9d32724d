"""Boxes and arrows, as DOT and as a Mermaid flowchart."""

from dataclasses import dataclass, field

import graphviz

from acp_turn_tools.diagrams import drawing
from acp_turn_tools.diagrams.drawing import INK, Drawing, Line, mermaid_label, rich_label, wrapped

LABEL_WIDTH = 90  # in characters
NO_REWRAPPING = '%%{init: {"flowchart": {"wrappingWidth": 700}}}%%'  # Mermaid would split ids


@dataclass
class Node:
    heading: str
    lines: list[Line] = field(default_factory=list)
    fill: str = drawing.PALE_GREY


@dataclass(frozen=True)
class Edge:
    source: str
    dest: str
    lines: list[Line]
    colour: str = drawing.GREY
    bold: bool = False
    dashed: bool = False


@dataclass(frozen=True)
class Graph:
    title: str
    legend: list[Line]
    nodes: dict[str, Node]
    edges: list[Edge]
    direction: str = "TB"
    ranks: tuple[tuple[str, ...], ...] = ()  # each is a row, or a column if the direction is LR
    mermaid_direction: str | None = None  # if Mermaid, which has no ranks, needs another

    def draw(self) -> Drawing:
        return Drawing(dot=self._dot(), mermaid=self._mermaid())

    def _dot(self) -> str:
        font = {"fontname": drawing.FONT, "fontsize": "12"}
        graph = graphviz.Digraph(
            "model",
            graph_attr={
                **font,
                "label": _html(self.legend, heading=self.title, size=18),
                "labelloc": "t",
                "labeljust": "l",
                "rankdir": self.direction,
                "ranksep": "0.3",
                "pad": "0.2",
            },
            node_attr={**font, "shape": "box", "style": "rounded,filled", "height": "0.3"},
            edge_attr=font,
        )
        for name, node in self.nodes.items():
            graph.node(name, _html(node.lines, heading=node.heading), fillcolor=node.fill)
        for rank in self.ranks:
            with graph.subgraph(graph_attr={"rank": "same"}) as same:
                for name in rank:
                    same.node(name)
        for edge in self.edges:
            graph.edge(
                edge.source,
                edge.dest,
                _html(edge.lines, on_white=True),
                color=edge.colour,
                penwidth="2.5" if edge.bold else None,
                weight="4" if edge.bold else None,
                style="dashed" if edge.dashed else None,
            )
        source: str = graph.source
        return source

    def _mermaid(self) -> str:
        lines = [
            f'legend["{_headed(self.title, self.legend)}"]',
            "style legend fill:none,stroke:none",
        ]
        for name, node in self.nodes.items():  # The prefix keeps a name from being a keyword.
            lines.append(f'n_{name}("{_headed(node.heading, node.lines)}")')
            lines.append(f"style n_{name} fill:{node.fill},stroke:{INK},color:{INK}")
        for number, edge in enumerate(self.edges):
            arrow = "-.->" if edge.dashed else "==>" if edge.bold else "-->"
            label = f'|"{_text(edge.lines)}"|' if _wrapped(edge.lines) else ""
            lines.append(f"n_{edge.source} {arrow}{label} n_{edge.dest}")
            if edge.colour != drawing.GREY:
                lines.append(f"linkStyle {number} stroke:{edge.colour}")
        direction = self.mermaid_direction or self.direction
        return f"{NO_REWRAPPING}\nflowchart {direction}\n" + "".join(f"  {x}\n" for x in lines)


def _wrapped(lines: list[Line]) -> list[Line]:
    return wrapped(lines, LABEL_WIDTH)


def _html(lines: list[Line], heading: str = "", size: int = 14, on_white: bool = False) -> str:
    return rich_label(_wrapped(lines), _wrapped([Line(heading)]), size=size, on_white=on_white)


def _text(lines: list[Line]) -> str:
    return mermaid_label([line.text for line in _wrapped(lines)])


def _headed(heading: str, lines: list[Line]) -> str:
    return f"<b>{_text([Line(heading)])}</b>" + (f"<br/>{_text(lines)}" if lines else "")
