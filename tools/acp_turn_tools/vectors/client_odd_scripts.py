"""Scripts in which the agent writes what is odd, wrong or not meant for this client."""

import json
from typing import Any

from acp_turn_model.common.vocabulary import LARGEST_COUNT
from acp_turn_model.timed import frames as f
from acp_turn_model.timed.script import EndOutput, Json, Receive, Submit
from acp_turn_tools.vectors.client_frames import (
    FINISHED,
    OPEN_TOOL,
    USAGE,
    Scripts,
    agent,
    answered,
    cost,
    failure,
    snapshots,
    spend,
    unknown_request,
    with_meta,
)

END_TURN = f.answer(1, "end_turn")
REFUSAL = f.answer(1, "refusal")  # A client that takes this for the answer gets a wrong verdict.
EVERY_COUNT = USAGE | {"thoughtTokens": 7, "cachedReadTokens": 80, "cachedWriteTokens": 0}
BAD_USAGES: tuple[Any, ...] = (
    {"totalTokens": -1}, {"totalTokens": 1.5}, {"totalTokens": LARGEST_COUNT + 1},
    {"totalTokens": True}, {"totalTokens": "5"}, {"totalTokens": None}, {}, [5], None,
    USAGE | {"cachedWriteTokens": -1},
)  # fmt: skip
NO_MESSAGES: tuple[Any, ...] = (
    [REFUSAL], REFUSAL | {"jsonrpc": "1.0"}, REFUSAL | {"jsonrpc": 2.0}, REFUSAL | {"method": 5},
    REFUSAL | {"method": None}, {"id": "bare", "method": "_example/unknown"}, {"jsonrpc": "2.0"},
    *(unknown_request(0) | {"id": id} for id in (1.5, True, [1], {"a": 1})), None, 5, "text",
)  # fmt: skip


def raw(frame: Any) -> str:
    return json.dumps(frame, ensure_ascii=False)


def escaped(*frames: Json) -> list[str]:
    """Frames as lines, so that the vector file holds no lone surrogate for its loader to refuse."""
    return [json.dumps(frame) for frame in frames]


def chunk(content: Any) -> Json:
    return f.update("agent_message_chunk", content=content)


def with_error(error: Any) -> Json:
    return FINISHED | {"error": error}


def reverse(value: Any) -> Any:
    """The same value, with the members of every object in the opposite order."""
    if isinstance(value, dict):
        return {key: reverse(each) for key, each in reversed(value.items())}
    return value


LINES: Scripts = {
    "lines-that-are-no-message-are-skipped": answered(
        *map(raw, NO_MESSAGES), raw(REFUSAL)[:-1], raw(REFUSAL) + " x", "", "  ", FINISHED
    ),
    "request-with-any-id-is-answered": answered(
        unknown_request(0), unknown_request(""), unknown_request(-7), unknown_request("0"),
        unknown_request(0) | {"id": None}, unknown_request(0) | {"id": 5.0},
        {"jsonrpc": "2.0", "id": "bare", "method": "_example/unknown"}, FINISHED,
    ),
    "update-with-an-id-is-a-request": answered(f.say("No text.") | {"id": "odd"}, FINISHED),
    "unknown-notification-gets-no-answer": answered(
        f.notification("_example/ping"), f.say("No text.") | {"method": "session/updated"},
        f.notification("session/request_permission"), {"jsonrpc": "2.0", "method": "ping"},
        FINISHED,
    ),
    "id-of-another-type-is-another-id": answered(REFUSAL | {"id": f.retyped_id(1)}, FINISHED),
    "response-to-no-request-is-ignored": answered(
        REFUSAL | {"id": 987_654}, REFUSAL | {"id": None}, f.error("nobody", code=-32603), FINISHED
    ),
    "request-with-the-prompts-id-is-no-answer": [
        *answered(unknown_request(f.prompt_id(1))), agent(1000, FINISHED)
    ],
    "update-for-no-session-is-ignored": answered(
        f.say("Not yours.", "session-2"),
        *(f.say("") | {"params": params} for params in (None, [1], {"sessionId": 1})), FINISHED,
    ),
    "byte-order-mark-starts-any-line": answered(
        "\ufeff" + raw(f.say("a\ufeff")), "\ufeff" + raw(FINISHED)
    ),
    "bad-bytes-are-replaced": [
        Submit(0),
        Receive(500, ("\xff\xfe", raw(f.say("\xe9 \xc3\xa9 \x80")), FINISHED), encoding="latin-1"),
    ],
    "frame-split-inside-a-character": [
        Submit(0), Receive(500, (raw(f.say("a🙂")),), held=8), Receive(1000, (FINISHED,), held=1),
        agent(1500),
    ],
    "last-line-needs-no-line-feed": [
        Submit(0), Receive(500, (raw(f.say("a")) + "\r", FINISHED), held=1), EndOutput(1000)
    ],
    "last-line-that-is-cut-is-no-answer": [
        Submit(0), Receive(500, (f.say("a"), FINISHED), held=2), EndOutput(1000)
    ],
    "lone-surrogate-is-replaced": answered(
        *escaped(f.say("a\ud83d b"), f.say("c \ude42d")), FINISHED
    ),
    "lone-surrogate-costs-no-frame": answered(
        *escaped(f.tool_call("t1", rawInput="\ud83d"), f.answer(1, "end_turn", note="\ude42"))
    ),
    "surrogate-pair-spans-two-chunks": answered(
        *escaped(f.say("a\ud83d"), f.say("\ude42b")), FINISHED
    ),
    "members-may-be-unknown-and-in-any-order": answered(
        reverse(f.say("a") | {"trace": 1}), reverse(OPEN_TOOL),
        reverse(f.answer(1, "end_turn", usage=USAGE | {"audioTokens": "many"}, extra=[])),
    ),
}  # fmt: skip

