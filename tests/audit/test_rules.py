"""What the audit finds in an exchange, and that it finds the same in every form of log."""

import json

import pytest

from acp_turn_model.protocols import load_design
from acp_turn_tools.audit import decisions
from support.exchanges import (
    FORMS,
    TIMED_FORMS,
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
    prompt,
    saved,
    say,
    tool,
    update,
)

P, C, Q, U = prompt(), cancel(), ask(), say()
DONE, CANCELLED = answer("end_turn"), answer("cancelled")
BARRIER = client(id=9, method="session/list", params={})
WITHDRAW_PROMPT = client(method="$/cancel_request", params={"requestId": 1})
WITHDRAW_ASK = agent(method="$/cancel_request", params={"requestId": 0})
CLOSE = client(id=9, method="session/close", params={"sessionId": "s"})
LOAD = client(id=9, method="session/load", params={"sessionId": "s"})
READ = agent(id=1, method="fs/read_text_file", params={"sessionId": "s"})
NO_FILE = client(id=1, error={"code": -32002, "message": "No such file"})
OK = agent(id=9, result={})
NO = {"optionId": "no", "kind": "reject_once"}
CHOICE = agent(
    id=0, method="session/request_permission", params={"sessionId": "s", "options": [NO]}
)
REJECT = client(id=0, result={"outcome": {"outcome": "selected", "optionId": "no"}})
ZERO = {"totalTokens": 0, "inputTokens": 0, "outputTokens": 0}
SYSTEM_ERROR = update(
    "session_info_update", _meta={"codex": {"threadStatus": {"type": "systemError"}}}
)


def spent(total, **extras):
    counts = {"totalTokens": total, "inputTokens": 20, "outputTokens": 10}
    return answer("end_turn", usage=counts | {f"{name}Tokens": n for name, n in extras.items()})


WRONG = "violation agent ACP-cancelled"
RACE = "unclear agent ACP-cancelled"
ERROR = "violation agent ACP-abort-not-error"
OPEN_END = "unclear agent ACP-answer"
USAGE = "warning agent P-agent-usage"
UNCANCELLED = "violation client ACP-permission-cancelled"

