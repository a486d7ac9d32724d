"""The client's rules, from submission to the end of the drain. `mapping_rules.py` has the rest.

Three ideas carry the table. A trigger queues one cancel and starts the grace clock, and nothing
waits for that write. The seal closes the evidence, and only then are the turn's tasks stopped. The
fence (`prompt`) stays up until the agent has answered, even after the turn is done.
"""

from typing import get_args

from acp_turn_model.common.vocabulary import Trigger
from acp_turn_model.language.rules import impossible, rule

WAITING = ("prompting", "cancel_sent", "grace")
TRIGGERED = ("cancel_sent", "grace")
SEALED = ("draining", "done")
STARTED = (*WAITING, *SEALED)
TRIGGERS = get_args(Trigger)

CURRENT = {"event.turn": "current"}
EARLIER = {"event.turn": "earlier"}

NEW_TURN = {
    "prompt": "queued",
    "trigger": "none",
    "answer": "none",
    "cause": "none",
    "usage": "unavailable",
    "tools": "none",
    "verdict": "none",
    "stop_condition": "none",
}
ANSWERED = {"prompt": "settled", "answer": "event.answer", "cause": "event.cause"}

# Every way into `draining` ends with one of these. An output with nothing to do does nothing.
SEAL = ("disarm wall idle grace", "cancel_permissions", "seal", "stop_tasks", "arm drain")
# Where the client may not have stopped the turn, the drain can be long, so the wall still counts.
SEAL_KEEPING_WALL = ("disarm idle grace", *SEAL[1:])

SUBMITTING = (
    rule(
        "C-submit", ("ready", "done"), "submit",
        guard={"prompt": "settled", "link": "up"},
        assign=NEW_TURN,
        outputs=("queue_prompt", "arm wall", "arm idle"),
        dest="prompting",
        reason="Deadlines run from submission, so an agent that never reads still times out.",
    ),
    rule(
        "C-busy", (*WAITING, "draining"), "submit",
        outputs=("refuse",),
        reason="ACP does not say what overlapping prompts mean, and agents disagree.",
    ),
    rule(
        "C-fence", "done", "submit",
        guard={"prompt": ("queued", "sent"), "link": "up"},
        outputs=("refuse",),
        reason="Updates name no turn, so those of an unanswered prompt would count for the next.",
    ),
    rule(
        "C-closed", ("ready", "done"), "submit",
        guard={"link": "lost"},
        outputs=("refuse",),
        reason="No answer can come once the agent's output has ended.",
    ),
)  # fmt: skip

STOPPING = (
    rule(
        "C-trigger", "prompting", "trigger",
        guard={**CURRENT, "prompt": "sent"},
        assign={"trigger": "event.by"},
        outputs=("queue_cancel", "cancel_permissions", "disarm wall idle", "arm grace"),
        dest="cancel_sent",
        level="must", basis="ACP-permission-cancelled",
        reason="An agent that is told to stop can still report its usage and close its tools. "
               "The MUST is `cancel_permissions`; the rest is policy.",
    ),
    rule(
        "C-withdraw", "prompting", "trigger",
        guard={**CURRENT, "prompt": "queued"},
        assign={"trigger": "event.by", "prompt": "settled"},
        outputs=("withdraw_prompt", *SEAL),
        dest="draining",
        reason="The agent has not seen the prompt, so there is nothing to cancel or wait for.",
    ),
    rule(
        "C-later-trigger", (*TRIGGERED, *SEALED), "trigger",
        guard=CURRENT,
        reason="The first ending wins: a later trigger sends nothing and restarts nothing.",
    ),
    rule(
        "C-stale-trigger", STARTED, "trigger",
        guard=EARLIER,
        reason="A cancel names no turn, so one sent for an earlier turn would stop this one.",
    ),
    rule(
        "C-abort", "prompting", "abort",
        guard={"prompt": "sent"},
        assign={"trigger": "abort"},
        outputs=("queue_cancel", *SEAL),
        dest="draining",
        level="must", basis="ACP-permission-cancelled",
        reason="The caller cannot wait, but the agent should still stop spending. "
               "The MUST is `cancel_permissions`; the rest is policy.",
    ),
    rule(
        "C-abort-withdraw", "prompting", "abort",
        guard={"prompt": "queued"},
        assign={"trigger": "abort", "prompt": "settled"},
        outputs=("withdraw_prompt", *SEAL),
        dest="draining",
        reason="Nobody is left to want a prompt that the agent has not seen.",
    ),
    rule(
        "C-abort-grace", TRIGGERED, "abort",
        outputs=SEAL,
        dest="draining",
        reason="The cancel is already queued, so an abort only ends the wait.",
    ),
    rule(
        "C-abort-draining", "draining", "abort",
        reason="The turn has ended, and its outcome must still be built. `hurry` follows.",
    ),
    rule(
        "C-grace-expired", TRIGGERED, "grace_expired",
        guard=CURRENT,
        outputs=SEAL,
        dest="draining",
        reason="ACP puts no bound on cancelling, so the client must.",
    ),
)  # fmt: skip

