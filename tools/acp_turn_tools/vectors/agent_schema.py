"""The form of the agent's vector file. `schema.py` has what it shares with the client's."""

from typing import Annotated, Literal

from pydantic import Field

from acp_turn_model.timed.agent_script import AgentInput, SetUp
from acp_turn_tools.vectors.schema import Case, Expectation, Record, VersionFeature

AgentFeature = Literal[
    "several_turns",
    "permissions",
    "limits",
    "children",
    "cancel_request",
    "write_failure",
    "write_stall",
    "close",
    "stuck_engine",
    "withdrawal",
    "token_usage",
    "no_set_up",
    "split_frames",
    "bad_bytes",
    "caps",
]
Limit = Literal["max_total_turns", "max_total_tokens", "token_budget", "max_depth"]


class ExpectedEngine(Record):
    told_to_stop: bool
    child_causes: list[str]
    """Why each child stopped, as its parent is told."""


class AgentExpectation(Expectation):
    engines: list[ExpectedEngine]
    """One for each prompt that starts the engine."""


class AgentCase(Case):
    features: list[AgentFeature | VersionFeature]
    """What an agent, or the harness around it, must have in order to take this case."""
    limits: dict[Limit, int]
    set_up: SetUp = "plain"
    """Before the inputs, the client initializes and opens the session. With `token_usage` it opts
    in to those updates, and with `none` it does nothing."""
    inputs: list[Annotated[AgentInput, Field(discriminator="do")]]
    allowed: list[AgentExpectation]
    """A run must match one of these."""


class AgentVectors(Record):
    """Test cases for an ACP agent. `session-1` stands for the id that the agent gives the session,
    `$request-N` for the id of its own Nth request, and `$message-N` for that of the Nth prompt that
    it inserts."""

    version: Literal[1] = 1
    side: Literal["agent"] = "agent"
    cases: list[AgentCase]
