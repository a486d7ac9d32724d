"""The parts of each version of ACP, by its number.

Each part is imported when it is first asked for, so that a command pays only for what it uses.
"""

from collections.abc import Mapping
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


def load_design(name_or_path: str, protocol: int | None = None) -> "Spec":
    """With no protocol, it is the one that ships the design or that the file states, or else 1."""
    from acp_turn_model.designs.reading import stated_protocol

    if protocol is None and name_or_path not in shelf(1).shipped:
        path = Path(name_or_path)
        is_v2 = stated_protocol(path) == 2 if path.is_file() else path.name in shelf(2).shipped
        protocol = 2 if is_v2 else 1
    return shelf(protocol or 1).load(name_or_path)


def stories(protocol: int) -> "list[Story]":
    """The main ways in which a turn ends."""
    return cast("list[Story]", _part(protocol, "stories").STORIES)


def rejected_points(protocol: int) -> Mapping[str, str]:
    """Why each rejected design's counterexample matters."""
    return cast("Mapping[str, str]", _part(protocol, "stories").REJECTED_POINTS)


def register(protocol: int) -> Mapping[str, Rule | Clause]:
    """Every rule and clause, by id."""
    return cast("Mapping[str, Rule | Clause]", _part(protocol, "register").REGISTER)
