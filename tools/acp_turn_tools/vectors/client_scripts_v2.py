"""The inputs of the client's vectors for what v2 adds. `restating.py` has those that it shares."""

from acp_turn_model.common.caps import Caps
from acp_turn_model.common.vocabulary import REQUEST_CANCELLED
from acp_turn_model.timed import frames as f
from acp_turn_model.timed.frames_v2 import (
    ack,
    echo,
    idle,
    permission_request,
    restate,
    running,
    say,
    state,
    tool_content,
)
from acp_turn_model.timed.script import (
    Abort,
    Cancel,
    ClientInput,
    Decide,
    EndOutput,
    Json,
    Submit,
    Writes,
)
from acp_turn_tools.vectors.client_frames import (
    USAGE,
    Scripts,
    agent,
    answered,
    cost,
    failure,
    spend,
)

BEGUN = (echo(1), ack(1), running())
FINISHED = idle("end_turn", usage=USAGE)
CANCELLED = idle("cancelled", usage=USAGE)
# It is not the turn's, and shows in an outcome that takes anything from it.
OTHERS = idle("refusal", usage=f.usage(9000, 900))
SECOND_TURN = (
    echo(2),
    ack(2),
    running(),
    say("Again.", "a2"),
    idle("end_turn", usage=f.usage(7, 3)),
)
GIVEN_UP = failure(REQUEST_CANCELLED)
UNKNOWN = state("unknown")
ASK = permission_request("ask-1")
OPEN_TOOL = f.tool_update("t1", title="Run t1", kind="execute", status="in_progress")


def one_by_one(*frames: Json | str, start: int = 500) -> list[ClientInput]:
    """Each frame comes alone, so that a turn which ends on the wrong one ends at the wrong time."""
    return [agent(start + 500 * index, frame) for index, frame in enumerate(frames)]


def turn(*frames: Json) -> list[ClientInput]:
    return [Submit(0), *one_by_one(*frames)]


def worked(*frames: Json | str) -> list[ClientInput]:
    return answered(*BEGUN, *frames, FINISHED)


def crossing(*frames: Json) -> list[ClientInput]:
    """The user cancels before anything is read. A second turn shows if the session is free."""
    late = 1000 + 500 * len(frames)
    return [
        Submit(0), Cancel(500, 1), *one_by_one(*frames, start=1000), Submit(late),
        agent(late + 500, *SECOND_TURN),
    ]  # fmt: skip


ORDERS: Scripts = {
    "echo-ack-running-idle": turn(*BEGUN, say("Done."), FINISHED),
    "running-ahead-of-an-echo-in-chunks": turn(
        running(), *[echo(1, "user_message_chunk")] * 2, ack(1), FINISHED
    ),
    "ack-ahead-of-the-echo": turn(ack(1), echo(1), running(), FINISHED),
    "ack-behind-the-idle": turn(echo(1), running(), FINISHED, ack(1)),
    "first-ending-behind-the-echo-is-the-answer": turn(
        echo(1), running(), FINISHED, running(), OTHERS, ack(1)
    ),
    "ending-ahead-of-the-echo-is-not-the-answer": turn(running(), OTHERS, *BEGUN, FINISHED),
    "ack-overtakes-an-earlier-ending": [
        *worked(), Submit(1000), *one_by_one(ack(2), running(), OTHERS, start=1500),
        agent(3000, echo(2), running(), FINISHED),
    ],
    "ack-is-not-the-end": [Submit(0, wall=1500), agent(500, *BEGUN), agent(2000, CANCELLED)],
    "ack-with-no-work-ends-by-a-deadline": [Submit(0, wall=1000, cleanup=1750), agent(500, ack(1))],
    "held-prompt-ends-by-a-deadline": [Submit(0, wall=1000), agent(1500, GIVEN_UP)],
    "second-ack-changes-nothing": turn(
        *BEGUN, f.result(f.prompt_id(1), messageId="u9"), GIVEN_UP, FINISHED
    ),
}  # fmt: skip

