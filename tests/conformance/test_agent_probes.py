"""`test-agent` against planted faults and honest races, on a virtual clock."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_turn_tools.conformance.agent.probes import PROBES
from support.probing import FEWER, TIMING, cases_in, findings, probe, statuses
from support.suspect_agent import Suspect

CASES = cases_in(1)
CANCELS = [name for name, probe in PROBES[1].items() if probe.cancels_a_turn]


def test_an_honest_agent_passes_every_probe():
    assert statuses(probe(Suspect())) == dict.fromkeys(CASES, "passed")


@pytest.mark.parametrize("case", CANCELS)
@pytest.mark.parametrize("stop_seconds", [0, 0.026, 0.4, 3])
def test_end_turn_for_a_cancel_is_proved_however_fast_it_comes(case, stop_seconds):
    report = probe(Suspect("end_turn", stop_seconds=stop_seconds), case)
    assert (report.verdict, findings(report)) == ("failed", {("ACP-cancelled", "violation")})


@pytest.mark.parametrize(
    ("suspect", "proof"),
    [
        (Suspect("end_turn"), "5 of 5 went on when the cancel was held back"),
        (Suspect("end_turn", stop_seconds=0.4, slow_only_once=True), "cancel was held back"),
        (Suspect("deaf"), "responded to a request behind the cancel 1.40 s earlier"),
        (Suspect("deaf", barriers=False), "too late to have crossed"),
    ],
)
def test_a_finding_says_how_it_was_proved(suspect, proof):
    [finding] = probe(suspect, "cancel-mid-stream").cases[0].findings
    assert proof in finding.seen


@pytest.mark.parametrize(
    ("fault", "case", "rule"),
    [
        ("deaf", "cancel-in-permission", "ACP-cancelled"),
        ("misses an early cancel", "cancel-behind-prompt", "ACP-cancelled"),
        ("hangs", "cancel-behind-prompt", "ACP-cancelled"),
        ("error", "cancel-behind-prompt", "ACP-abort-not-error"),
        ("error -32800", "cancel-in-tool", "ACP-abort-not-error"),
        ("dies", "cancel-mid-stream", "ACP-answer"),
        ("late update", "cancel-mid-stream", "ACP-updates-first"),
        ("second answer", "cancel-mid-stream", "ACP-answer"),
        ("sticky cancel", "cancel-when-idle", "A-idle-cancel"),
        ("sticky cancel", "cancel-twice", "A-idle-cancel"),
        ("flag never cleared", "cancel-in-tool", "A-idle-cancel"),
        ("stays busy", "cancel-in-tool", "A-prompt"),
        ("dead session", "cancel-in-tool", "ACP-answer"),
        ("responds to an idle cancel", "cancel-when-idle", "ACP-respond"),
        ("log on stdout", "plain-turn", "ACP-stdout"),
        ("own stop reason", "plain-turn", "ACP-stop-reason"),
        ("hides its error", "plain-turn", "ACP-stop-reason"),
        ("queues for ever", "cancel-mid-stream", "A-prompt"),
        ("straggles", "cancel-mid-stream", "ACP-updates-first"),
        ("load loses the turn", "cancel-after-load", "ACP-cancelled"),
        ("loaded sessions are deaf", "cancel-after-load", "ACP-cancelled"),
        ("cancel_request loses the answer", "cancel-request", "ACP-cancel-request"),
        ("cancel_request gives an error", "cancel-request", "ACP-cancel-request"),
        ("close does not cancel", "close-in-turn", "ACP-close"),
        ("close gets no response", "close-in-turn", "ACP-respond"),
        ("cancels every session", "two-sessions", "A-idle-cancel"),
        ("drops a second prompt", "prompt-while-busy", "ACP-answer"),
        ("outlives its client", "end-of-stdin", "P-agent-exits"),
    ],
)
def test_a_fault_fails_its_probe_by_the_right_rule(fault, case, rule):
    [result] = probe(Suspect(fault), case).cases
    assert (result.status, result.findings[0].rule) == ("failed", rule)


def test_no_cancel_is_blamed_if_every_turn_ends_as_cancelled():
    report = probe(Suspect("always gives up", asks=False))
    assert (report.verdict, findings(report)) == ("inconclusive", {("A-cause-done", "warning")})
    assert statuses(report)["plain-turn"] == "warned"


@pytest.mark.parametrize("how_often", [0.6, 0.8])
def test_an_error_in_most_cancelled_turns_fails_in_every_run(how_often):
    for seed in range(10):
        report = probe(Suspect("error", how_often=how_often, seed=seed), "cancel-behind-prompt")
        assert findings(report) == {("ACP-abort-not-error", "violation")}, seed


@pytest.mark.parametrize("fault", ["always fails", "tells its error as text"])
def test_an_error_told_as_text_fares_no_better_than_an_honest_one(fault):
    assert probe(Suspect(fault), "plain-turn").verdict == "inconclusive"


def test_a_tool_that_was_refused_never_ran():
    [result] = probe(Suspect(), "cancel-in-tool", allow=False).cases
    assert (result.status, "--permission allow" in result.note) == ("not_exercised", True)


def test_no_usage_is_owed_before_any_model_request_has_ended():
    assert (
        findings(probe(Suspect("no usage"), "cancel-behind-prompt", "cancel-mid-stream")) == set()
    )


def test_what_acp_leaves_open_is_not_held_against_an_agent():
    assert probe(Suspect("ignores cancel_request"), "cancel-request").verdict == "passed"
    report = probe(Suspect("offers nothing"))
    unmet = dict.fromkeys(["close-in-turn", "cancel-after-load", "two-sessions"], "skipped")
    assert statuses(report) == dict.fromkeys(CASES, "passed") | unmet


@pytest.mark.parametrize(
    ("fault", "cause", "rules"),
    [
        ("", "done", set()),
        ("always fails", "error", set()),
        ("", "token_budget", {"ACP-stop-reason"}),
        ("always fails", "refusal", {"A-cause-refusal"}),
        ("hides its error", "done", {"P-agent-snapshot", "A-cause-error"}),
    ],
)
def test_an_expected_cause_must_get_its_answer(fault, cause, rules):
    report = probe(Suspect(fault), "expected-ending", expect=cause)
    assert {rule for rule, _ in findings(report)} == rules
    assert report.verdict == ("failed" if rules else "passed")


def test_each_session_gets_its_mode_and_options():
    config = {"model": "small", "fast": "true"}
    probe(suspect := Suspect(), "cancel-mid-stream", mode="ask", config=config)
    assert suspect.settings == [["ask"], ["model", "small"], ["fast", True, "boolean"]] * 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "plan"}, "offers no mode 'plan'. It offers: auto, ask"),
        ({"config": {"size": "1"}}, "offers no option 'size'. It offers: model, fast"),
        ({"config": {"model": "large"}}, "offers no model of 'large'. It offers: small"),
    ],
)
def test_a_mode_or_option_that_is_not_offered_stops_the_run(options, message):
    assert message in probe(Suspect(), "plain-turn", **options).inconclusive


def test_an_agent_that_reads_nothing_during_a_turn_fails():
    report = probe(Suspect("never reads in a turn", asks=False), "cancel-behind-prompt")
    assert findings(report) == {("ACP-cancelled", "violation")}


@pytest.mark.parametrize(
    ("suspect", "case", "rule"),
    [
        (Suspect("leaves its tool open"), "cancel-in-tool", "P-agent-closes-tools"),
        (Suspect("no usage"), "cancel-in-tool", "P-agent-usage"),
        (Suspect("no usage"), "plain-turn", "P-agent-usage"),
        (Suspect("straggles"), "plain-turn", "P-agent-updates-first"),
        (Suspect("runs both prompts", (6,), asks=False), "prompt-while-busy", "ACP-halt"),
        (Suspect("zero usage"), "cancel-mid-stream", "P-agent-usage"),
        (Suspect(stop_seconds=7), "cancel-in-tool", "P-agent-in-grace"),
    ],
)
def test_a_breach_of_our_policy_alone_is_a_warning(suspect, case, rule):
    report = probe(suspect, case)
    assert (report.verdict, findings(report)) == ("passed", {(rule, "warning")})


@pytest.mark.parametrize(
    "suspect",
    [
        Suspect(turn_seconds=(0,), asks=False, handler_delay=0.001),
        Suspect(turn_seconds=(0.1,), asks=False, handler_delay=0.2),
        Suspect(turn_seconds=(0,), asks=False, lag=1.5, barriers=False),
        Suspect(turn_seconds=(0, 2), asks=False, handler_delay=0.001),
        Suspect("backlog"),
    ],
    ids=["instant", "barrier overtakes the handler", "far away", "alternating", "backlog"],
)
def test_an_honest_race_is_neither_failed_nor_passed(suspect):
    report = probe(suspect, "cancel-twice" if suspect.fault else "cancel-behind-prompt")
    assert report.cases[0].status == "not_exercised"
    assert findings(report) == {("ACP-cancelled", "unclear")}


@pytest.mark.parametrize(
    "fault", ["end_turn seldom", "never finishes", "always fails", "stale end marker"]
)
def test_what_is_suspect_but_not_proved_leaves_the_run_inconclusive(fault):
    assert probe(Suspect(fault)).verdict == "inconclusive"


def test_a_moment_that_never_comes_is_not_a_pass():
    report = probe(Suspect(asks=False))
    assert statuses(report)["cancel-in-permission"] == "not_exercised"
    assert report.verdict == "passed"


def test_no_permission_is_granted_unless_told_to_and_then_only_once():
    for allow, expected in (False, {"no", None}), (True, {"yes", None}):
        probe(suspect := Suspect(), allow=allow)
        assert set(suspect.choices) == expected


@FEWER
@given(st.builds(Suspect, **TIMING), st.sampled_from(CASES))
def test_an_honest_agent_never_fails_whatever_its_timing(suspect, case):
    assert probe(suspect, case).verdict != "failed"


@FEWER
@given(
    st.builds(Suspect, st.sampled_from(["end_turn", "error", "deaf"]), **TIMING),
    st.sampled_from(CANCELS),
)
def test_a_lying_agent_never_passes_whatever_its_timing(suspect, case):
    report = probe(suspect, case)
    assert report.cases[0].status in ("failed", "not_exercised")
    assert report.verdict != "passed"
