"""A default trace holds no text but what is listed, and is judged as a full one is."""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acp_turn.tracing.trace_file import TraceFile
from acp_turn_model.common.dialects import DIALECTS
from support.exchanges import (
    USAGE,
    agent,
    answer,
    ask,
    audited,
    cancel,
    client,
    decide,
    error,
    handshake,
    prompt,
    say,
    timed,
    tool,
    update,
)  # fmt: skip

SECRET = "made up secret"
PIN = 739_104_628


def trace_of(story, *, keep_content=False):
    with TemporaryDirectory() as folder:
        with TraceFile(Path(folder, "trace"), keep_content=keep_content) as trace:
            for t, sender, frame in timed(story):
                trace.write(
                    sender, frame if type(frame) is bytes else json.dumps(frame).encode(), t
                )
        return trace.path.read_text()


def judged(trace):
    """The audit's report, without the places where it only quotes the wire."""
    try:
        report = audited(trace)
    except Exception as refusal:
        return repr(refusal)
    for turn in report["turns"]:
        for quote in ("stop_reason", "cause"):
            turn[quote] = turn[quote] if re.fullmatch(r"\w*", str(turn[quote])) else "quoted"
        turn["error"] = turn["error"] and turn["error"]["code"]
    for finding in report["findings"]:
        del finding["seen"]
    return report


def speaking(dialect):
    meta = dialect.value or USAGE
    for key in reversed(dialect.path):
        meta = {key: meta}
    if dialect.carrier == "update":
        return update("session_info_update", _meta=meta)
    return agent(id=1, result={"stopReason": "end_turn", "_meta": meta})


def failing_with(cause):
    data = {"usage": USAGE, "_meta": {"vendor": {"last_stop_reason": cause}}}
    return agent(id=1, error={"code": -32603, "message": "No", "data": data})


FRAMES = [
    *(prompt(id) for id in (1, 1, 2)),
    prompt(3, "other"),
    cancel(),
    cancel(id=9),
    say(),
    say(""),
    *map(tool, ("pending", "completed", "failed")),
    ask(),
    *map(decide, ("cancelled", "selected")),
    *map(answer, ("end_turn", "cancelled", "max_tokens", "refusal", "other")),
    answer("end_turn", id=2, usage=None),
    answer("end_turn", usage=dict.fromkeys(USAGE, 0)),
    answer(
        "end_turn", usage=USAGE | {"totalTokens": 99, "cachedReadTokens": 2, "thoughtTokens": 1}
    ),
    *(answer("end_turn", cause=cause) for cause in ("token_budget", "error")),
    *map(error, (-32800, -32603)),
    failing_with("max_total_turns"),
    update("token_usage", usage=USAGE),
    update("usage_update", used=5, size=9, cost={"amount": 0.5, "currency": "USD"}),
    *map(speaking, DIALECTS),
    client(method="$/cancel_request", params={"requestId": 1}),
    agent(method="$/cancel_request", params={"requestId": 0}),
    *(
        client(id=4, method=f"session/{verb}", params={"sessionId": "s"})
        for verb in ("load", "close")
    ),
    agent(id=4, result={"sessionId": "s"}),
]


def state(name, **fields):
    return update("state_update", state=name, **fields)


V2_INFO = {"protocolVersion": 2, "info": {"name": "a", "version": "1"}}
V2_START = [
    client(id=0, method="initialize", params=V2_INFO),
    agent(id=0, result=V2_INFO | {"capabilities": {"session": {}}}),
    prompt(),
    update("user_message", messageId="m", content=[{"type": "text", "text": "Work."}]),
]
V2_FRAMES = [
    agent(id=1, result={"messageId": "m"}),
    *map(state, ("running", "requires_action", "unknown", "idle")),
    *(state("idle", stopReason=reason, usage=USAGE) for reason in ("end_turn", "cancelled")),
    state("idle", stopReason="error", error={"code": -32603, "message": "No", "data": {"a": "b"}}),
    state("idle", stopReason="end_turn", _meta={"vendor": {"last_stop_reason": "token_budget"}}),
    state("idle", background=[{"type": "tool_call", "toolCallId": "t"}]),
    update("tool_call_update", toolCallId="t", status="paused", title=None),
    update("terminal_update", terminalId="sh", command="env", output={"data": "QT1i"}),
    update("replay_complete"),
    client(
        id=4, method="session/resume", params={"sessionId": "s", "replayFrom": {"type": "start"}}
    ),
    client(id=5, method="session/prompt", params={"sessionId": "s", "idempotencyKey": "k"}),
    *(
        agent(
            id=0,
            method="session/request_permission",
            params={"sessionId": "s", "title": "May I?", "subject": subject},
        )
        for subject in (
            {"type": "tool_call", "toolCall": {"toolCallId": "t", "status": "pending"}},
            {"type": "command", "command": "env", "cwd": "/"},
        )
    ),
]
NOISE = [("agent", line) for line in (b"Loading", b"INFO {", b'{"id": 1,', b"[{}]", b'{"a": 1}')]

