"""How a client of v2 finds a turn's answer. From that answer on, v1's rules end the turn.

In v1 the answer is one frame. In v2 the prompt's response is only an acknowledgement, and the work
ends with an idle update that names no prompt. Responses and updates may come in any order. But
updates keep their order among themselves, and one of them, the echo, bears the id that the
acknowledgement gives. So the answer is the first ending behind that echo, and it is known once both
the acknowledgement and the ending have been read:

    idle  echo u1  running  idle  ack u1
      |                       |      `- Now the noted ending is known to be the answer.
      |                       `- This is an ending. It is noted, as the first behind `u1`.
      `- This is a repeat, because the session was idle already.
"""

from dataclasses import replace

from acp_turn_model.language.rules import impossible, rule
from acp_turn_model.v1.client import CLIENT as V1
from acp_turn_model.v1.client_rules import CURRENT, EARLIER, STARTED, WAITING
from acp_turn_model.v2.differences import assigning

ALWAYS = ("ready", *STARTED)
NOT_IDLE = ("active", "unknown")
AWAIT_NOTHING = {"awaited": "nothing"}
EXPECT_ECHOES = {"echoes": "expected"}

_v1 = {each.id: each for each in V1.rules}
_submit = assigning(_v1["C-submit"], AWAIT_NOTHING)
_cancelling = "ACP allows `cancel_permissions` here, and older agents wait for it."

CHANGED = (
    replace(_submit, guard={**_submit.guard, "work": ("idle",)}),
    assigning(_v1["C-prompt-started"], {"awaited": "response"}),
    replace(
        _v1["C-trigger"], level="policy", basis=None,
        reason=f"An agent that is told to stop can still report its usage. {_cancelling}",
    ),
    replace(
        _v1["C-abort"], level="policy", basis=None,
        reason=f"The caller cannot wait, but the agent should still stop spending. {_cancelling}",
    ),
)  # fmt: skip

STATES = (
    replace(
        _submit, id="C-keep-back",
        guard={**_submit.guard, "work": NOT_IDLE},
        outputs=("keep_back_prompt", "arm wall", "arm idle"),
        reason="The agent could merge the prompt into its own work, and report on both as one.",
    ),
    rule(
        "C-working", ALWAYS, "running",
        assign={"work": "active"},
        reason="The state is the session's, so it counts outside a turn too.",
    ),
    rule(
        "C-lost-sight", ALWAYS, "unknown",
        assign={"work": "unknown"},
        reason="The work may still go on, so this ends nothing.",
    ),
    rule(
        "C-repeated-idle", ALWAYS, "idle",
        guard={"work": "idle"},
        level="must", basis="ACP-repeated-idle",
        reason="A repeat may restate the reason and the usage of work that is already counted.",
    ),
    rule(
        "C-idle", ALWAYS, "idle",
        guard={"work": "active"},
        assign={"work": "idle"},
        outputs=("raise_ending as_sent",),
        reason="Some work has ended, though the idle does not say whose.",
    ),
    rule(
        "C-doubted-idle", ALWAYS, "idle",
        guard={"work": "unknown"},
        assign={"work": "idle"},
        outputs=("raise_ending doubted",),
        reason="The agent did not see the work end, so its reason and usage may be old ones.",
    ),
)  # fmt: skip

ECHOING = (
    rule(
        "C-early-echo", STARTED, "echo",
        guard={"awaited": "response"},
        assign=EXPECT_ECHOES,
        outputs=("note_echo",),
        reason="Only the acknowledgement will tell whether this is the prompt's echo.",
    ),
    rule(
        "C-echo", STARTED, "echo",
        guard={"awaited": "echo", "event.id": "acknowledged"},
        assign={**EXPECT_ECHOES, "awaited": "ending"},
        reason="The prompt is in the conversation from here on.",
    ),
    rule(
        "C-foreign-echo", STARTED, "echo",
        guard={"awaited": "echo", "event.id": "other"},
        assign=EXPECT_ECHOES,
        reason="The message is someone else's, even if its content is the prompt's.",
    ),
    rule(
        "C-other-echo", ALWAYS, "echo",
        guard={"awaited": ("nothing", "ending", "rest")},
        assign=EXPECT_ECHOES,
        reason="No prompt waits for its echo.",
    ),
)  # fmt: skip

