"""What a design must keep to, in plain words. The observers in `common/world/` say it exactly."""

from typing import get_args

from acp_turn_model.common.vocabulary import Verdict
from acp_turn_model.language.composition import STRUCTURE
from acp_turn_model.language.expressions import parse
from acp_turn_model.language.model import LeadsTo, Possible, Property

_ENDINGS = {
    **{
        f"ends as `{verdict}`": f"client.verdict == '{verdict}'" for verdict in get_args(Verdict)
    },
    "times out and keeps its usage": "client.verdict == 'timed_out' and client.usage == 'response'",
    "completes its last turn": "client.verdict == 'completed' and turn == bounds.turns",
}  # fmt: skip

STOPPING = {
    "one-cancel": Property(
        "A trigger queues exactly one cancel, before any local cancellation, unless the prompt "
        "was withdrawn. Nothing else queues one."
    ),
    "grace-kept": Property(
        "After a trigger, the seal comes only on the answer, end of output, a failed prompt "
        "write, abort or grace expiry."
    ),
    "evidence-kept": Property(
        "What was read before the seal is in the outcome, and stays there. What comes later is "
        "kept apart."
    ),
    "within-budget": Property(
        "From trigger to done a timer is always armed, and the durations armed sum to at most "
        "`cleanup`."
    ),
    "turn-ends": Property(
        "A turn that has a wall deadline, or was triggered, ends, with no fairness asked of the "
        "agent.",
        leads_to=LeadsTo(
            parse("must_end"), parse("not must_end"), ("client",), "the turn never ends"
        ),
    ),
    "deadlines-armed": Property(
        "Until a trigger, the wall timer runs to the end of the turn, and the idle timer to the "
        "seal. Housekeeping does not restart it."
    ),
    "sealed-for-cause": Property(
        "With no trigger, nothing is sealed while an answer can still come. Once none can, or on "
        "an abort, the seal comes at once."
    ),
    "updates-delivered": Property(
        "Each update reaches the callback once. With no trigger the drain lasts while the callback "
        "makes progress, and only its timer or the caller cuts it short."
    ),
    "drain-ends": Property(
        "A timer bounds the drain, and it ends with the turn's tasks. With no trigger, it also "
        "ends on the wall deadline, a cancel or an abort."
    ),
}

OUTCOME = {
    "timeout-stays": Property("A deadline stays a timeout."),
    "nothing-invented": Property(
        "Tool statuses and stop reasons come only from the agent, and usage only from a spend "
        "carrier."
    ),
    "exact-cause": Property("With no trigger, the exact limit reaches the stop condition."),
    "success-earned": Property(
        "Every outcome has a verdict. Only finished work is answered `end_turn`, and only that "
        "answer, with no trigger and no cause against it, is `completed`."
    ),
    "verdict-follows": Property(
        "Each verdict, stop condition and trigger is given if, and only if, that is what happened."
    ),
    "one-outcome": Property("A turn finishes once."),
    "every-ending": Property(
        "Some run ends in each verdict, some timeout keeps its usage, and some run completes its "
        "last turn.",
        possible=tuple(
            Possible(parse(f"not calling and {test}"), f"No run {words}.")
            for words, test in _ENDINGS.items()
        ),
    ),
}

SESSION = {
    "run-or-refused": Property(
        "Each submission is either run or refused. No prompt is sent for a turn that has ended, "
        "or to an agent that is known to be gone."
    ),
    "session-free": Property("A session with no work under way and no answer owed takes a prompt."),
    "turns-apart": Property("No cancel, timer, update or answer of one turn acts on the next."),
    "permissions-answered": Property(
        "Each permission request has one answer queued, and no grant is queued after a trigger.",
        "must",
        "ACP-permission-cancelled",
    ),
    "user-decides": Property(
        "While a turn runs, each permission request goes to the user, unless it is withdrawn, and "
        "the user's choice goes to the agent. Nobody else chooses."
    ),
}

ANSWERING = {
    "one-answer": Property(
        "The agent starts or refuses each prompt, and answers it exactly once if its engine stops.",
        "must",
        "ACP-answer",
    ),
    "limits-told": Property(
        "Each of the four limit causes is answered as that limit, never `end_turn`.",
        "must",
        "ACP-stop-reason",
    ),
    "cancel-answered": Property(
        "If a conforming agent answers after reading a cancel, it answers `cancelled`.",
        "must",
        "ACP-cancelled",
    ),
    "answer-follows": Property(
        "The answer and its snapshot say why the engine stopped. Only a cancel's grace lets the "
        "agent answer before it has."
    ),
    "cancel-bounded": Property(
        "An agent that can write answers a cancel, even if its engine never stops.",
        leads_to=LeadsTo(
            parse("heard_cancel"),
            parse("not heard_cancel or not engine_can_write()"),
            ("agent",),
            "the cancel is never answered",
        ),
    ),
    "updates-sent": Property(
        "The agent sends each update and request of a running engine once, and no others."
    ),
    "agent-tidy": Property(
        "A conforming agent cancels its engine on reading a cancel, withdraws a request that it "
        "drops, and closes its tool calls before it answers, but none that is still at work."
    ),
    "close-answered": Property(
        "`session/close` gets one response, straight behind the answer to any open prompt."
    ),
}

PROPERTIES = STOPPING | OUTCOME | SESSION | ANSWERING | STRUCTURE
