"""What the audit finds in ACP v2, and how it tells the version."""

from random import Random

import pytest

from acp_turn.tracing.allowed import keep
from acp_turn_tools.audit import judge
from support import exchanges as v1
from support.exchanges import (
    FORMS,
    TIMED_FORMS,
    agent,
    ask,
    audited,
    cancel,
    client,
    decide,
    found,
    prompt,
    saved,
    tool,
    update,
)
from support.exchanges_v2 import HANDSHAKE, ack, echo, idle, rejection, say, state, withdraw

P, C, Q, U, RUN = prompt(), cancel(), ask(), say(), state("running")
DONE, CANCELLED, DROPPED = idle("end_turn"), idle("cancelled"), rejection(-32800)
START = [P, echo(), ack(), RUN]
SECOND = [prompt(2), echo(2), ack(2)]
CLOSE = client(id=8, method="session/close", params={"sessionId": "s"})
RESUME = client(id=9, method="session/resume", params={"sessionId": "s"})
REPLAY = client(id=9, method="session/resume", params={"sessionId": "s", "replayFrom": {}})
CLOSED, RESUMED, REPLAYED = (
    agent(id=8, result={}),
    agent(id=9, result={}),
    update("replay_complete"),
)
LATER = client(id=7, method="session/list", params={})
LISTED = [{"type": "tool_call", "toolCallId": "call"}]
SPEND = update("token_usage", usage={"totalTokens": 7})
WITHDRAW_PROMPT = client(method="$/cancel_request", params={"requestId": 1})


def keyed(id):
    return client(id=id, method="session/prompt", params={"sessionId": "s", "idempotencyKey": "k"})


WRONG, RACE = "violation agent ACP-cancelled", "unclear agent ACP-cancelled"
BUSY, FENCE = "warning client C-busy", "warning client C-fence"