WRITING = (
    rule(
        "C-prompt-started", "prompting", "prompt_started",
        assign={"prompt": "sent"},
        reason="A frame is never cut, so from its first byte only a cancel can stop a prompt.",
    ),
    rule(
        "C-prompt-written", STARTED, "write_ended",
        guard={**CURRENT, "event.frame": "prompt", "event.result": "written"},
        reason="A finished write does not show that the agent has read anything.",
    ),
    rule(
        "C-prompt-failed", ("prompting", "cancel_sent"), "write_ended",
        guard={**CURRENT, "event.frame": "prompt", "event.result": "failed"},
        assign={"prompt": "settled"},
        outputs=SEAL_KEEPING_WALL,
        dest="draining",
        reason="No answer can come to a prompt that was not delivered.",
    ),
    rule(
        "C-late-prompt-failed", SEALED, "write_ended",
        guard={**CURRENT, "event.frame": "prompt", "event.result": "failed"},
        assign={"prompt": "settled"},
        reason="No answer is owed for that prompt, so the fence is lifted.",
    ),
    rule(
        "C-cancel-written", "cancel_sent", "write_ended",
        guard={**CURRENT, "event.frame": "cancel", "event.result": "written"},
        dest="grace",
        reason="The grace clock has run since the trigger, so a slow write cannot stretch it.",
    ),
    rule(
        "C-cancel-failed", "cancel_sent", "write_ended",
        guard={**CURRENT, "event.frame": "cancel", "event.result": "failed"},
        dest="grace",
        reason="An agent that can no longer read may still be about to answer, with its usage.",
    ),
    rule(
        "C-late-cancel-write", SEALED, "write_ended",
        guard={**CURRENT, "event.frame": "cancel"},
        reason="Nothing waits for the cancel or withdraws it, so it precedes the next prompt.",
    ),
    rule(
        "C-stale-write", STARTED, "write_ended",
        guard=EARLIER,
        reason="The write of an earlier turn says nothing about this one.",
    ),
)  # fmt: skip

