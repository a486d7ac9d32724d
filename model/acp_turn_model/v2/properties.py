"""What a design of v2 must keep to beyond v1's properties. `world/` says it exactly."""

from dataclasses import replace

from acp_turn_model.language.composition import STRUCTURE
from acp_turn_model.language.model import Property
from acp_turn_model.v1.properties import PROPERTIES as V1

ADDED = {
    "own-ending": Property(
        "The client takes for its answer the idle that ended its prompt's work, once the "
        "acknowledgement is in too, or else an error, once the session is idle. It takes that at "
        "once, and nothing else."
    ),
    "prompt-at-rest": Property(
        "A prompt is queued only while the last state that was read is idle, and as soon as it is."
    ),
    "one-response": Property(
        "The agent holds each prompt until it gives it one response. An acknowledgement goes "
        "with the insertion.",
        "must",
        "ACP-answer",
    ),
    "held-dropped": Property(
        "A cancel or a close gives every held prompt error -32800. Only they, the end of the "
        "client's output and `$/cancel_request` do.",
        "must",
        "ACP-drop-held",
    ),
    "states-told": Property(
        "The agent reports `running` when it starts work, and the true state on a resume.",
        "must",
        "ACP-running",
    ),
}

CHANGED = {
    "one-answer": replace(
        V1["one-answer"],
        text="The agent ends each stretch of work with exactly one idle.",
        basis="ACP-idle",
    ),
    "limits-told": replace(V1["limits-told"], level="should"),
    "permissions-answered": replace(V1["permissions-answered"], level="policy", basis=None),
    "turns-apart": replace(
        V1["turns-apart"],
        text="No cancel, timer, update or answer of one turn acts on the next. What work with no "
        "prompt sends counts for whichever turn is open.",
    ),
}

PROPERTIES = {id: each for id, each in V1.items() if id not in STRUCTURE}
PROPERTIES |= CHANGED | ADDED | STRUCTURE
