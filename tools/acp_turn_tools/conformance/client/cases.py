"""The cases of a run: the vectors that a black box can play, and what only real pipes can show."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from acp_turn_model.common.caps import Caps
from acp_turn_model.timed import frames as f
from acp_turn_model.timed import script
from acp_turn_model.timed.script import Abort, Decide, EndOutput, Submit, Wait, Writes
from acp_turn_tools.conformance.client.case import KNOWN_FEATURES, Case, Response
from acp_turn_tools.vectors import client_vectors
from acp_turn_tools.vectors.client_cases import case_without_races
from acp_turn_tools.vectors.client_frames import (
    ASK,
    CANCELLED,
    FINISHED,
    OPEN_TOOL,
    SECOND_FINISHED,
    UNKNOWN_REQUEST,
    agent,
    answered,
    unknown_request,
)
from acp_turn_tools.vectors.schema import ClientCase

# The vectors ask these of the harness, and here the runner has them.
OURS = ("write_failure", "write_stall", "split_frames", "bad_bytes")

LONGEST_MS = 60_000  # No case lasts this long, so a wait of this length must end early.

DONE = answered(f.say("Done."), f.answer(1, "end_turn"))
# The response to this request is made so long that it blocks the writer.
BLOCKED = (Writes(0, "stall"), agent(0, UNKNOWN_REQUEST))
ERROR = {"error": {"code": f.INTERNAL_ERROR, "message": "Out of cheese"}}

# `case` or its like for v2. The scripts below are v1's, and hold in both versions.
Maker = Callable[..., Case]


@cache
def cases() -> dict[str, Case]:
    playable = [Case(each) for each in client_vectors().cases if not any(obstacles(each))]
    every = (*playable, *pipe_cases(case), *handshake_cases(case, 1), *close_cases(case))
    return {case.vector.name: case for case in every}


def obstacles(vector: ClientCase) -> Iterator[bool]:
    yield vector.exact_timing or len(vector.allowed) > 1 or vector.inputs[-1].at > LONGEST_MS
    yield not {*KNOWN_FEATURES, *OURS}.issuperset(vector.features)
    yield vector.inputs[0].do == "cancel"  # The contract has no turn to cancel before its `submit`.
    modes = [step.mode for step in vector.inputs if isinstance(step, Writes)]
    # From outside, a write can be stalled only by leaving a very long prompt unread.
    yield modes not in ([], ["fail"], ["stall"], ["stall", "fail"])
    if "stall" in modes:
        yield vector.inputs[0].do != "writes" or any(step.do == "receive" for step in vector.inputs)


def case(
    name: str,
    inputs: list[script.ClientInput],
    shows: str,
    caps: Caps | None = None,
    *,
    protocol: int = 1,
    **options: Any,
) -> Case:
    """The timed model says what must come here too. A fault is put down to the first id shown."""
    ids = tuple(shows.split())
    vector = case_without_races(name, inputs, caps=caps, protocol=protocol)
    return Case(vector, shows=ids, **{"clause": ids[0], **options})


def pipe_cases(case: Maker) -> Iterator[Case]:
    # Reads cut so long a line, at times inside a character.
    long_text = f.say("é\u2028🙂" * 40_000)
    yield case("long-line-is-read-whole", answered(long_text, f.answer(1, "end_turn")), "P-framing")
    rough = [*DONE, EndOutput(500)]
    yield case("crlf-and-an-unended-last-line", rough, "P-line-endings", quirk="rough_lines")
    yield case("id-written-as-a-float", DONE, "P-whole-number", quirk="float_ids")
    yield case("stderr-is-drained", DONE, "P-stderr", quirk="loud_stderr")
    yield case(
        "grandchild-holds-the-pipe", [Submit(0), EndOutput(500)], "P-output-end", quirk="held_pipe"
    )
    yield case(
        "frame-over-the-cap-ends-the-output",
        [*answered(f.say("So far.")), EndOutput(1000)],
        "P-cap-passed P-caps P-cap-ends-output", quirk="endless_line", needs=("frame_cap",),
    )  # fmt: skip
    flow = Writes(1500, "flow")
    yield case("queued-prompt-is-withdrawn", [*BLOCKED, Submit(500, wall=500), flow], "C-withdraw")
    yield case(
        "queued-prompt-is-withdrawn-by-an-abort",
        [*BLOCKED, Submit(500), Abort(1000), flow, Submit(2000), agent(2500, SECOND_FINISHED)],
        "C-abort-withdraw",
    )  # fmt: skip
    yield case(
        "queued-prompt-is-withdrawn-at-a-disconnect",
        [*BLOCKED, Submit(500), EndOutput(1000), flow],
        "C-output-ended",
    )
    yield case(
        "answer-to-a-queued-prompt-is-ignored-on-a-pipe",
        [*BLOCKED, Submit(500), agent(1000, f.result(f.NEXT_ID)), flow, agent(2000, FINISHED)],
        "P-stray-response",
    )
    yield case(
        "queued-prompt-counts-toward-no-cap-on-a-pipe",
        [*BLOCKED, Submit(500), agent(1000, unknown_request("b")), flow, agent(2000, FINISHED)],
        "P-cap-own-requests", {"queue_bytes": 0},
    )  # fmt: skip
    unread = [agent(at, unknown_request(at)) for at in (1000, 1500)]
    yield case(
        "queue-past-the-cap-ends-the-output-on-a-pipe",
        [*BLOCKED, Submit(500), *unread],
        "P-cap-passed", {"queue_bytes": 0},
    )  # fmt: skip
    chatter = f.update("session_info_update", title="x" * 2**16)
    yield case(
        "flood-does-not-put-off-the-deadline",
        [Submit(0, wall=1000, cleanup=1000), agent(500, chatter), Wait(2000)],
        "P-read-ahead-bound", quirk="flood", is_hurried=True,
    )  # fmt: skip
    yield case(
        "long-prompt-is-never-cut",
        [Writes(0, "stall"), Submit(500, wall=500), flow, agent(2000, CANCELLED)],
        "P-one-writer",
    )
    yield case(
        "open-tool-is-shown-as-cancelled",
        [*answered(OPEN_TOOL, f.tool_call("t2", status="completed")), Abort(1000)],
        "ACP-show-cancelled", needs=("full_outcome",), clause=None,
    )  # fmt: skip
    yield case(
        "waiting-handlers-are-stopped",
        [*answered(ASK, f.permission_request(0)), agent(1000, f.cancel_request(0), FINISHED)],
        "P-callback-drain", needs=("stops_handlers",),
    )  # fmt: skip
    # No script has a handler that chooses `cancelled`. One that raises stands in for it.
    declining = [*answered(ASK), Decide(1000, "ask-1", None), agent(1500, FINISHED)]
    declined = case(
        "handler-may-choose-cancelled", declining, "P-permission-declined", needs=("decisions",)
    )
    declined.vector.allowed[0].frames[1].frame.update(f.permission_answer("ask-1", None))
    yield declined


def handshake_cases(case: Maker, version: int) -> Iterator[Case]:
    too_new = f"version-{version + 1}"
    bad_handshakes: dict[str, dict[str, Response]] = {
        too_new: {"initialize": {"result": {"protocolVersion": version + 1}}},
        "version-as-text": {"initialize": {"result": {"protocolVersion": str(version)}}},
        "an-error": {"initialize": ERROR | {"result": {"protocolVersion": version}}},
        "a-refused-session": {"session/new": ERROR},
        "no-session-id": {"session/new": {"result": {"sessionId": 1}}},
        "an-agent-that-exits": {"session/new": "exit"},
    }
    needs: tuple[str, ...] = ("handshake",)
    yield case("handshake-says-who-and-what", DONE, "P-handshake P-initialize", needs=needs)
    for name, responses in bad_handshakes.items():
        shows = "ACP-version" if name == too_new else "P-handshake-fails"
        yield case(f"handshake-fails-on-{name}", DONE, shows, needs=needs, bad_handshake=responses)
    needs = ("handshake", "handshake_errors")
    silence = {"initialize": "silence"}
    yield case(
        "handshake-has-a-deadline", DONE, "P-handshake", {"handshake_ms": 500},
        needs=needs, bad_handshake=silence,
    )  # fmt: skip
    yield case(
        "handshake-fails-on-a-missing-program", DONE, "P-handshake-fails",
        needs=needs, bad_handshake=silence, quirk="missing",
    )  # fmt: skip


def close_cases(case: Maker) -> Iterator[Case]:
    needs = ("close",)
    yield case(
        "close-ends-the-process-group", DONE, "P-close P-own-group", quirk="stubborn", clause=None
    )
    yield case("close-ends-an-orphan", DONE, "P-close-group", quirk="orphan", needs=needs)
    yield case("close-signals-in-order", DONE, "P-close", quirk="stubborn", needs=needs)
    yield case(
        "close-waits-ahead-of-each-signal", DONE, "P-close",
        {"sigterm_ms": 1000, "sigkill_ms": 1500}, quirk="stubborn", needs=needs,
    )  # fmt: skip
    endless = dict.fromkeys(("flush_ms", "sigterm_ms", "sigkill_ms"), LONGEST_MS)
    yield case("close-ends-when-the-agent-does", DONE, "P-close-waits", endless, needs=needs)
    yield case(
        "close-ends-when-sigterm-is-obeyed", DONE, "P-close-waits", {"sigkill_ms": LONGEST_MS},
        quirk="lingers", needs=needs,
    )  # fmt: skip
    yield case(
        "close-flushes-the-last-cancel",
        [Writes(0, "stall"), Submit(500), Abort(1000), Writes(1500, "flow")],
        "P-close", endless, closing="early", needs=needs,
    )  # fmt: skip
    yield case(
        "close-ends-the-turn-before-the-agent", [Submit(0), EndOutput(500)],
        "P-close-ends-turn", endless, quirk="last_words", closing="mid_turn", needs=needs,
    )  # fmt: skip
    yield case(
        "close-ends-a-running-turn",
        [*answered(f.say("So far."), OPEN_TOOL), EndOutput(1000)],
        "P-close-ends-turn", closing="mid_turn", needs=needs,
    )  # fmt: skip
    yield case(
        "close-still-reads-the-answer",
        [Submit(0), Abort(500), agent(1000, f.say("Stopped."), CANCELLED)],
        "P-close-reads", quirk="last_words", closing="early", needs=("close", "late_evidence"),
    )  # fmt: skip
    yield case(
        "killed-client-ends-the-group", DONE, "P-close-killed",
        quirk="stubborn", closing="killed", needs=needs,
    )  # fmt: skip