ECHOES: Scripts = {
    "foreign-echo-behind-the-ack": turn(
        ack(1), echo(9), running(), OTHERS, echo(1), running(),
        FINISHED,
    ),
    "foreign-echo-ahead-of-the-ack": turn(echo(9), running(), OTHERS, *BEGUN, FINISHED),
    "foreign-echo-amid-the-work": turn(*BEGUN, echo(9), FINISHED),
    "agent-with-no-echo-ends-behind-the-ack": turn(ack(1), running(), FINISHED),
    "ack-with-no-id-takes-any-echo": turn(echo(9), running(), FINISHED, f.result(f.prompt_id(1))),
    "ack-with-no-id-waits-for-an-echo": [
        agent(0, echo(8)), Submit(500),
        *one_by_one(f.result(f.prompt_id(1)), running(), OTHERS, start=1000),
        agent(2500, echo(9), running(), FINISHED),
    ],
    "own-work-makes-the-echo-needed": [
        agent(0, running(), OTHERS), Submit(500), agent(1000, ack(1), running(), OTHERS),
        agent(1500, echo(1), running(), FINISHED),
    ],
    "own-work-behind-a-failed-write-makes-the-echo-needed": [
        Writes(0, "fail"), Submit(0), Writes(500, "flow"), agent(500, running()), Submit(1000),
        agent(1500, OTHERS), agent(2000, ack(2), running(), OTHERS),
        agent(2500, echo(2), running(), FINISHED),
    ],
}  # fmt: skip

STATES: Scripts = {
    "repeated-idle-ahead-of-the-ack-ends-nothing": turn(OTHERS, *BEGUN, FINISHED),
    "repeated-idle-behind-the-ack-ends-nothing": turn(echo(1), ack(1), OTHERS, running(), FINISHED),
    "repeated-idles-usage-is-not-counted": turn(
        OTHERS, echo(1), ack(1), OTHERS, running(), idle("end_turn")
    ),
    "repeated-idle-spares-the-next-turn": [
        *worked(FINISHED), Submit(1000), agent(1500, FINISHED), agent(2000, *SECOND_TURN)
    ],
    "idle-behind-unknown-is-doubted": turn(*BEGUN, spend(f.usage(5, 1)), UNKNOWN, FINISHED),
    "unknown-ends-nothing": turn(*BEGUN, UNKNOWN, running(), FINISHED),
    "any-other-state-is-work": turn(echo(1), ack(1), state("_compacting"), FINISHED),
    "state-of-no-string-is-ignored": turn(echo(1), ack(1), state(7), OTHERS, running(), FINISHED),
    "another-sessions-idle-ends-nothing": turn(*BEGUN, state("idle", "session-2"), FINISHED),
    "ack-is-not-activity": [
        Submit(0, idle=1000), agent(500, ack(1)), agent(2000, echo(1), running(), CANCELLED)
    ],
    "requires-action-does-not-suspend-idle": [
        Submit(0, idle=1500), agent(500, *BEGUN), agent(1000, state("requires_action")),
        agent(1500, f.update("cursor_update")), agent(2500, CANCELLED),
    ],
}  # fmt: skip