RESPONSES = (
    rule(
        "C-ack", STARTED, "ack",
        guard={**CURRENT, "event.noted": "nothing"},
        assign={"awaited": "echo"},
        reason="The acknowledgement may have overtaken updates, even the idle of earlier work.",
    ),
    rule(
        "C-ack-echoed", STARTED, "ack",
        guard={**CURRENT, "event.noted": "echo"},
        assign={"awaited": "ending"},
        reason="It says that the prompt is in the conversation, and nothing of the work.",
    ),
    rule(
        "C-ack-ended", STARTED, "ack",
        guard={**CURRENT, "event.noted": "ending"},
        assign=AWAIT_NOTHING,
        outputs=("raise_answer noted",),
        reason="The work ended ahead of the acknowledgement, and no second idle is owed.",
    ),
    rule(
        "C-rejected", STARTED, "rejection",
        guard={**CURRENT, "work": "idle"},
        assign={**AWAIT_NOTHING, **EXPECT_ECHOES},
        outputs=("raise_answer rejection",),
        reason="With no work under way no idle is owed, even after a cancel. The states of work "
               "for this prompt may still come, and only an echo keeps them out of the next turn.",
    ),
    rule(
        "C-rejected-at-work", STARTED, "rejection",
        guard={**CURRENT, "work": NOT_IDLE},
        assign={"awaited": "rest", **EXPECT_ECHOES},
        reason="Work can begin before insertion, and its idle carries the usage.",
    ),
)  # fmt: skip

ENDINGS = (
    rule(
        "C-ending", STARTED, "ending",
        guard={"awaited": "ending"},
        assign=AWAIT_NOTHING,
        outputs=("raise_answer ending",),
        reason="It is the first ending behind the prompt's echo.",
    ),
    rule(
        "C-early-ending", STARTED, "ending",
        guard={"awaited": "response"},
        outputs=("note_ending", "note_usage"),
        reason="Only the response will tell whether this is the turn's.",
    ),
    rule(
        "C-earlier-ending", STARTED, "ending",
        guard={"awaited": "echo", "echoes": "expected"},
        reason="It is ahead of the prompt's echo, so that work did not have the prompt.",
    ),
    rule(
        "C-unechoed-ending", STARTED, "ending",
        guard={"awaited": "echo", "echoes": "unproven"},
        assign=AWAIT_NOTHING,
        outputs=("raise_answer ending",),
        reason="An agent that leaves out the echo would otherwise never finish a turn.",
    ),
    rule(
        "C-rejected-ending", STARTED, "ending",
        guard={"awaited": "rest"},
        assign=AWAIT_NOTHING,
        outputs=("note_usage", "raise_answer rejection"),
        reason="The session is at rest, so nothing more is owed for the prompt.",
    ),
    rule(
        "C-other-ending", ALWAYS, "ending",
        guard={"awaited": "nothing"},
        assign=EXPECT_ECHOES,
        outputs=("release_prompt",),
        reason="The agent's own work is over, so a prompt that was kept back can go. Only an echo "
               "tells such work from a prompt's.",
    ),
    rule(
        "C-unclaimed-usage", "draining", "unclaimed_usage",
        assign={"usage": "response"},
        reason="It was spent while the prompt was out, and no answer will report it.",
    ),
)  # fmt: skip

ADDED = (*STATES, *ECHOING, *RESPONSES, *ENDINGS)

IMPOSSIBLE = (
    *(impossible("ready", event, reason="No turn has begun.") for event in ("ack", "rejection")),
    *(
        impossible("ready", event, guard={"awaited": awaited}, reason="No turn has begun.")
        for event, awaited in (
            ("echo", ("response", "echo")), ("ending", ("response", "echo", "ending", "rest"))
        )
    ),
    *(
        impossible(STARTED, event, guard=EARLIER,
                   reason="The fence holds a turn back until the one before it is answered.")
        for event in ("ack", "rejection")
    ),
    impossible(("ready", *WAITING, "done"), "unclaimed_usage", reason="It follows the seal."),
)  # fmt: skip