READING = (
    rule(
        "C-update", WAITING, "update",
        guard={"event.kind": "content"},
        outputs=("deliver",),
        reason="What the agent says up to the seal is evidence, after a cancel too.",
    ),
    rule(
        "C-tool-open", WAITING, "update",
        guard={"event.kind": "tool_open"},
        assign={"tools": "open"},
        outputs=("deliver",),
        reason="A tool call is pending until the agent itself gives it a final status. "
               "After a cancel, and only then, this is ACP's SHOULD `ACP-accept-updates`.",
    ),
    rule(
        "C-tools-closed", WAITING, "update",
        guard={"event.kind": "tools_closed"},
        assign={"tools": "closed"},
        outputs=("deliver",),
        reason="An agent often closes its tool calls only after the cancel. "
               "Then, and only then, this is ACP's SHOULD `ACP-accept-updates`.",
    ),
    rule(
        "C-spend", WAITING, "update",
        guard={"event.kind": "spend"},
        assign={"usage": "token_usage"},
        outputs=("deliver",),
        reason="These counts are all that is known if the answer has none, or never comes.",
    ),
    rule(
        "C-occupancy", WAITING, "update",
        guard={"event.kind": "occupancy"},
        outputs=("deliver",),
        reason="`usage_update` tells how full the context is, not what was spent.",
    ),
    rule(
        "C-meta-usage", WAITING, "meta_usage",
        guard={"usage": ("unavailable", "update_meta")},
        assign={"usage": "update_meta"},
        reason="Some agents report what they spend nowhere else.",
    ),
    rule(
        "C-meta-usage-outranked", WAITING, "meta_usage",
        guard={"usage": ("token_usage", "response")},
        reason="A dialect is the last choice of carrier, and carriers are never added together.",
    ),
    rule(
        "C-late-update", ("ready", *SEALED), "update",
        outputs=("keep_late",),
        reason="ACP allows updates outside a turn, but an outcome never changes.",
    ),
    rule(
        "C-answer", WAITING, "answer",
        guard={**CURRENT, "prompt": "sent", "event.usage": "present"},
        assign={**ANSWERED, "usage": "response"},
        outputs=SEAL_KEEPING_WALL,
        dest="draining",
        reason="The answer ends the turn, and its usage replaces any other count.",
    ),
    rule(
        "C-answer-no-usage", WAITING, "answer",
        guard={**CURRENT, "prompt": "sent", "event.usage": "absent"},
        assign=ANSWERED,
        outputs=SEAL_KEEPING_WALL,
        dest="draining",
        reason="ACP does not require usage, and absent is not zero.",
    ),
    rule(
        "C-late-answer", SEALED, "answer",
        guard=CURRENT,
        assign={"prompt": "settled"},
        outputs=("keep_late",),
        reason="It is too late for the outcome, but it lifts the fence.",
    ),
    rule(
        "C-output-ended", WAITING, "output_ended",
        assign={"link": "lost", "prompt": "settled"},
        outputs=("withdraw_prompt", *SEAL_KEEPING_WALL),
        dest="draining",
        reason="Nothing more can be read, so waiting would only spend the budget.",
    ),
    rule(
        "C-disconnect", ("ready", *SEALED), "output_ended",
        assign={"link": "lost", "prompt": "settled"},
        reason="The outcome owns its evidence, so a disconnect loses none of it.",
    ),
)  # fmt: skip

PERMISSIONS = (
    rule(
        "C-ask", "prompting", "permission_request",
        outputs=("ask_user",),
        reason="The handler runs apart from the reader, so a slow user holds up no frame.",
    ),
    rule(
        "C-late-ask", ("ready", *TRIGGERED, *SEALED), "permission_request",
        outputs=("answer_permission cancelled",),
        reason="A request that crosses the cancel would otherwise block the agent's answer.",
    ),
    rule(
        "C-decision", "prompting", "decision",
        guard={"event.request": "open"},
        outputs=("answer_permission chosen",),
        level="must", basis="ACP-respond",
        reason="The agent is waiting for this answer.",
    ),
    rule(
        "C-late-decision", STARTED, "decision",
        guard={"event.request": "answered"},
        level="must", basis="ACP-respond",
        reason="The request has had its answer, and gets no second one.",
    ),
    rule(
        "C-withdrawal", "prompting", "withdrawal",
        guard={"event.request": "open"},
        outputs=("drop_permission",),
        reason="Nobody waits for the user's choice, and an open request suspends the idle timer.",
    ),
    rule(
        "C-late-withdrawal", ("ready", *STARTED), "withdrawal",
        guard={"event.request": "answered"},
        level="must", basis="ACP-respond",
        reason="A withdrawal can cross the answer, and a request gets no second one.",
    ),
)  # fmt: skip

