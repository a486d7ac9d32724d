"""Test vectors: scripts, each with what the timed model does on it."""

from functools import cache
from pathlib import Path

from acp_turn_tools.vectors.agent_schema import AgentVectors
from acp_turn_tools.vectors.schema import ClientVectors

SIDES = ("client", "agent")
COMMITTED = Path(__file__).parent / "committed"  # a link to the checkout's vectors/


@cache
def client_vectors() -> ClientVectors:
    """The committed cases, as a port loads them."""
    return ClientVectors.model_validate_json((COMMITTED / "client.json").read_bytes())


@cache
def agent_vectors() -> AgentVectors:
    return AgentVectors.model_validate_json((COMMITTED / "agent.json").read_bytes())


def shipped() -> dict[str, str]:
    """The text of each file that `generate` last wrote, by its name."""
    return {path.name: path.read_text(encoding="utf-8") for path in COMMITTED.glob("*.json")}


def files() -> dict[str, str]:
    """The text of each file, made afresh from the model, by its path in a checkout."""
    from acp_turn_tools.vectors.generate import text  # It needs the checker, and loading does not.

    return {
        f"vectors/{side}{suffix}": text(side, schema=schema)
        for side in SIDES
        for suffix, schema in ((".json", False), (".schema.json", True))
    }
