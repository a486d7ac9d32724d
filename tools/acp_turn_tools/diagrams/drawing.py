"""A diagram as DOT, Mermaid or SVG, and how to put text into each so that it stays text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from html import escape
from pathlib import Path
from textwrap import wrap
from typing import Literal, NamedTuple

import graphviz

from acp_turn_tools.terminal import BadInput, file_errors, one_line

Format = Literal["dot", "mermaid", "svg"]
FORMATS: dict[str, Format] = {".dot": "dot", ".mmd": "mermaid", ".svg": "svg"}

LONGEST_LABEL = 600
FONT = "Helvetica"
INK, GREY = "#1f2328", "#6e7781"
BLUE, GREEN, ORANGE, RED = "#0b5cad", "#1a7f37", "#a86400", "#c4232c"
PALE_GREY, PALE_BLUE, PALE_RED, PALE_YELLOW = "#f3f4f6", "#dcebfb", "#ffe3e1", "#fff8d6"

_STAMP = "<!-- SHA-256 of the DOT source and the SVG above: "

# All but words and harmless punctuation. A colon can start a directive, as in "wrap:".
_MERMAID_SYNTAX = re.compile(r"[^\w .,()/=+'?!:…-]|:(?! )|(?<=wrap):", re.IGNORECASE)


class Line(NamedTuple):
    text: str
    colour: str = INK


@dataclass(frozen=True)
class Drawing:
    dot: str
    mermaid: str

    def render(self, format: Format) -> str:
        if format == "svg":
            return svg(self.dot)
        return self.dot if format == "dot" else self.mermaid

    def save(self, path: Path, format: Format | None = None) -> None:
        text = self.render(format or format_of(path))
        with file_errors():
            path.write_text(text, encoding="utf-8", newline="\n")


def format_of(path: Path) -> Format:
    if path.suffix.lower() not in FORMATS:
        raise BadInput(f"{path}: a diagram's name must end in one of: {', '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()]


def svg(dot: str) -> str:
    try:
        picture: str = graphviz.Source(dot).pipe(format="svg", encoding="utf-8", quiet=True)
    except graphviz.ExecutableNotFound:
        raise BadInput(
            "SVG needs the `dot` program. Install Graphviz: `apt install graphviz`, "
            "`brew install graphviz` or `winget install graphviz`. DOT and Mermaid work without it."
        ) from None
    except graphviz.CalledProcessError as error:
        raise BadInput(f"Graphviz could not draw the diagram: {error.stderr}") from None
    return _stamped(picture, dot)


def is_drawn_from(svg: str, dot: str) -> bool:
    """Judge by the stamp, because each version of Graphviz draws the same DOT differently."""
    return svg == _stamped(svg.rpartition(_STAMP)[0], dot)


def _stamped(picture: str, dot: str) -> str:
    return f"{picture}{_STAMP}{sha256((dot + picture).encode()).hexdigest()} -->\n"


def label_lines(text: str, width: int) -> list[str]:
    """Text as the lines of a label, cut short if it is very long."""
    if len(text) > LONGEST_LABEL:
        text = text[:LONGEST_LABEL] + "…"
    return [
        line
        for paragraph in text.split("\n")
        for line in wrap(one_line(paragraph), width, break_on_hyphens=False)
    ]


def wrapped(lines: Iterable[Line], width: int) -> list[Line]:
    return [Line(part, colour) for text, colour in lines for part in label_lines(text, width)]


def rich_label(
    lines: Iterable[Line],
    heading: Iterable[Line] = (),
    *,
    size: int = 14,
    on_white: bool = False,
    width: int = 0,
) -> str:
    """A label in Graphviz's own markup, which alone can colour one line of several."""
    cells = [f'<font point-size="{size}"><b>{_markup(text)}</b></font>' for text, _ in heading]
    cells += [f'<font color="{colour}">{_markup(text)}</font>' for text, colour in lines]
    fill = ' bgcolor="white"' if on_white else ""  # An edge may pass behind a label.
    rows = "".join(f'<tr><td{fill} align="left">{cell}</td></tr>' for cell in cells)
    margin = 'border="3" color="transparent" cellborder="0" cellspacing="0" cellpadding="1"'
    margin += f' width="{width}"' if width else ""
    return f"<<table {margin}>{rows}</table>>" if rows else ""


def _markup(text: str) -> str:
    # Graphviz reads backslashes in a label, and XML has no U+FFFE or U+FFFF.
    return escape(re.sub("[\ufffe\uffff]", "\ufffd", text)).replace("\\", "\\\\")


def mermaid_label(lines: list[str]) -> str:
    escaped = (_MERMAID_SYNTAX.sub(lambda match: f"#{ord(match[0])};", line) for line in lines)
    return "<br/>".join(escaped) or "#32;"