# Each story has its turns, as the stop reason or error and the tokens, and then its findings.
STORIES = {
    "the echo, the ack and the work": ([*START, U, DONE], "end_turn 30"),
    "running comes first": ([P, RUN, echo(), ack(), U, DONE], "end_turn 30"),
    "the ack comes first": ([P, ack(), echo(), RUN, U, DONE], "end_turn 30"),
    "the ack comes last": ([P, echo(), RUN, U, DONE, ack()], "end_turn 30"),
    "a repeated idle": ([*START, DONE, DONE, *SECOND, DONE, RUN, idle("refusal")],
                        "end_turn 30, refusal 30"),
    "work that the agent starts": ([*START, DONE, RUN, U, idle("max_tokens")],
                                   "end_turn 30, max_tokens 30"),
    "such work ends ahead of the echo": ([P, RUN, ack(), idle("refusal"), echo(), RUN, DONE],
                                         "end_turn 30, refusal 30"),
    "one idle for two prompts": ([*START, *SECOND, DONE], "end_turn 30, end_turn -", BUSY),
    "a held prompt": ([*START, prompt(2), DONE, echo(2), ack(2), RUN, idle("refusal")],
                      "end_turn 30, refusal 30", BUSY),
    "a retry": ([keyed(1), echo(), ack(), RUN, DONE, keyed(2), ack(2, 1)],
                "end_turn 30, end_turn -"),
    "a retry of a prompt from before the log": ([keyed(1), ack(), state("idle")], "none -"),
    "token_usage is not added to the idle's": ([*START, SPEND, DONE], "end_turn 30"),
    "token_usage alone": ([*START, SPEND, SPEND, idle("end_turn", None)], "end_turn 14"),
    "an idle behind unknown": ([*START, state("unknown"), DONE], "none -"),
    "a failure": ([*START, idle("error", error={"code": -32603, "message": "No"})], "-32603 30"),
    "a custom stop reason": ([*START, idle("_paused")], "_paused 30"),
    "no stop reason": ([*START, idle()], "none 30", "warning agent ACP-stop-reason"),
    "a reserved stop reason": ([*START, idle("done")], "done 30",
                               "violation agent ACP-custom-reason"),
    "cancelled, and nobody cancelled": ([*START, CANCELLED], "cancelled 30",
                                        "unclear agent ACP-stop-reason"),
    "cancelled behind a refusal": ([*START, Q, decide("cancelled"), CANCELLED], "cancelled 30"),
    "a limit as end_turn": (
        [*START, idle("end_turn", _meta={"x/y": {"last_stop_reason": "max_total_turns"}})],
        "end_turn 30", "warning agent A-cause-max-total-turns",
    ),
    # The six ways in which a cancel can cross the ack
    "a cancel drops the prompt": ([P, C, DROPPED, state("idle")], "-32800 -"),
    "and ends its work first": ([P, C, RUN, CANCELLED, DROPPED], "-32800 30"),
    "or afterwards": ([P, C, RUN, DROPPED, CANCELLED], "-32800 30"),
    "a cancel stops the work": ([P, C, echo(), ack(), RUN, CANCELLED], "cancelled 30"),
    "a cancel comes too late": ([P, C, echo(), ack(), RUN, DONE], "end_turn 30", RACE),
    "a cancel finds no work yet": ([P, C, echo(), ack()], "none -", "unclear agent ACP-running"),
    "the turn behind a dropped prompt": ([P, C, DROPPED, *SECOND, RUN, Q, decide("selected"), DONE],
                                         "-32800 -, end_turn 30"),
    "a cancel drops a held prompt": ([*START, prompt(2), C, rejection(-32800, 2), CANCELLED],
                                     "cancelled 30, -32800 -", BUSY),
    "a waiting agent did not finish first": ([*START, Q, C, decide("cancelled"), DONE],
                                             "end_turn 30", WRONG),
    "nor fail first": ([*START, Q, C, decide("cancelled"), idle("error")], "error 30",
                       "violation agent ACP-abort-not-error"),
    "background work may have been the one that waited": (
        [*START, state("running", background=LISTED), Q, C, decide("cancelled"), DONE],
        "end_turn 30", RACE,
    ),
    "a later prompt's echo shows the cancel read": ([*START, C, *SECOND, DONE],
                                                    "end_turn 30, end_turn -", FENCE, WRONG),
    "a prompt inserted ahead of the cancel's idle": (
        [*START, C, *SECOND, say("bye"), CANCELLED, RUN, U, DONE],
        "cancelled 30, end_turn 30", FENCE,
    ),
    "whose ack comes late": ([*START, C, prompt(2), echo(2), CANCELLED, RUN, DONE, ack(2)],
                             "cancelled 30, end_turn 30", FENCE),
    "whose work may lie beyond the log": (
        [*START, C, *SECOND, say("b"), CANCELLED],
        "cancelled 30, cancelled -", FENCE, "unclear agent ACP-cancelled-first",
    ),
    "two cancels": ([*START, C, C, CANCELLED], "cancelled 30", "warning client C-later-trigger"),
    "a held prompt may be withdrawn": ([P, WITHDRAW_PROMPT, DROPPED], "-32800 -"),
    "an inserted one may not": ([P, WITHDRAW_PROMPT, *START[1:], DONE], "end_turn 30",
                                "warning client C-trigger"),
    "an ack with no id": ([P, echo(), agent(id=1, result={}), RUN, DONE], "end_turn 30",
                          "violation agent ACP-ack"),
    "an id used twice": ([*START, DONE, prompt(2), echo(), ack(2, 1), RUN, idle("refusal")],
                         "end_turn 30, refusal 30", "violation agent ACP-ack"),
    "two acks": ([*START, ack(), DONE], "end_turn 30", "violation agent ACP-answer"),
    "no ack": ([P, echo(), RUN, DONE], "none 30", "unclear agent ACP-answer"),
    "no idle": ([*START, U], "none -", "unclear agent ACP-idle"),
    "no running": ([P, echo(), ack(), U, DONE], "end_turn 30", "violation agent ACP-running"),
    "no echo": ([P, ack(), RUN, DONE, prompt(2), ack(2), RUN, idle("refusal")],
                "end_turn 30, refusal 30", "violation agent ACP-echo", "unclear agent ACP-echo"),
    "an error behind the echo": ([P, echo(), RUN, idle("error"), rejection(-32603)], "-32603 30",
                                 "unclear agent ACP-echo"),
    "a prompt refused during work": ([*START, prompt(2), rejection(-32600, 2), DONE],
                                     "end_turn 30, -32600 -", BUSY, "unclear agent ACP-hold"),
    "a message goes on behind the idle": ([*START, U, DONE, U], "end_turn 30",
                                          "violation agent ACP-updates-first"),
    "a tool call ends behind it": (
        [*START, tool("pending"), DONE, tool("failed")],
        "end_turn 30", "warning agent P-agent-closes-tools", "violation agent ACP-updates-first",
    ),
    "background work may": (
        [*START, tool("pending"), idle("end_turn", background=LISTED), tool("completed"), DONE],
        "end_turn 30",
    ),
    "and it need not be reported": ([*START, U, idle("end_turn", background=None), U],
                                    "end_turn 30", "unclear agent ACP-updates-first"),
    "a withdrawn request": ([*START, Q, C, withdraw(), CANCELLED, decide("cancelled")],
                            "cancelled 30"),
    "which is answered with an error": (
        [*START, Q, withdraw(), client(id=0, error={"code": -32800}), U, DONE],
        "end_turn 30", "warning client ACP-permission-cancelled",
    ),
    "a grant behind the cancel": ([*START, Q, C, decide("selected"), CANCELLED], "cancelled 30",
                                  "warning client C-trigger"),
    "a close": ([*START, CLOSE, CANCELLED, CLOSED], "cancelled 30"),
    "an ack may follow it": ([P, CLOSE, echo(), RUN, CANCELLED, CLOSED, ack()], "cancelled 30"),
    "the idle may not": ([*START, CLOSE, CLOSED], "none -", "violation agent ACP-close"),
    "nor anything else": ([*START, DONE, CLOSE, CLOSED, SPEND], "end_turn 30",
                          "violation agent ACP-close"),
    "a replay is no work": (
        [*START, U, DONE, CLOSE, CLOSED, REPLAY, echo(), U, REPLAYED, state("unknown"), DONE,
         RESUMED],
        "end_turn 30",
    ),
    "a resume during work": (
        [*START, REPLAY, echo(), tool("pending"), REPLAYED, RUN, RESUMED, DONE], "end_turn 30"
    ),
    "a resume with no state": ([*START, DONE, RESUME, RESUMED], "end_turn 30",
                               "violation agent ACP-resume"),
    "a replay with no end": ([*START, DONE, REPLAY, DONE, RESUMED], "end_turn 30",
                             "violation agent ACP-resume"),
}  # fmt: skip