STORIES = {
    "a plain turn": ([P, U, tool("pending"), Q, decide("selected"), tool("completed"), DONE], []),
    "a cancel that is obeyed": ([P, Q, C, decide("cancelled"), U, CANCELLED], []),
    "the permission is answered after the turn": ([P, Q, C, CANCELLED, decide("cancelled")], []),
    "end_turn may cross a cancel": ([P, C, U, DONE], [RACE]),
    "so may a failure": ([P, C, error(-32603)], ["unclear agent ACP-abort-not-error"]),
    "a waiting agent did not finish first": ([P, Q, C, decide("cancelled"), DONE], [WRONG]),
    "nor did one that asked across the cancel": ([P, C, Q, decide("cancelled"), DONE], [WRONG]),
    "an agent that was let go may have": ([P, Q, decide("selected"), C, DONE], [RACE]),
    "or one that did not wait": ([P, Q, C, DONE, decide("cancelled")], [RACE]),
    "or one that talked on": ([P, Q, U, C, decide("cancelled"), DONE], [RACE]),
    "or one that withdrew": ([P, Q, WITHDRAW_ASK, C, decide("cancelled"), DONE], [RACE]),
    "even across the answer": ([P, Q, C, decide("cancelled"), WITHDRAW_ASK, DONE], [RACE]),
    "a barrier behind the cancel": ([P, C, BARRIER, OK, U, DONE], [WRONG]),
    "a barrier that may have overtaken the answer": ([P, C, BARRIER, OK, DONE], [RACE]),
    "a barrier, then an error": ([P, C, BARRIER, OK, U, error(-32603)], [ERROR]),
    "a request ahead of the cancel is no barrier": ([P, BARRIER, C, OK, U, DONE], [RACE]),
    "nor is one answered after the turn": ([P, C, BARRIER, DONE, OK], [RACE]),
    "-32800 for a cancel": ([P, C, error(-32800)], [ERROR]),
    "-32800 for both kinds of cancel": ([P, C, WITHDRAW_PROMPT, error(-32800)], []),
    "the wrong kind of cancel": ([P, WITHDRAW_PROMPT, error(-32800)], ["warning client C-trigger"]),
    "a cancel with an id binds no agent": (
        [P, cancel(id=9), error(-32601, id=9), DONE],
        ["violation client ACP-cancel-notification"],
    ),
    "two cancels": ([P, C, C, C, CANCELLED], ["warning client C-later-trigger"]),
    "a cancel with no turn": ([C, P, DONE, C], []),
    "a cancel that sticks": ([C, P, CANCELLED], ["unclear agent A-idle-cancel"]),
    "a cancel is for one session": ([P, prompt(2, "t"), C, answer("end_turn", 2), CANCELLED], []),
    "a grant after the cancel": ([P, Q, C, decide("selected"), CANCELLED], [UNCANCELLED]),
    "a grant that was asked across the cancel": (
        [P, C, Q, decide("selected"), CANCELLED],
        ["warning client C-late-ask"],
    ),
    "a permission left behind": (
        [P, Q, C, CANCELLED, prompt(2), answer("end_turn", 2)],
        [UNCANCELLED],
    ),
    "a permission at the end of the log": (
        [P, Q, C, CANCELLED],
        ["unclear client ACP-permission-cancelled"],
    ),
    "output after a cancelled turn": (
        [P, C, CANCELLED, U, U],
        ["violation agent ACP-updates-first"],
    ),
    "output after another turn": ([P, DONE, U], ["warning agent P-agent-updates-first"]),
    "housekeeping after a turn": ([P, C, CANCELLED, update("usage_update", used=9)], []),
    "a replay after a turn": ([P, C, CANCELLED, LOAD, U, OK], []),
    "a second answer": ([P, DONE, prompt(2), DONE, answer("end_turn", 2)], [
        "violation agent ACP-answer"
    ]),
    "an id may be used again": ([P, DONE, P, DONE], []),
    "a second response": (
        [P, Q, decide("selected"), decide("selected"), DONE],
        ["violation client ACP-respond"],
    ),
    "an answer to nothing": ([P, answer("end_turn", "1")], [
        OPEN_END, "violation agent ACP-respond"
    ]),
    "an unknown stop reason": ([P, answer("error")], ["violation agent ACP-stop-reason"]),
    "a limit as end_turn": (
        [P, answer("end_turn", cause="max_total_turns")],
        ["warning agent A-cause-max-total-turns"],
    ),
    "a limit as itself": ([P, answer("max_tokens", cause="token_budget")], []),
    "a tool left open": ([P, tool("pending"), DONE], ["warning agent P-agent-closes-tools"]),
    "usage lost on a cancel": (
        [P, C, answer("cancelled", usage=None)],
        ["warning agent P-agent-usage"],
    ),
    "a malformed usage": (
        [P, answer("end_turn", usage={"totalTokens": -1})],
        ["warning agent P-agent-usage"],
    ),
    "prompts that overlap": (
        [P, prompt(2), C, error(-32600, id=2), CANCELLED],
        ["warning client C-busy", "unclear agent ACP-abort-not-error"],
    ),
    "both sides use id 1": ([P, ask(1), C, decide("cancelled", 1), DONE], [WRONG]),
    "id 1 fails for the agent": ([P, ask(1), C, error(-32800), decide("cancelled", 1)], [ERROR]),
    "id 1 fails for the client": ([P, READ, NO_FILE, U, DONE], []),
    "an extension uses id 1": (
        [P, agent(id=1, method="_vendor/ping"), client(id=1, result={}), DONE],
        [],
    ),
    "close is a cancel": (
        [*handshake(sessionCapabilities={"close": {}}), P, CLOSE, OK, U, DONE],
        ["violation agent ACP-close"],
    ),
    "which binds the agent, and not the client": (
        [*handshake(sessionCapabilities={"close": {}}), P, Q, CLOSE, decide("selected"), CANCELLED],
        [],
    ),
    "unless it was not offered": ([P, CLOSE, error(-32601, id=9), DONE], []),
    "cancelled, and nobody cancelled": ([P, U, CANCELLED], ["unclear agent ACP-stop-reason"]),
    "cancelled behind a grant": (
        [P, Q, decide("selected"), CANCELLED],
        ["unclear agent ACP-stop-reason"],
    ),
    "an agent may give up on a cancelled permission": ([P, Q, decide("cancelled"), CANCELLED], []),
    "or on a rejected one": ([P, CHOICE, REJECT, CANCELLED], []),
    "an empty turn behind a cancel": (
        [P, C, CANCELLED, prompt(2), answer("end_turn", 2, ZERO)],
        ["unclear agent A-idle-cancel"],
    ),
    "an empty turn behind none": ([P, DONE, prompt(2), answer("end_turn", 2, ZERO)], []),
    "a turn that waits on the client": ([P, Q, BARRIER, OK], ["unclear client ACP-respond"]),
    "a turn that talked on does not": ([P, Q, U], [OPEN_END]),
    "zero usage for a cancelled turn": ([P, U, C, answer("cancelled", usage=ZERO)], [USAGE]),
    "zero usage for a tool call": ([P, tool("completed"), answer("end_turn", usage=ZERO)], [USAGE]),
    "a slash command may cost nothing": (
        [P, U, answer("end_turn", usage=ZERO)],
        ["unclear agent P-agent-usage"],
    ),
    "a total with the cache beside the input": ([P, spent(35, cachedRead=5, thought=2)], []),
    "a total with the cache inside the input": ([P, spent(30, cachedRead=5)], []),
    "a total below its parts": ([P, spent(29)], [USAGE]),
    "a total above its parts": ([P, spent(900, thought=1, cachedRead=0, cachedWrite=0)], [USAGE]),
    "a total with parts unsent": ([P, spent(900)], ["unclear agent P-agent-usage"]),
    "a failure as end_turn": ([P, SYSTEM_ERROR, DONE], ["warning agent A-cause-error"]),
    "a replay in a running turn": ([P, U, LOAD, tool("pending", "old"), OK, C, CANCELLED], []),
    "a replay may hide a chunk that has the usage": (
        [P, LOAD, U, OK, C, answer("cancelled", usage=None)],
        [],
    ),
    "a close that the log does not show to be offered": ([P, CLOSE, CANCELLED, OK], []),
    "a tool left open behind that replay": ([LOAD, U, OK, P, tool("pending"), DONE], [
        "warning agent P-agent-closes-tools"
    ]),
    "a new connection starts afresh": ([P, C, *handshake(), P, DONE], [OPEN_END]),
}  # fmt: skip

