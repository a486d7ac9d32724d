"""The client's three mapping steps as rules: one for each row of the stop-reason tables."""

from typing import get_args

from acp_turn_model.common.stop_reasons import (
    ENDING_FOR_ANSWER,
    ENDING_FOR_CAUSE,
    ENDING_FOR_HIDDEN_CAUSE,
    ENDING_FOR_TRIGGER,
    Ending,
)
from acp_turn_model.common.vocabulary import Answer, Cause
from acp_turn_model.language.rules import Rule, rule

MAPPING = ("map_trigger", "map_cause", "map_stop_reason")
TELLING_CAUSES = (*ENDING_FOR_CAUSE, *ENDING_FOR_HIDDEN_CAUSE)

REASONS = {
    "M-wall": "A deadline stays a timeout, however well the agent cooperates.",
    "M-idle": "A silent agent timed out, whatever it says once it is cancelled.",
    "M-user": "The user stopped the turn, even if the agent's answer crossed the cancel.",
    "M-abort": "The caller's own task was cancelled, which is not the user's choice.",
    "M-max-total-turns": "Some agents answer `end_turn` at this limit, and only the cause tells.",
    "M-max-total-tokens": "`max_tokens` alone does not tell a shared limit from an output cap.",
    "M-token-budget": "The agent spent its own output tokens before it finished.",
    "M-compaction-failed": "ACP has no stop reason for a context that could not be shortened.",
    "M-hidden-error": "Some agents answer `end_turn` when their model has failed.",
    "M-hidden-refusal": "The agent's own account says that it did not do the work.",
    "M-hidden-cancelled": "The agent's own account says that it was stopped.",
    "M-end-turn": "The agent finished, and nothing says otherwise.",
    "M-max-tokens": "Work that a token limit cut short is not a success.",
    "M-max-turn-requests": "Work that a request limit cut short is not a success.",
    "M-refusal": "A refusal is neither a success nor a failure of the agent.",
    "M-cancelled": "An agent may stop on its own account, with no cancel from this client.",
    "M-error-cancelled": "ACP uses error -32800 for a request that its receiver gave up.",
    "M-error": "An error is a failure. ACP demands that only of a code that you do not know.",
    "M-no-answer": "With no trigger and no answer, the connection failed.",
    "M-unrecognised": "A stop reason that is missing or unknown is never a success.",
}


def _row(variable: str, value: str, source: str, ending: Ending) -> Rule:
    id = "M-no-answer" if value == "none" else f"M-{value.replace('_', '-')}"
    return _ending(id, source, {variable: value}, ending)


def _ending(id: str, source: str, guard: dict[str, str], ending: Ending) -> Rule:
    return rule(
        id, source, "map",
        guard=guard,
        assign={"verdict": ending.verdict, "stop_condition": ending.stop_condition or "none"},
        outputs=("finish",),
        dest="done",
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
    *(
        _ending(f"M-hidden-{key}", "map_cause", {"cause": key, "answer": "end_turn"}, row)
        for key, row in ENDING_FOR_HIDDEN_CAUSE.items()
    ),
    rule(
        "M-nothing-hidden", "map_cause", "map",
        guard={
            "cause": list(ENDING_FOR_HIDDEN_CAUSE),
            "answer": [answer for answer in get_args(Answer) if answer != "end_turn"],
        },
        dest="map_stop_reason",
        reason="The answer already admits that the work was not done.",
    ),
    rule(
        "M-no-limit", "map_cause", "map",
        guard={"cause": ["none", *(c for c in get_args(Cause) if c not in TELLING_CAUSES)]},
        dest="map_stop_reason",
        reason="No other cause says more than the stop reason does.",
    ),
    *(_row("answer", key, "map_stop_reason", row) for key, row in ENDING_FOR_ANSWER.items()),
)  # fmt: skip