TIMED_STORIES = {
    "an ignored cancel": ([*START, C, 2.1, DONE], "end_turn 30", WRONG),
    "one that crossed running": ([P, C, RUN, echo(), ack(), 2.1, DONE], "end_turn 30", WRONG),
    "one that may have found no work yet": ([P, C, *START[1:], 2.1, DONE], "end_turn 30", RACE),
    "a slow idle": ([*START, C, 4.8, CANCELLED], "cancelled 30", "warning agent P-agent-in-grace"),
    "a held prompt that outlives the cancel": (
        [*START, prompt(2), C, CANCELLED, 2.1, echo(2), ack(2), RUN, DONE],
        "cancelled 30, end_turn 30", BUSY, "violation agent ACP-drop-held",
    ),
    "a new prompt runs ahead of the cancel's idle": (
        [*START, U, C, *SECOND, 0.3, say("b"), CANCELLED],
        "cancelled 30, cancelled -", FENCE, "violation agent ACP-cancelled-first",
    ),
    "a request that is never withdrawn": ([*START, Q, C, CANCELLED, 2.1, decide("cancelled")],
                                          "cancelled 30", "violation agent ACP-withdraw"),
    "a withdrawn one that is never answered": (
        [*START, Q, C, withdraw(), CANCELLED, 2.1, LATER],
        "cancelled 30", "warning client ACP-permission-cancelled",
    ),
}  # fmt: skip
ALL = STORIES | TIMED_STORIES


def told(report):
    def answer(turn):
        return turn["error"]["code"] if turn["error"] else turn["stop_reason"] or "none"

    totals = [(turn["usage"] or {}).get("total_tokens", "-") for turn in report["turns"]]
    return ", ".join(f"{answer(t)} {n}" for t, n in zip(report["turns"], totals, strict=True))


def violations(story, form="trace"):
    return {each for each in found(audited(saved(story, form))) if "violation" in each}


@pytest.mark.parametrize("name", ALL)
def test_a_story_is_judged_alike_in_every_form_and_in_a_default_trace(name):
    story, turns, *findings = ALL[name]
    story = [*HANDSHAKE, *story]
    redacted = [(step[0], keep(step[1])) if isinstance(step, tuple) else step for step in story]
    logs = [saved(story, form) for form in (FORMS if name in STORIES else TIMED_FORMS)]
    for log in (*logs, saved(redacted)):
        report = audited(log)
        assert (told(report), found(report), report["notes"]) == (turns, findings, [])


@pytest.mark.parametrize("name", STORIES)
def test_no_part_of_a_log_has_a_violation_that_the_whole_lacks(name):
    story, _, *findings = STORIES[name]
    story, other = [*HANDSHAKE, *story], update("plan_update", "elsewhere")
    clients, agents = ([each for each in story if each[0] == side] for side in ("client", "agent"))
    parts = [clients, agents, clients + agents]
    for start in range(len(story)):
        for end in range(start + 1, len(story) + 1):
            parts.append([*story[start:end], other])
            parts.append([*story[:start], ("client", '{"damaged'), *story[end:], other])
    for part in parts:
        assert violations(part) <= {*findings}, part


