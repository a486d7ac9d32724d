"""Writes the generated regions of a page. The prose around them is written by hand."""

import re
from collections.abc import Mapping

from acp_turn_tools.terminal import BadInput

START = re.compile(r"<!-- generated: (\S+) -->")
END = "<!-- end -->"


def fill(name: str, text: str, regions: Mapping[str, str]) -> str:
    """The page with every region written afresh."""
    unplaced = dict(regions)
    result: list[str] = []
    inside = None  # the place of the region that is open
    for number, line in enumerate(text.split("\n"), 1):
        if start := START.fullmatch(line.strip()):
            if inside:
                break
            inside = f"{name}:{number}: the region {start[1]}"
            if start[1] not in unplaced:
                raise BadInput(f"{inside} is unknown, or appears twice")
            result += [line, "", unplaced.pop(start[1]), ""]
        elif line.strip() == END or not inside:
            inside = None
            result.append(line)
    if inside:
        raise BadInput(f"{inside} has no {END}")
    if unplaced:
        raise BadInput(f"{name} lacks the region <!-- generated: {next(iter(unplaced))} -->")
    return "\n".join(result)
