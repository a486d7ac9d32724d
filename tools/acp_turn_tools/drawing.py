"""A diagram as DOT, Mermaid or SVG, and how to put text into each so that it stays text."""

import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from textwrap import wrap
from typing import Literal

import graphviz

from acp_turn_tools.terminal import BadInput, file_errors, one_line

Format = Literal["dot", "mermaid", "svg"]
FORMATS: dict[str, Format] = {".dot": "dot", ".mmd": "mermaid", ".svg": "svg"}

LONGEST_LABEL = 600
FONT = "Helvetica"
INK, GREY, BLUE, RED = "#1f2328", "#6e7781", "#0b5cad", "#c4232c"
PALE_GREY, PALE_BLUE, PALE_RED, PALE_YELLOW = "#f3f4f6", "#dcebfb", "#ffe3e1", "#fff8d6"

# All but words and harmless punctuation. A colon can start a directive, as in "wrap:".
_MERMAID_SYNTAX = re.compile(r"[^\w .,()/=+'?!:…-]|:(?! )|(?<=wrap):", re.IGNORECASE)


@dataclass(frozen=True)
class Drawing:
    dot: str
    mermaid: str

    def render(self, format: Format) -> str:
        if format == "svg":
            return svg(self.dot)
        return self.dot if format == "dot" else self.mermaid

    def save(self, path: Path) -> None:
        text = self.render(format_of(path))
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
    return picture + svg_stamp(dot)


def svg_stamp(dot: str) -> str:
    """An SVG's last line. It names the source, since the picture varies with Graphviz's version."""
    return f"<!-- Drawn from the DOT with SHA-256 {sha256(dot.encode()).hexdigest()} -->\n"


def label_lines(text: str, width: int) -> list[str]:
    """Text as the lines of a label, cut short if it is very long."""
    if len(text) > LONGEST_LABEL:
        text = text[:LONGEST_LABEL] + "…"
    return [
        line
        for paragraph in text.split("\n")
        for line in wrap(one_line(paragraph), width, break_on_hyphens=False)
    ]


def dot_label(lines: list[str]) -> str:
    # Graphviz reads backslashes and entities in a label, and XML has no U+FFFE or U+FFFF.
    plain = (re.sub("[\ufffe\uffff]", "\ufffd", line).replace("&", "&amp;") for line in lines)
    label: str = graphviz.nohtml("\\n".join(map(graphviz.escape, plain)))
    return label


def mermaid_label(lines: list[str]) -> str:
    escaped = (_MERMAID_SYNTAX.sub(lambda match: f"#{ord(match[0])};", line) for line in lines)
    return "<br/>".join(escaped) or "#32;"