DRAINING = (
    rule(
        "C-drained", "draining", "drained",
        outputs=("disarm wall drain",),
        dest="map_trigger",
        reason="The caller sees the outcome only after the updates that came before it.",
    ),
    rule(
        "C-drain-expired", "draining", "drain_expired",
        guard=CURRENT,
        outputs=("disarm wall", "abandon_tasks"),
        dest="map_trigger",
        reason="A task that resists cancellation must not hold the caller past the budget.",
    ),
    rule(
        "C-progress", "draining", "progress",
        guard={"trigger": "none"},
        outputs=("arm drain",),
        reason="Nobody asked for this turn to stop, so a slow callback loses no update.",
    ),
    rule(
        "C-progress-in-budget", "draining", "progress",
        guard={"trigger": TRIGGERS},
        reason="After a trigger the call returns within `cleanup`, however much is left.",
    ),
    rule(
        "C-hurry", "draining", "hurry",
        guard={"trigger": "none"},
        outputs=("disarm wall drain", "abandon_tasks"),
        dest="map_trigger",
        reason="The caller will wait no longer. The turn had already ended, so its verdict stands.",
    ),
    rule(
        "C-hurry-in-budget", "draining", "hurry",
        guard={"trigger": TRIGGERS},
        reason="After a trigger the drain is already short.",
    ),
)  # fmt: skip

RULES = (*SUBMITTING, *STOPPING, *WRITING, *READING, *PERMISSIONS, *DRAINING)

IMPOSSIBLE = (
    *(
        impossible("ready", event, reason="No turn has begun.")
        for event in ("trigger", "abort", "write_ended", "answer", "decision")
    ),
    impossible(
        "ready", "submit", guard={"prompt": ("queued", "sent")}, reason="No turn has begun."
    ),
    *(
        impossible("prompting", event, guard={"prompt": "settled"},
                   reason="Whatever settles the prompt also ends the wait.")
        for event in ("trigger", "abort")
    ),
    impossible("done", "abort", reason="The call has returned."),
    impossible(("ready", *TRIGGERED, *SEALED), "prompt_started",
               reason="A prompt that is still queued is withdrawn on leaving `prompting`."),
    impossible(("prompting", "grace"), "write_ended", guard={**CURRENT, "event.frame": "cancel"},
               reason="The one cancel is queued on leaving `prompting`, and its write ends once."),
    impossible("grace", "write_ended", guard={**CURRENT, "event.frame": "prompt"},
               reason="Writes end in order, and the cancel's has ended."),
    impossible(WAITING, "answer", guard={"prompt": ("settled", "queued")},
               reason="Only a prompt that was sent, and is not yet answered, can be answered."),
    impossible(STARTED, "answer", guard=EARLIER,
               reason="The fence holds a turn back until the one before it is answered."),
    impossible((*TRIGGERED, *SEALED), "decision", guard={"event.request": "open"},
               reason="Leaving `prompting` answers every open request."),
    impossible(("ready", *TRIGGERED, *SEALED), "withdrawal", guard={"event.request": "open"},
               reason="Leaving `prompting` answers every open request."),
    impossible(("ready", *SEALED), "meta_usage", reason="No update is added to the evidence."),
    *(
        impossible(("ready", *WAITING, "done"), event, reason="There is no drain.")
        for event in ("progress", "hurry")
    ),
    impossible(("ready", "prompting", *SEALED), "grace_expired", reason="The timer is not armed."),
    impossible(TRIGGERED, "grace_expired", guard=EARLIER, reason="The seal disarmed that timer."),
    impossible(("ready", *WAITING, "done"), "drain_expired", reason="The timer is not armed."),
    impossible("draining", "drain_expired", guard=EARLIER, reason="That drain has ended."),
    impossible(("ready", *WAITING, "done"), "drained", reason="No task is being stopped."),
    impossible(("ready", *STARTED), "map", reason="Only a mapping state takes this step."),
)  # fmt: skip
