"""Logs that show less, or more, than what passed: nobody is accused, and nothing is hidden."""

import gzip
import json
import pprint

import pytest

from acp_turn_tools.audit.connection import CannotJudge
from acp_turn_tools.traces import scanning
from acp_turn_tools.traces.scanning import Unreadable
from support.exchanges import (
    FORMS,
    agent,
    answer,
    ask,
    audited,
    cancel,
    client,
    decide,
    error,
    found,
    handshake,
    iso,
    prompt,
    saved,
    say,
    timed,
    tool,
    update,
)

WRITE = agent(id=1, method="fs/write_text_file", params={"sessionId": "s"})
SPEND = update("token_usage", usage={"totalTokens": 7})
THREE_TURNS = [
    *handshake(),
    *(prompt(1), ask(0), decide("selected", 0), WRITE, client(id=1, result={}), answer("end_turn")),
    *(prompt(2), say(), ask(2), cancel(), decide("cancelled", 2), answer("cancelled", 2)),
    *(prompt(3), say("a"), SPEND, SPEND, say("b"), answer("end_turn", 3, usage=None)),
]
IGNORED_CANCEL = [*handshake(), prompt(), say(), cancel(), 20, say("on"), answer("end_turn")]


def only(side, story=THREE_TURNS):
    return [frame for frame in story if frame[0] == side]


def verdicts(report):
    return [turn["verdict"] for turn in report["turns"]]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("start", [0, 1], ids=["whole", "no handshake"])
def test_the_clients_side_alone_shows_which_turn_it_cancelled(form, start):
    report = audited(saved(only("client")[start:], form))
    assert (verdicts(report), found(report)) == (["unknown", "cancelled", "unknown"], [])
    assert "the client's side alone" in report["notes"][0]


@pytest.mark.parametrize("form", FORMS)
def test_the_agents_side_alone_says_so(form):
    report = audited(saved(only("agent"), form))
    assert (verdicts(report), found(report)) == (["completed", "cancelled", "completed"], [])
    assert "the agent's side alone" in report["notes"][0]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("start", [0, 1], ids=["whole", "no handshake"])
def test_two_one_way_captures_give_the_answers_and_no_finding(form, start):
    report = audited(saved([*only("client")[start:], *only("agent")[start:]], form))
    assert (verdicts(report), found(report)) == (["completed", "cancelled", "completed"], [])
    assert report["turns"][2]["usage"] == {"total_tokens": 14}
    assert "nothing is concluded from their order" in report["notes"][-1]


def test_without_order_a_cancel_may_have_come_behind_the_answer():
    story = [*handshake(), prompt(), answer("end_turn"), cancel()]
    (turn,) = audited(saved([*only("client", story), 9, *only("agent", story)]))["turns"]
    assert turn["possible_verdicts"] == ["cancelled", "completed", "timed_out"]


def test_joined_captures_still_show_a_fault_that_needs_no_order():
    story = [*handshake(), prompt(), answer("finished")]
    report = audited(saved([*only("client", story), *only("agent", story)]))
    assert found(report) == ["violation agent ACP-stop-reason"]


@pytest.mark.parametrize(
    ("story", "message"),
    [
        (only("agent") + only("client"), "put the client's capture first"),
        (2 * only("client") + 2 * only("agent"), "several connections"),
    ],
)
def test_captures_that_cannot_be_matched_are_refused(story, message):
    with pytest.raises(CannotJudge, match=message):
        audited(saved(story, "bare"))


def test_a_client_that_does_not_wait_for_the_handshake_is_judged_once_the_sides_alternate():
    hello, welcome = handshake()
    story = [hello, prompt(), welcome, answer("end_turn"), prompt(2), cancel(), error(-32800, 2)]
    assert found(audited(saved(story))) == ["violation agent ACP-abort-not-error"]


def test_a_capture_that_starts_mid_turn_may_follow_a_whole_one():
    first = [*handshake(), prompt(), 9, answer("end_turn")]
    by_its_clock = audited(saved(first) + saved([answer("end_turn", 7)]))
    assert (found(by_its_clock), len(by_its_clock["turns"])) == ([], 2)
    assert "the clock goes back in 1 place, from line 5" in by_its_clock["notes"][0]
    by_its_session = audited(saved([*first, say(session="other"), answer("end_turn", 7)], "bare"))
    assert found(by_its_session) == ["unclear agent ACP-respond"]


