"""The parts of each version of ACP, by its number.

Each part is imported when it is first asked for, so that a command pays only for what it uses.
"""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from acp_turn_model.language.rules import Clause, Rule

if TYPE_CHECKING:
    from acp_turn_model.designs import Shelf
    from acp_turn_model.language.spec import Spec
    from acp_turn_model.v1.stories import Story

PROTOCOLS = (1, 2)


def _part(protocol: int, module: str) -> Any:
    return import_module(f"acp_turn_model.v{protocol}.{module}")


def intended(protocol: int) -> "Spec":
    return cast("Spec", _part(protocol, "spec").INTENDED)


def shelf(protocol: int) -> "Shelf":
    return cast("Shelf", _part(protocol, "designs").SHELF)


def load_design(name_or_path: str | Path, protocol: int | None = None) -> "Spec":
    """With no protocol, it is the one that ships the design or that the file states, or else 1."""
    from acp_turn_model.designs import InvalidDesign
    from acp_turn_model.designs.reading import stated_protocol

    name, path = str(name_or_path), Path(name_or_path)
    if name in ("intended", *shelf(protocol or 1).shipped):
        return shelf(protocol or 1).load(name)
    if path.is_file():
        return shelf(protocol or (2 if stated_protocol(path) == 2 else 1)).load(path)
    owner = next((each for each in PROTOCOLS if name in shelf(each).shipped), None)
    if owner and protocol:
        raise InvalidDesign(f"{name} is for ACP v{owner}, and not for v{protocol}")
    return shelf(owner or protocol or 1).load(name)


def stories(protocol: int) -> "list[Story]":
    """The main ways in which a turn ends."""
    return cast("list[Story]", _part(protocol, "stories").STORIES)


def rejected_points(protocol: int) -> Mapping[str, str]:
    """Why each rejected design's counterexample matters."""
    return cast("Mapping[str, str]", _part(protocol, "stories").REJECTED_POINTS)


@cache
def register(protocol: int) -> Mapping[str, Rule | Clause]:
    """Every rule and clause, by id."""
    rules = (*_part(protocol, "client").CLIENT.rules, *_part(protocol, "agent").AGENT.rules)
    return {**{rule.id: rule for rule in rules}, **_part(protocol, "clauses").CLAUSES}
