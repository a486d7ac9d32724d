"""The little Markdown that the generated pages need, as GitHub reads it."""

from collections.abc import Iterable, Sequence


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(_cell, cells))} |" for cells in lines)


def _cell(text: str) -> str:
    return text.replace("|", "\\|").replace("\n", "<br>")


def lines(*parts: str) -> str:
    """The lines of a cell, without the empty ones."""
    return "\n".join(filter(None, parts))


def code(*names: str, between: str = ", ") -> str:
    return between.join(f"`{name}`" for name in names)


def define(id: str) -> str:
    """An id, as the target of links. GitHub lowers the case of anchors."""
    return f'<a id="{id.lower()}"></a>**{id}**'


def cite(*ids: str) -> str:
    return ", ".join(f"[{id}](#{id.lower()})" for id in ids)