FIELDS: Scripts = {
    "only-text-blocks-are-text": answered(
        f.say("a"), chunk({"type": "image", "text": "image"}), chunk({"type": "text", "text": 5}),
        chunk("bare"), chunk(None), f.update("user_message_chunk", content=f.text("echo")),
        f.notification("session/update", update=[]), f.say(" b\n"), FINISHED,
    ),
    "odd-tool-fields-cost-only-themselves": answered(
        f.tool_call("t1", kind="read", status="in_progress"),
        f.tool_update("t1", title=None, kind=5, status=["completed"]),
        f.update("tool_call", status="failed"), f.update("tool_call", toolCallId=1),
        f.tool_call("t2", status="paused"), f.tool_call("", status="cancelled"),
        f.tool_update("", status="pending", title="Renamed", kind="edit"),
        f.tool_call("t3", status="failed"), f.tool_call("t3"), FINISHED,
    ),
    "tool-calls-keep-the-order-first-seen": answered(
        *map(f.tool_call, ("b", "10", "a", "2", "__proto__")), f.tool_update("b"), FINISHED
    ),
    "closed-tools-complete-the-trajectory": answered(
        OPEN_TOOL, f.tool_update("t1", status="completed"), FINISHED
    ),
    "every-count-is-kept": answered(f.answer(1, "end_turn", usage=EVERY_COUNT)),
    "every-count-is-summed": answered(spend(EVERY_COUNT), spend(EVERY_COUNT), END_TURN),
    "count-that-an-earlier-update-lacks-is-absent": answered(
        spend({"inputTokens": 1, "outputTokens": 2}), spend(EVERY_COUNT), END_TURN
    ),
    "counts-may-be-null-large-or-written-as-floats": answered(
        f.answer(1, "end_turn", usage={
            "totalTokens": LARGEST_COUNT, "inputTokens": 120.0, "outputTokens": None,
        })
    ),
    "zero-is-a-count": answered(f.answer(1, "end_turn", usage={"totalTokens": 0})),
    "each-malformed-usage-is-ignored": answered(
        spend(f.usage(5, 1)), *map(spend, BAD_USAGES), f.answer(1, "end_turn", usage={})
    ),
    "odd-costs-are-ignored": answered(
        cost(3), cost(0), cost(True), cost(None),
        f.update("usage_update", cost={"amount": 1, "currency": 840}),
        f.update("_example", cost={"amount": 2, "currency": "USD"}),
        f.answer(1, "end_turn", _meta=["not an object"]),
    ),
    "dialect-counts-only-in-its-own-place": answered(
        with_meta({"jetbrains": {"air": {"sessionFailure": {"severity": "error"}}}}),
        with_meta({"codex": {"threadStatus": {"type": "idle"}}}),
        f.answer(1, "end_turn", _meta={
            "codex": {"threadStatus": {"type": "systemError"}}, "usage": USAGE,
        }),
    ),
    "snapshot-outranks-a-dialect": answered(
        with_meta({"codex": {"threadStatus": {"type": "systemError"}}}),
        f.answer(1, "end_turn", _meta=f.snapshot("done")),
    ),
    "dialect-of-the-wrong-type-takes-nothing-back": answered(
        *(with_meta({"codex": {"threadStatus": {"type": each}}}) for each in ("systemError", 5)),
        END_TURN,
    ),
}  # fmt: skip

ANSWERS: Scripts = {
    "stop-reason-of-another-type-is-kept": answered(
        f.result(f.prompt_id(1), stopReason=["end_turn"])
    ),
    "null-result-is-not-success": answered(FINISHED | {"result": None}),
    "response-with-no-result-is-not-success": answered({"jsonrpc": "2.0", "id": f.prompt_id(1)}),
    "error-outranks-a-result": answered(with_error({"code": 7, "message": "Odd"})),
    "null-error-is-no-error": answered(with_error(None)),
    "error-with-no-integer-code": answered(with_error({"code": "-32800", "message": "Odd"})),
    "error-code-written-as-a-float": answered(with_error({"code": -32800.0, "message": "Stop"})),
    "error-with-no-message": answered(with_error({"code": 1.5, "message": 5, "data": "Why"})),
    "error-that-is-a-string": answered(with_error("Out of cheese")),
    "error-that-is-false": answered(with_error(False)),
    "limit-in-snapshot-outranks-an-error": answered(
        failure(-32603, data={"_meta": f.snapshot("token_budget")})
    ),
    "only-a-string-directly-under-meta-is-a-cause": answered(
        f.answer(1, "end_turn", _meta={
            "last_stop_reason": "token_budget", "deep": snapshots(inner="token_budget"),
            "none": None, **snapshots(number=5, real="done"),
        })
    ),
    # The limit is neither first nor last, whether the keys are sorted or kept as sent.
    "limit-in-any-snapshot-outranks-done": answered(
        f.answer(1, "end_turn", _meta=snapshots(z="done", m="max_total_tokens", a="done"))
    ),
    "snapshots-that-differ-have-an-order": answered(
        f.answer(1, "end_turn", _meta=snapshots(z="refusal", m="error", a="cancelled"))
    ),
    "snapshots-that-only-differ-give-no-cause": answered(
        f.answer(1, "end_turn", _meta=snapshots(a="done", b="bored"))
    ),
}  # fmt: skip

SCRIPTS = LINES | FIELDS | ANSWERS