SLOW = "warning agent P-agent-in-grace"
TIMED_STORIES = {
    "a slow answer": ([P, C, 4.8, CANCELLED], [SLOW]),
    "one just in time": ([P, C, 4.7, CANCELLED], []),
    "an ignored cancel": ([P, C, U, 2.1, DONE], [WRONG]),
    "a barrier, then a pause": ([P, C, BARRIER, OK, 0.3, DONE], [WRONG]),
    "a slow crossing": ([P, C, U, 1.9, DONE], [RACE]),
    "a hang": ([P, C, 9, U], [OPEN_END, SLOW]),
    "a client that holds the agent up": ([P, Q, C, 9, decide("cancelled"), CANCELLED], []),
    "a client that never lets it go": ([P, Q, C, 9, BARRIER], [UNCANCELLED]),
    "a permission that waits": ([P, Q, C, CANCELLED, 9, BARRIER], [UNCANCELLED]),
}


@pytest.mark.parametrize("name", STORIES | TIMED_STORIES)
def test_a_story_gives_the_same_findings_and_verdicts_in_every_form(name):
    story, expected = (STORIES | TIMED_STORIES)[name]
    verdicts = {}
    for form in TIMED_FORMS if name in TIMED_STORIES else FORMS:
        report = audited(saved([*handshake(), *story], form))
        assert (form, found(report), report["skipped"]) == (form, expected, 0)
        verdicts[form] = [(turn["verdict"], turn["usage"]) for turn in report["turns"]]
    assert all(each == verdicts["trace"] != [] for each in verdicts.values())