ENDINGS: Scripts = {
    "idle-with-no-reason-is-not-success": answered(*BEGUN, state("idle", usage=USAGE)),
    "idle-with-a-custom-reason-is-not-success": answered(*BEGUN, idle("_out_of_credit")),
    "idle-with-error-is-a-failure": answered(
        *BEGUN, idle("error", usage=USAGE, error={"code": -32603, "message": "No model"})
    ),
    "idle-with-error-needs-no-details": answered(*BEGUN, idle("error")),
    "error-beside-another-reason-is-ignored": answered(
        *BEGUN, idle("end_turn", error={"code": -32603, "message": "No model"})
    ),
    "cancelled-with-no-cancel": [
        *answered(*BEGUN, ASK), Decide(1000, "ask-1", "reject_once-2"), agent(1500, CANCELLED)
    ],
    "limit-outranks-a-failure": answered(*BEGUN, idle("error", _meta=f.snapshot("token_budget"))),
    "cancel-outranks-a-failure-and-a-limit": [
        *answered(*BEGUN), Cancel(1000, 1),
        agent(1500, idle("error", usage=USAGE, _meta=f.snapshot("token_budget"))),
    ],
    "rejection-ends-the-turn-at-once": answered(failure(-32602)),
    "rejection-amid-work-waits-for-the-idle": turn(running(), failure(-32603), FINISHED),
    "rejection-with-no-idle-keeps-its-own-usage": answered(failure(-32603, data={"usage": USAGE})),
    "states-behind-a-rejection-spare-the-next-turn": [
        *answered(failure(-32603)), Submit(1000), agent(1500, ack(2), running(), OTHERS),
        agent(2000, echo(2), running(), FINISHED),
    ],
}  # fmt: skip

CROSSINGS: Scripts = {
    "cancel-crosses-and-nothing-began": crossing(GIVEN_UP),
    "cancel-crosses-and-the-idle-precedes-the-error": crossing(running(), CANCELLED, GIVEN_UP),
    "cancel-crosses-and-the-error-precedes-the-idle": crossing(running(), GIVEN_UP, CANCELLED),
    "cancel-crosses-and-stops-the-work": crossing(running(), echo(1), ack(1), CANCELLED),
    "cancel-crosses-work-that-had-ended": crossing(*BEGUN, FINISHED),
    "cancel-crosses-and-no-state-follows": [
        Submit(0, cleanup=1750), Cancel(500, 1), agent(1000, echo(1), ack(1)), Submit(2500)
    ],
    "no-prompt-follows-an-unconfirmed-cancel": [
        Submit(0, wall=1000, cleanup=1750), agent(500, *BEGUN), Submit(3000),
        agent(3500, CANCELLED), Submit(4000), agent(4500, echo(3), ack(3), running(), FINISHED),
    ],
    "late-ack-lifts-the-fence": [
        Submit(0, wall=1000, cleanup=1750), agent(3000, echo(1), running(), CANCELLED),
        Submit(3500), agent(4000, ack(1)), Submit(4500),
        agent(5000, echo(3), ack(3), running(), FINISHED),
    ],
}  # fmt: skip

OWN_WORK: Scripts = {
    "prompt-is-kept-back-until-the-idle": [
        agent(0, running()), Submit(500), agent(1000, say("Mine.", "a0")), agent(1500, OTHERS),
        agent(2000, *BEGUN, FINISHED),
    ],
    "prompt-is-kept-back-while-the-state-is-unknown": [
        agent(0, UNKNOWN), Submit(500), agent(1000, OTHERS), agent(1500, *BEGUN, FINISHED)
    ],
    "prompt-that-is-kept-back-is-withdrawn": [
        agent(0, running()), Submit(500, wall=1000), agent(2000, OTHERS), Submit(2500),
        agent(3000, *SECOND_TURN),
    ],
    "output-ends-with-the-prompt-kept-back": [agent(0, running()), Submit(500), EndOutput(1000)],
    "own-work-takes-the-prompt-in": turn(running(), say("Mine.", "a0"), echo(1), ack(1), FINISHED),
    "background-work-lands-in-the-open-turn": [
        *answered(*BEGUN, OPEN_TOOL, idle("end_turn", background=[
            {"type": "tool_call", "toolCallId": "t1"}
        ])),
        agent(1000, spend(f.usage(50, 5))), Submit(1500),
        agent(2000, spend(f.usage(5, 1)), f.tool_update("t1", status="completed")),
        agent(2500, idle("end_turn", background=[])),
        agent(3000, echo(2), ack(2), running(), idle("end_turn")),
    ],
    "background-request-outside-a-turn-is-cancelled": [*worked(), agent(1000, ASK)],
}  # fmt: skip