@pytest.mark.parametrize(
    "story",
    [
        [handshake()[0], *handshake(), handshake()[1], prompt(), answer("end_turn")],
        [*handshake(), prompt(), *handshake(), answer("end_turn")],
        [
            *(*handshake(), prompt(), answer("end_turn"), *handshake()),
            *(prompt(2, "t"), prompt(2, "u"), cancel("u"), 3, answer("end_turn", 2)),
        ],
        [*handshake(), prompt(), answer("end_turn"), *handshake(), say(), answer("end_turn", 2)],
    ],
    ids=["two handshakes", "an answer from before", "one id on both", "an earlier session"],
)
def test_two_connections_in_one_log_draw_no_violation(story):
    report = audited(saved(story))
    assert {each["level"] for each in report["findings"]} == {"unclear"}
    assert "mix connections" in report["notes"][-1]


@pytest.mark.parametrize("form", ["bare", "send-recv", "arrows", "acpdbg", "zed"])
@pytest.mark.parametrize("sides", [("client", "agent"), ("agent",), ("client",)])
def test_a_logger_that_writes_each_line_twice_changes_no_turn(form, sides):
    doubled = [frame for frame in THREE_TURNS for _ in range(1 + (frame[0] in sides))]
    report = audited(saved(doubled, form))
    assert (report["frames"], found(report)) == (len(THREE_TURNS), [])
    assert report["repeats"] == len(doubled) - len(THREE_TURNS)
    assert report["turns"][2]["usage"] == {"total_tokens": 14}


def test_a_doubled_log_still_shows_a_fault():
    doubled = [step for step in IGNORED_CANCEL for _ in range(2)]
    assert "violation agent ACP-cancelled" in found(audited(saved(doubled, "arrows")))


def test_a_read_of_several_frames_may_be_shown_again_line_by_line():
    def under(heading, *frames):
        return f"{heading} >\n\n" + "".join(f"{json.dumps(each)}\n" for _, each in frames) + "\n"

    read = [SPEND, say("a"), say("b"), answer("cancelled", usage=None)]
    log = "OUTGOING OBJECT >\n\n((jsonrpc . 2.0) (id . 1) (method . session/prompt))\n\n"
    log += under("OUTGOING TEXT", prompt()) + under("OUTGOING TEXT", cancel())
    log += under("INCOMING TEXT", *read) + "".join(under("INCOMING LINE", each) for each in read)
    report = audited(log)
    assert (report["frames"], report["skipped"], found(report)) == (6, 0, [])
    assert report["turns"][0]["usage"] == {"total_tokens": 7}


@pytest.mark.parametrize(
    "heading", ["[{}] >>> CLIENT or AGENT\n", "--- {} ---\n\n", "{} a request or a response\n"]
)
def test_a_time_in_a_heading_is_the_frames(heading):
    frames = timed(IGNORED_CANCEL)
    log = "".join(heading.format(iso(t)) + json.dumps(m, indent=2) + "\n\n" for t, _, m in frames)
    assert audited(log)["turns"][0]["cancel_to_answer_s"] == 20.02


def test_the_time_of_some_other_line_is_not():
    frames = [json.dumps(frame) for _, frame in (prompt(), cancel(), say(), answer("end_turn"))]
    lines = [frames[0], "12:00:00 agent is busy", *frames[1:3], "12:00:09 agent idle", frames[3]]
    assert found(audited("\n".join(lines))) == ["unclear agent ACP-cancelled"]


def with_the_client_as(notation, story=IGNORED_CANCEL):
    shown = {"client": notation, "agent": json.dumps}
    return "".join(f"{t:.2f} [{by}] {shown[by](message)}\n" for t, by, message in timed(story))


def test_a_python_dict_is_a_frame():
    story = [*IGNORED_CANCEL, client(method="_note", params={"text": '{"a', "on": True})]
    report = audited(with_the_client_as(repr, story))
    assert (report["skipped"], found(report)[0]) == (0, "violation agent ACP-cancelled")