@pytest.mark.parametrize("name", STORIES)
@pytest.mark.parametrize("form", ["trace", "bare", "zed"])
def test_no_stretch_of_a_log_has_a_violation_that_the_whole_lacks(name, form):
    story, expected = STORIES[name]
    story = [*handshake(), *story, say(session="elsewhere")]
    for start in range(len(story)):
        for end in range(start + 1, len(story)):
            findings = found(audited(saved([*story[start:end], story[-1]], form)))
            assert {each for each in findings if "violation" in each} <= {*expected}, (start, end)


def turns(*story):
    return audited(saved(story))["turns"]


@pytest.mark.parametrize(
    ("ending", "verdict", "stop_condition"),
    [
        (DONE, "completed", None),
        (answer("end_turn", cause="compaction_failed"), "truncated", "compaction_failed"),
        (answer("max_turn_requests"), "truncated", "max_turns"),
        (CANCELLED, "cancelled", "agent_cancelled"),
        (error(-32603), "failed", "agent_error"),
        (answer(None), "unknown", "unknown_stop_reason"),
        (U, "unknown", None),
    ],
)
def test_the_verdict_follows_the_stop_reason_tables(ending, verdict, stop_condition):
    (turn,) = turns(P, ending)
    assert (turn["verdict"], turn["stop_condition"]) == (verdict, stop_condition)


def test_a_dialect_gives_the_verdict_and_the_usage():
    counts = {"totalTokens": 7}
    chunk = update("agent_message_chunk", _meta={"usage": counts})
    cost = update("usage_update", cost={"amount": 0.5, "currency": "EUR"})
    (turn,) = turns(P, chunk, chunk, cost, SYSTEM_ERROR, answer("end_turn", usage=None))
    assert (turn["verdict"], turn["cause"], turn["stop_reason"]) == ("failed", "error", "end_turn")
    assert (turn["usage"], turn["usage_source"]) == ({"total_tokens": 14}, "update_meta")
    assert turn["cost"] == {"amount": 0.5, "currency": "EUR"}


def test_a_replay_adds_no_tool_call_to_the_running_turn_but_its_own_may_end():
    (turn,) = turns(P, tool("pending"), LOAD, tool("pending", "old"), tool("completed"), OK, DONE)
    assert (turn["tool_call_count"], turn["pending_tool_call_ids"]) == (1, [])


def test_only_the_policy_in_a_rule_is_held_against_the_wrong_kind_of_cancel():
    (finding,) = audited(saved([P, WITHDRAW_PROMPT, error(-32800)]))["findings"]
    assert (finding["level"], finding["rule_level"]) == ("warning", "policy")


def test_what_the_clients_table_allows_is_no_finding(tmp_path, monkeypatch):
    log = saved([*handshake(), P, C, C, prompt(2), CANCELLED, answer("end_turn", 2)])
    assert found(audited(log)) == ["warning client C-later-trigger", "warning client C-busy"]
    design = tmp_path / "design.toml"
    design.write_text(
        '[replace.C-later-trigger]\noutputs = ["queue_cancel"]\n'
        '[replace.C-busy]\noutputs = ["queue_prompt"]\n'
    )
    monkeypatch.setattr(decisions, "CLIENT", load_design(design).client)
    decisions.client_rule.cache_clear()
    try:
        assert found(audited(log)) == []
    finally:
        decisions.client_rule.cache_clear()