USAGES: Scripts = {
    "idles-usage-replaces-token-usage": worked(spend(f.usage(5, 1)), spend(f.usage(6, 2))),
    "token-usage-is-summed-and-cumulative-usage-is-not": answered(
        *BEGUN, spend(f.usage(5, 1)), f.update("usage_update", cumulativeUsage=f.usage(900, 90)),
        spend(f.usage(6, 2)), idle("end_turn"),
    ),
    "idle-with-no-ack-keeps-its-usage": [
        Submit(0, wall=1000, cleanup=1750), agent(500, echo(1), running(), FINISHED)
    ],
    "idle-with-no-echo-keeps-its-usage-at-the-end-of-output": [
        *answered(running(), FINISHED, running(), idle("end_turn")), EndOutput(1000)
    ],
    "idle-with-no-ack-keeps-its-usage-at-an-abort": [*answered(running(), FINISHED), Abort(1000)],
    "ack-drops-the-usage-of-earlier-work": [*answered(running(), OTHERS, *BEGUN), EndOutput(1000)],
    "null-clears-the-cost": worked(cost(0.5), f.update("usage_update", cost=None)),
    "absent-cost-is-kept": worked(cost(0.5), f.update("usage_update", used=10)),
}  # fmt: skip

EVIDENCE: Scripts = {
    "messages-keep-the-order-of-first-mention": worked(say("A"), say("B", "a2"), say("C")),
    "message-replaces-its-chunks": worked(
        say("Wrong."), say(" Then", "a2"), restate("a1", "Ri", "gh"), say("t.")
    ),
    "null-content-clears-a-message": worked(
        say("A"), say("B", "a2"), say("C", "a3"), restate("a3"),
        f.update("agent_message", messageId="a1", content=None),
        f.update("agent_message", messageId="a2"),
    ),
    "text-with-no-id-is-one-message": worked(f.say("A"), say("B"), say("C", 7)),
    "thought-with-a-messages-id-is-not-text": worked(
        say("A"), f.update("agent_thought", messageId="a1", content=[f.text("Hmm")])
    ),
    "null-resets-a-tools-fields": worked(
        OPEN_TOOL, f.tool_update("t1", title=None, kind=None, status=None),
        f.tool_update("t2", status="cancelled"), f.tool_update("t2", status=None),
    ),
    "content-chunk-creates-a-call": worked(
        tool_content("t2"), f.tool_update("t3", status="paused"), f.tool_call("t4")
    ),
    "permissions-subject-is-a-tool-update": [
        Submit(0, on_update="returns"), agent(500, *BEGUN, ASK),
        Decide(1000, "ask-1", "allow_once-1"), agent(1500, FINISHED),
    ],
    "withdrawn-permission-is-answered-cancelled": [
        *answered(*BEGUN, ASK), agent(1000, f.cancel_request("ask-1")), agent(1500, FINISHED)
    ],
    "withdrawal-behind-a-cancel-gets-no-second-answer": [
        *answered(*BEGUN, ASK), Cancel(1000, 1), agent(1500, f.cancel_request("ask-1"), CANCELLED)
    ],
    "batch-gets-one-error": worked("[]", '[{"jsonrpc": "2.0", "id": 1, "method": "_a"}, 2]', "["),
}  # fmt: skip

SCRIPTS = ORDERS | ECHOES | STATES | ENDINGS | CROSSINGS | OWN_WORK | USAGES | EVIDENCE

WITH_CAPS: dict[str, tuple[Caps, list[ClientInput]]] = {
    "replaced-message-gives-its-room-back": (
        {"text_chars": 6}, worked(say("12345"), restate("a1", "ab"), say("cdefg", "a2"))
    ),
}  # fmt: skip
