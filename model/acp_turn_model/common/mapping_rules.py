"""The client's three mapping steps as rules: one for each row of the stop-reason tables."""

from typing import get_args

from acp_turn_model.common.stop_reasons import (
    ENDING_FOR_ANSWER,
    ENDING_FOR_CAUSE,
    ENDING_FOR_TRIGGER,
    Ending,
)
from acp_turn_model.common.vocabulary import Cause
from acp_turn_model.language.rules import Rule, rule

MAPPING = ("map_trigger", "map_cause", "map_stop_reason")

REASONS = {
    "M-wall": "A deadline stays a timeout, however well the agent cooperates.",
    "M-idle": "A silent agent timed out, whatever it says once it is cancelled.",
    "M-user": "The user stopped the turn, even if the agent's answer crossed the cancel.",
    "M-abort": "The caller's own task was cancelled, which is not the user's choice.",
    "M-max-total-turns": "Some agents answer `end_turn` at this limit, and only the cause tells.",
    "M-max-total-tokens": "`max_tokens` alone does not tell a shared limit from an output cap.",
    "M-token-budget": "The agent spent its own output tokens before it finished.",
    "M-compaction-failed": "ACP has no stop reason for a context that could not be shortened.",
    "M-end-turn": "The agent finished, and nothing says otherwise.",
    "M-max-tokens": "Work that a token limit cut short is not a success.",
    "M-max-turn-requests": "Work that a request limit cut short is not a success.",
    "M-refusal": "A refusal is neither a success nor a failure of the agent.",
    "M-cancelled": "An agent may stop on its own account, with no cancel from this client.",
    "M-error-cancelled": "ACP uses error -32800 for a request that its receiver gave up.",
    "M-error": "An error code, known or not, is a failure.",
    "M-no-answer": "With no trigger and no answer, the connection failed.",
    "M-unrecognised": "A stop reason that is missing or unknown is never a success.",
}


def _row(variable: str, value: str, source: str, ending: Ending) -> Rule:
    id = "M-no-answer" if value == "none" else f"M-{value.replace('_', '-')}"
    return rule(
        id, source, "map",
        guard={variable: value},
        assign={"verdict": ending.verdict, "stop_condition": ending.stop_condition or "none"},
        outputs=("finish",),
        dest="done",
        level="must" if value == "error" else "policy",
        basis="ACP-unknown-error" if value == "error" else None,
        reason=REASONS[id],
    )  # fmt: skip


RULES = (
    *(_row("trigger", key, "map_trigger", row) for key, row in ENDING_FOR_TRIGGER.items()),
    rule(
        "M-no-trigger", "map_trigger", "map",
        guard={"trigger": "none"},
        dest="map_cause",
        reason="The client did not end the turn, so the agent's account decides.",
    ),
    *(_row("cause", key, "map_cause", row) for key, row in ENDING_FOR_CAUSE.items()),
    rule(
        "M-no-limit", "map_cause", "map",
        guard={"cause": ["none", *(c for c in get_args(Cause) if c not in ENDING_FOR_CAUSE)]},
        dest="map_stop_reason",
        reason="Only a limit says more than the stop reason does.",
    ),
    *(_row("answer", key, "map_stop_reason", row) for key, row in ENDING_FOR_ANSWER.items()),
)  # fmt: skip