NOTATIONS = {
    "Emacs Lisp": lambda message: f'((jsonrpc . "2.0") (method . "{message["method"]}"))',
    "a Lua table": lambda message: f'{{\n  jsonrpc = "2.0",\n  method = "{message["method"]}"\n}}',
    "not a whole JSON object": lambda message: f"msg={json.dumps(json.dumps(message))}",
    "a Python dict": lambda message: pprint.pformat(message, width=20),
    "UTF-16": lambda message: json.dumps(message).encode("utf-16-le").decode(),
    "a replay with no request ids": lambda message: json.dumps(
        {"kind": "call", "method": message["method"], "params": {}}
    ),
}


@pytest.mark.parametrize("cause", NOTATIONS)
def test_frames_that_cannot_be_read_are_counted_and_qualify_the_verdict(cause):
    report = audited(with_the_client_as(NOTATIONS[cause]))
    assert (report["skipped"], found(report)) == (3, [])
    assert report["turns"][0]["frames_missing"]
    assert cause in report["notes"][0]


@pytest.mark.parametrize("cause", NOTATIONS)
def test_a_file_with_nothing_else_is_refused_by_name(cause):
    with pytest.raises(Unreadable, match=rf"\({cause}.*acp-turn record"):
        audited(with_the_client_as(NOTATIONS[cause], [prompt(), cancel()]))


def test_the_printed_report_says_what_it_could_not_read(acp_turn):
    printed = acp_turn("audit", "-", input=with_the_client_as(NOTATIONS["Emacs Lisp"])).stdout
    assert "completed, unless a missing frame says otherwise" in printed
    assert "note: skipped 3 records, from line 1 on: Emacs Lisp" in printed
    assert printed.endswith("0 unclear, in what could be read (3 records skipped)\n")


def test_utf_16_and_gzip_are_named(acp_turn, tmp_path):
    text = saved(THREE_TURNS)
    files = [text.encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be")]
    for number, content in enumerate([*files, gzip.compress(text.encode())]):
        (tmp_path / str(number)).write_bytes(content)
    result = acp_turn("audit", *sorted(tmp_path.glob("[0-9]")))
    assert (result.returncode, result.stderr.count("acp-turn record")) == (2, 4)
    assert (result.stderr.count("in UTF-16"), result.stderr.count("with gzip")) == (3, 1)


def test_a_conductors_mcp_traffic_is_not_taken_for_acp():
    call = {"type": "request", "ts": 1.1, "protocol": "mcp", "from": "Proxy(0)", "to": "Client"}
    reply = {"type": "response", "ts": 1.1, "from": "Client", "to": "Proxy(0)", "is_error": False}
    mcp = [
        call | {"id": "m1", "method": "initialize", "params": {"protocolVersion": "2025-06-18"}},
        reply | {"id": "m1", "payload": {"protocolVersion": "2025-06-18"}},
        call | {"id": "m2", "method": "initialize", "from": "Client", "to": "Proxy(0)"},
        call | {"id": 1, "method": "tools/call", "params": {}},
        reply | {"id": 1, "payload": {"content": []}},
    ]
    lines = saved([*handshake(), prompt(), tool("completed"), answer("end_turn")], "conductor")
    lines = lines.splitlines()
    report = audited("\n".join([*lines[:6], *map(json.dumps, mcp), *lines[6:]]))
    assert (verdicts(report), found(report), report["notes"]) == (["completed"], [], [])


def test_an_error_behind_a_large_record_does_not_count_its_way_through_that_record(monkeypatch):
    decode, counted = scanning._decode, []

    def watched(text, start):
        if text.startswith('{"a": <', start):
            counted.append(start)
        return decode(text, start)

    monkeypatch.setattr(scanning, "_decode", watched)
    log = saved([prompt(), say("x" * 2**21)]) + 'DEBUG {"a": <object>}\n' * 500
    report = audited(log + saved([answer("end_turn")]))
    assert (report["skipped"], report["turns"][0]["place"], report["frames"]) == (500, "line 1", 3)
    assert sum(counted) < 4 * len(log)
