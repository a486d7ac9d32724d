"""Test vectors: scripts, each with what the timed model does on it."""

from functools import cache
from pathlib import Path

from acp_turn_model.protocols import PROTOCOLS
from acp_turn_tools.vectors.agent_schema import AgentVectors
from acp_turn_tools.vectors.schema import ClientVectors

SIDES = ("client", "agent")
COMMITTED = Path(__file__).parent / "committed"  # a link to the checkout's vectors/


def file_name(side: str, protocol: int = 1) -> str:
    return f"{side}.json" if protocol == 1 else f"{side}-v{protocol}.json"


def schema_name(side: str) -> str:
    """One schema holds for the cases of both versions."""
    return f"{side}.schema.json"


@cache
def client_vectors(protocol: int = 1) -> ClientVectors:
    """The committed cases, as a port loads them."""
    return ClientVectors.model_validate_json(shipped(protocol)[file_name("client", protocol)])


@cache
def agent_vectors(protocol: int = 1) -> AgentVectors:
    return AgentVectors.model_validate_json(shipped(protocol)[file_name("agent", protocol)])


def shipped(protocol: int = 1) -> dict[str, str]:
    """The text of each file that `generate` last wrote for this version, by its name."""
    names = (name for side in SIDES for name in (file_name(side, protocol), schema_name(side)))
    return {name: (COMMITTED / name).read_text(encoding="utf-8") for name in names}


def files() -> dict[str, str]:
    """The text of each file, made afresh from the model, by its path in a checkout."""
    from acp_turn_tools.vectors import generate  # It needs the checker, and loading does not.

    return {f"vectors/{schema_name(side)}": generate.schema(side) for side in SIDES} | {
        f"vectors/{file_name(side, protocol)}": generate.cases(side, protocol)
        for side in SIDES
        for protocol in PROTOCOLS
    }