@pytest.mark.parametrize("number", ["NaN", "-Infinity", "1e999"])
def test_a_number_that_json_lacks_is_reported_as_a_string(number):
    (turn,) = audited(saved([P, answer(["%"])]).replace('"%"', number))["turns"]
    assert turn["stop_reason"] == [number.replace("1e999", "Infinity")]


def test_a_credential_in_the_log_stays_out_of_the_report():
    text = "401 for API_KEY=made-up-0123456789"
    story = [P, ("agent", text), C, agent(id=1, error={"code": 401, "message": text})]
    report = json.dumps(audited(saved(story)))
    assert ("made-up" in report, report.count("401 for API_KEY=")) == (False, 2)


def test_a_cancel_does_not_tell_a_deadline_from_a_user():
    (turn,) = turns(P, C, 0.5, DONE)
    assert turn["possible_verdicts"] == ["cancelled", "timed_out"]
    assert (turn["stop_condition"], turn["stop_reason"]) == (None, "end_turn")
    assert turn["cancel_to_answer_s"] == 0.51


def test_interleaved_turns_keep_their_own_usage_and_come_in_the_order_they_began():
    spend = update("token_usage", "t", usage={"totalTokens": 7})
    first, second = turns(
        P, prompt(2, "t"), spend, update("usage_update", used=99), spend,
        answer("refusal", 2, usage=None), answer("end_turn", usage=None),
    )  # fmt: skip
    assert (first["session"], first["verdict"], first["usage"]) == ("s", "completed", None)
    assert (second["verdict"], second["usage"]) == ("refused", {"total_tokens": 14})


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ([U, Q, C, decide("cancelled"), DONE], WRONG),
        ([U, C, error(-32800)], ERROR),
        ([C, DONE], RACE),
    ],
)
def test_a_log_that_starts_mid_turn_is_still_judged(story, expected):
    report = audited(saved(story))
    assert found(report) == [expected]
    assert [turn["prompt_seen"] for turn in report["turns"]] == [False]


def test_a_log_of_the_agent_alone_gives_its_turns():
    report = audited(saved([U, Q, DONE, U, answer("max_tokens", 2)], "bare"))
    assert [turn["verdict"] for turn in report["turns"]] == ["completed", "truncated"]
    assert found(report) == []


def test_a_finding_points_at_the_first_offending_frame():
    (finding,) = audited("A title\n\n" + saved([P, C, CANCELLED, U, U]))["findings"]
    assert (finding["place"], finding["frame"], finding["turn"]) == ("line 6", 4, 1)


@pytest.mark.parametrize("noise", ["Loading the model", {"level": "info", "id": 1}])
def test_noise_on_stdout_is_found_once(noise):
    story = [P, ("agent", noise), ("agent", noise), DONE]
    assert found(audited(saved(story))) == ["violation agent ACP-stdout"]


def test_a_response_to_a_notification_is_found_but_a_parse_error_is_not():
    story = [*handshake(), C]
    assert found(audited(saved([*story, error(-32601, None)]))) == ["violation agent ACP-respond"]
    assert found(audited(saved([*story, error(-32700, None)]))) == []


def test_at_the_agents_end_a_request_may_have_crossed_the_cancel():
    story = [P, Q, C, decide("selected"), CANCELLED]
    assert found(audited(saved(story), at_agent=True)) == ["warning client C-late-ask"]
    ours = saved(story, "send-recv")
    theirs = ours.replace("SEND", "recv").replace("RECV", "send")
    assert found(audited(theirs)) == ["warning client C-late-ask"]
    assert found(audited(theirs, at_agent=False)) == [UNCANCELLED]
    assert found(audited(saved([P, Q, 3, *story[2:]]), at_agent=True)) == [UNCANCELLED]
