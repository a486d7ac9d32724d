"""What the rule tables decide, in the few situations that the wire can tell apart.

Each is found by running the model, once. The tables thus say which answer a cause or a cancel calls
for, and whether a client may send a second prompt, a second cancel, or a grant behind its cancel.
The audit's other checks state their clauses themselves, and a log's frames step no table. v2 has
these rules unchanged, so v1's tables serve for both.
"""

from functools import cache
from typing import Literal

from acp_turn_model.language.rules import Rule
from acp_turn_model.timed.machine import Machine
from acp_turn_model.v1.agent import AGENT
from acp_turn_model.v1.client import CLIENT

WirePhase = Literal["prompting", "cancel_sent"]


@cache
def agent_answer(cause: str, *, cancel_read: bool) -> tuple[Rule, str]:
    """The rule that picks the answer when the engine stops for this cause, and that answer."""
    agent = Machine(AGENT)
    agent.fire("prompt")
    if cancel_read:
        agent.fire("cancel")
    rule = agent.fire("engine_stopped", cause=cause)
    (output,) = agent.fire("flushed").outputs
    return rule, output.removeprefix("send_answer ")


@cache
def client_rule(phase: WirePhase, event: str, **fields: str) -> Rule:
    """The rule for an event while a prompt is unanswered."""
    client = Machine(CLIENT)
    client.fire("submit")
    client.fire("prompt_started")
    if phase == "cancel_sent":
        client.fire("trigger", by="user", turn="current")
    return client.fire(event, **fields)