def test_in_any_jumble_of_frames_each_prompt_is_one_turn_and_no_usage_counts_twice():
    frames = [step for story, *_ in STORIES.values() for step in story]
    for seed in range(300):
        story = Random(seed).choices(frames, k=30)
        for n, frame in enumerate(story):
            if (body := frame[1].get("params", {}).get("update", {})).get("state") == "idle":
                story[n] = idle(body.get("stopReason"), {"totalTokens": n})
        turns = audited(saved([*HANDSHAKE, *story]))["turns"]
        prompts = [frame for frame in story if frame[1].get("method") == "session/prompt"]
        totals = [t["usage"]["total_tokens"] for t in turns if t["usage_source"] == "response"]
        assert sum(turn["prompt_seen"] for turn in turns) == len(prompts), seed
        assert len(totals) == len(set(totals)), seed


def test_a_turn_says_whose_idle_it_shares_and_who_started_it():
    log = saved([*HANDSHAKE, *START, *SECOND, DONE, RUN, DONE])
    turns = [(t["shares_ending_with"], t["started_by_agent"]) for t in audited(log)["turns"]]
    assert turns == [(None, False), (1, False), (None, True)]


def test_the_report_and_the_diagram_show_states(acp_turn, tmp_path):
    log, diagram = saved([*HANDSHAKE, *START, *SECOND, DONE]), tmp_path / "turn.mmd"
    result = acp_turn("audit", "-", "--diagram", diagram, input=log)
    assert "ended with turn 1, where any usage is counted" in result.stdout
    for expected in ("session/prompt", "C-busy", "user_message", "state_update idle end_turn"):
        assert expected in diagram.read_text().replace("<br/>", " ")


def versions(story, form="trace"):
    report = audited(saved(story, form))
    assert found(report) == []
    return [turn["protocol"] for turn in report["turns"]]


V1_TURN, V2_TURN = [P, v1.answer("end_turn")], [*START, DONE]
FALLBACK = [HANDSHAKE[0], v1.handshake()[1]]
ECHOED_OFFER = v1.handshake(version=2)  # Some agents of v1 send back whatever they are offered.


@pytest.mark.parametrize("form", ["trace", "bare", "zed"])
@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ([*FALLBACK, *V1_TURN], [1]),
        ([*FALLBACK, *v1.handshake(), *V1_TURN], [1]),
        ([*ECHOED_OFFER, *V1_TURN], [1]),
        ([*HANDSHAKE, *V2_TURN, *v1.handshake(), *V1_TURN, *HANDSHAKE, *V2_TURN], [2, 1, 2]),
        ([v1.handshake()[1], V1_TURN[1], HANDSHAKE[1], RUN, DONE], [1, 2]),
        ([P, C, DROPPED, *SECOND, RUN, DONE], [2, 2]),
        ([U, DONE], [2]),
    ],
    ids=["fallback", "repeat", "echoed", "connections", "agent alone", "no handshake", "mid-turn"],
)
def test_each_connection_is_judged_in_its_own_version(story, expected, form):
    assert versions(story, form) == expected


def test_two_one_way_captures_are_matched_in_v2_and_behind_a_fallback():
    def joined(*story):
        return sorted(story, key=lambda frame: frame[0] == "agent")

    assert versions(joined(*HANDSHAKE, *V2_TURN, *SECOND, RUN, DONE)) == [2, 2]
    assert versions(joined(*FALLBACK, *v1.handshake(), *V1_TURN)) == [1]


def test_with_no_sign_of_the_version_what_v2_allows_is_no_violation():
    report = audited(saved([P, C, DROPPED]))
    assert {each["level"] for each in report["findings"]} <= {"unclear", "warning"}
    assert "no frame shows the version" in report["notes"][0]


def test_a_sign_that_comes_after_the_wait_still_counts(monkeypatch):
    monkeypatch.setattr(judge, "MOST_WAITING", 3)
    report = audited(saved([U, U, U, U, DONE, *V2_TURN]))
    assert (told(report), found(report)) == ("none -, end_turn 30, end_turn 30", [])


def test_a_client_of_v2_may_cancel_a_terminal():
    stop = client(id=5, method="terminal/cancel", params={"sessionId": "s"})
    assert versions([*HANDSHAKE, *START, stop, agent(id=5, result={}), DONE], "send-recv") == [2]