anything = st.recursive(
    st.sampled_from([None, True, False, 0, -1, 2.0, 0.5, "", " ", "word", "two words"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=3,
)


def places(value, path=()):
    for key, each in value.items() if isinstance(value, dict) else ():
        yield (*path, key)
        yield from places(each, (*path, key))


def replaced(value, path, new):
    return value | {path[0]: replaced(value.get(path[0]), path[1:], new)} if path else new


@st.composite
def damaged(draw, frames=FRAMES):
    sender, message = draw(st.sampled_from(frames))
    return sender, replaced(message, draw(st.sampled_from([*places(message)])), draw(anything))


def assert_judged_alike(story):
    assert judged(trace_of(story)) == judged(trace_of(story, keep_content=True))


@settings(max_examples=4 * settings().max_examples)
@given(
    st.sampled_from([[], handshake(), handshake(sessionCapabilities={"close": {}})]),
    st.lists(st.sampled_from(FRAMES) | damaged() | st.sampled_from([*NOISE, 3, 6]), max_size=12),
)
def test_any_exchange_is_judged_as_in_a_full_trace(start, story):
    assert_judged_alike([*start, prompt(), *story])


@given(
    st.lists(st.sampled_from(V2_FRAMES) | st.sampled_from(FRAMES) | damaged(V2_FRAMES), max_size=8)
)
def test_so_is_any_exchange_of_v2(story):
    assert_judged_alike([*V2_START, state("running"), *story, V2_FRAMES[0]])


def test_an_idle_keeps_all_that_says_how_the_work_ended():
    idle = state(
        "idle",
        stopReason="error",
        error={"code": -32603},
        usage=USAGE,
        background=[{"type": "terminal", "terminalId": "sh"}],
        _meta={"vendor": {"last_stop_reason": "error"}},
    )
    assert json.loads(trace_of([idle]))["message"] == idle[1]


@pytest.mark.parametrize("stop", [[], [cancel(), 3]])
def test_so_is_each_frame_in_a_turn_of_its_own(stop):
    start = [*handshake(sessionCapabilities={"close": {}}), prompt(), say(), ask(), *stop]
    for frame in FRAMES + NOISE:
        assert_judged_alike([*start, frame, decide("selected"), answer("end_turn", usage=None)])


def test_a_secret_reaches_the_trace_from_no_place_but_an_id():
    ids = {"id", "method", "sessionId", "requestId", "toolCallId", "messageId", "terminalId"}
    for sender, message in [*handshake(), *FRAMES, *V2_START, *V2_FRAMES]:
        for path in places(message):
            hidden = [{SECRET: PIN}, [SECRET, {"text": SECRET}], *[SECRET] * (path[-1] not in ids)]
            story = [(sender, replaced(message, path, each)) for each in hidden]
            story += [
                (sender, replaced(message, (*path[:-1], "pin"), PIN)),
                (sender, SECRET.encode()),
            ]
            assert not re.search(f"{SECRET}|{PIN}", trace_of(story)), path


def test_other_text_leaves_its_length():
    call = {
        "toolCallId": "c",
        "status": "pending",
        "title": "cat .env",
        "rawInput": {"path": ".env"},
    }
    [line] = trace_of([update("tool_call", **call, locations=["abc"])]).splitlines()
    assert json.loads(line)["message"]["params"]["update"] == {
        "sessionUpdate": "tool_call",
        "toolCallId": "c",
        "status": "pending",
        "title": "[8 characters]",
        "rawInput": {"...": "[8 characters]"},
        "...": "[12 characters]",
    }


@pytest.mark.parametrize("keep_content", [False, True])
def test_a_trace_is_json_whatever_numbers_the_agent_sends(keep_content):
    line = b'{"id": 1, "result": {"stopReason": NaN, "usage": {"totalTokens": 1e999}}}'
    result = json.loads(trace_of([("agent", line)], keep_content=keep_content))["message"]["result"]
    assert result == {"stopReason": None, "usage": {"totalTokens": "Infinity"}}
