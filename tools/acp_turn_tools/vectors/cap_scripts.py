"""Scripts that hand a port small caps, and go to the very edge of each.

A frame whose size matters is a raw line, so that every loader sends the same bytes.
"""

import json

from acp_turn_model.common.caps import Caps
from acp_turn_model.timed import frames as f
from acp_turn_model.timed.agent_script import AgentInput, Stop
from acp_turn_model.timed.script import (
    Abort,
    ClientInput,
    Decide,
    EndOutput,
    Json,
    Receive,
    Release,
    Submit,
    Writes,
)
from acp_turn_tools.vectors.client_frames import (
    CANCELLED,
    FINISHED,
    SECOND_FINISHED,
    agent,
    answered,
    unknown_request,
)


def sized(frame: Json, size: int) -> str:
    return json.dumps(frame).ljust(size)


def says(words: str, size: int = 200) -> str:
    return sized(f.say(words), size)


def asks(id: str, size: int = 500) -> str:
    return sized(f.permission_request(id), size)


def call(id: str, **members: object) -> Json:
    return f.tool_update(id, **members)


def long_request(letter: str) -> Json:
    """Its response has a little over 1,000 bytes, however the port words it."""
    return unknown_request(letter * 1000)


# With its status `pending`, this call has 1 + 7 + 5 + 4 characters.
LABELLED = call("a", title="Build", kind="read")

# fmt: off
CLIENT: dict[str, tuple[Caps, list[ClientInput]]] = {
    "frame-at-the-cap-is-read": ({"frame_bytes": 400}, [
        *answered(says("a", 400)), Receive(1000, (says("b", 400),), held=1), agent(1500, FINISHED),
    ]),
    "frame-past-the-cap-ends-the-output": ({"frame_bytes": 400}, [
        *answered(says("a")), agent(1000, says("b", 401)), agent(1500, says("c"), FINISHED),
    ]),
    "unended-line-past-the-cap-ends-the-output": ({"frame_bytes": 400}, [
        Submit(0), Receive(500, (says("a", 500),), held=200), Receive(1000, (), held=100),
        agent(1500, FINISHED),
    ]),
    "written-responses-leave-the-queue": ({"queue_bytes": 2000}, [
        *answered(long_request("a"), long_request("b")),
        agent(1000, long_request("c"), long_request("d")), agent(1500, FINISHED),
    ]),
    "queue-past-the-cap-ends-the-output": ({"queue_bytes": 2000}, [
        Submit(0), Writes(100, "stall"),
        *(agent(at, long_request(id)) for at, id in ((200, "a"), (300, "b"), (400, "c"))),
        agent(500, long_request("d")), agent(600, FINISHED),
    ]),
    "queued-prompt-counts-toward-no-cap": ({"queue_bytes": 0}, [
        Writes(0, "stall"), agent(0, unknown_request("a")), Submit(500),
        agent(1000, unknown_request("b")), Writes(1500, "flow"), agent(2000, FINISHED),
    ]),
    "late-frames-past-the-cap-are-counted": ({"late_bytes": 400}, [
        agent(0, says("a"), says("b"), says("c")),
        Submit(500), agent(1000, FINISHED, says("d"), says("e"), says("f")),
        Submit(1500), agent(2000, SECOND_FINISHED, says("g"), says("h", 201), says("i")),
    ]),
    "late-answer-is-kept-past-the-cap": ({"late_bytes": 0}, [
        Submit(0), Abort(500), agent(1000, says("a"), CANCELLED),
    ]),
    "backlog-past-the-cap-is-counted": ({"backlog_bytes": 400}, [
        Submit(0, on_update="blocks"), agent(500, says("a")),
        agent(1000, says("b"), says("c"), says("d"), says("e")), Release(1500, 1, once=True),
        agent(2000, says("f"), says("g")), Release(2500, 1), agent(3000, FINISHED),
    ]),
    "no-callback-has-no-backlog": ({"backlog_bytes": 0}, answered(says("a"), says("b"), FINISHED)),
    "text-past-the-cap-is-counted": ({"text_chars": 5}, [
        *answered(f.say("abc"), f.say("defg"), f.say("hij"), FINISHED),
        Submit(1000), agent(1500, f.say("abcde"), SECOND_FINISHED),
    ]),
    "call-past-the-cap-is-counted": ({"tool_calls": 2}, answered(
        call("a"), call("b"), call("c"), call("a", title="Still", status="completed"),
        call("b", status="failed"), call("d"), FINISHED,
    )),
    "calls-at-the-cap-on-characters-still-grow": ({"tool_chars": 25}, answered(
        LABELLED, call("b"), call("a", title="Tests"), call("c"), call("d"), FINISHED,
    )),
    "calls-past-the-cap-on-characters-can-only-end": ({"tool_chars": 24}, answered(
        LABELLED, call("b"), call("c"), call("a"), call("a", title="Other"), call("a", kind="edit"),
        call("a", status="in_progress"), call("a", title=5, kind=5, status=5),
        call("b", status="completed"), call("a", title="Ended", status="cancelled"), FINISHED,
    )),
    "request-past-the-cap-gets-the-default": ({"open_requests": 2}, [
        *answered(asks("a"), asks("b"), asks("c")), Decide(1000, "a", "allow_once-1"),
        agent(1500, asks("d"), asks("e")), agent(2000, FINISHED),
    ]),
    "request-past-the-cap-on-bytes-gets-the-default": ({"open_request_bytes": 1000}, [
        *answered(asks("a"), asks("b"), asks("c", 501), asks("d")),
        Decide(1000, "a", "allow_once-1"), agent(1500, asks("e")), EndOutput(2000),
    ]),
}
# fmt: on

# Scripts of other files that are played once more, so that caps meet every other feature.
CROSSED = ("drain-meets-every-hindrance",)
TIGHT = {"tool_calls": 1, "open_requests": 1, "late_bytes": 0}


def new_session(id: str) -> Json:
    params = {"cwd": "/", "mcpServers": []}
    return {"jsonrpc": "2.0", "id": id, "method": "session/new", "params": params}


AGENT: dict[str, tuple[Caps, list[AgentInput]]] = {
    "frame-past-the-cap-cancels-the-turn": (
        {"frame_bytes": 400},
        [
            Receive(0, (f.prompt(1),)),
            Receive(100, (sized(f.notification("_example/ping"), 401),)),
            Stop(200, "done"),
        ],
    ),
    "session-past-the-cap-is-refused-until-one-is-closed": (
        {"sessions": 2},
        [
            Receive(0, (new_session("a"), new_session("b"))),
            Receive(100, (f.close("c"),)),
            Receive(200, (new_session("d"), new_session("e"))),
        ],
    ),
}
