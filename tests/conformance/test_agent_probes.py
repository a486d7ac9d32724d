"""`test-agent` against planted faults and honest races, on a virtual clock."""

from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from trio.testing import MockClock

from acp_turn_tools.conformance.agent import subject
from acp_turn_tools.conformance.agent.probes import PROBES
from acp_turn_tools.conformance.agent.suite import FATAL_POLICIES, run_probes
from acp_turn_tools.conformance.results import SuiteResult
from acp_turn_tools.conformance.runner import Runner
from support.suspect_agent import Suspect

CANCELS = [name for name, probe in PROBES.items() if probe.cancels_a_turn]


def probe(suspect, *cases, allow=False):
    options = subject.Settings(["suspect"], "Work.", None, allow, timeout=40, cancel_timeout=15)
    clock = {"clock": MockClock(autojump_threshold=0)}
    with (
        TemporaryDirectory() as traces,
        patch.object(subject, "open_process", suspect.open_process),
    ):
        selected = list(cases or PROBES)
        runner = Runner("test", selected, {}, False, Path(traces), True, None, FATAL_POLICIES)
        why = anyio.run(run_probes, runner, options, 7, backend="trio", backend_options=clock)
    return SuiteResult("test", "suspect", tuple(runner.results[name] for name in selected), why)


def findings(report):
    return {(each.rule, each.level) for case in report.cases for each in case.findings}


def statuses(report):
    return {case.name: case.status for case in report.cases}


def test_an_honest_agent_passes_every_probe():
    assert statuses(probe(Suspect())) == dict.fromkeys(PROBES, "passed")


@pytest.mark.parametrize("case", CANCELS)
@pytest.mark.parametrize("stop_seconds", [0, 0.026, 0.4, 3])
def test_end_turn_for_a_cancel_is_proved_however_fast_it_comes(case, stop_seconds):
    report = probe(Suspect("end_turn", stop_seconds=stop_seconds), case)
    assert (report.verdict, findings(report)) == ("failed", {("ACP-cancelled", "violation")})


@pytest.mark.parametrize(
    ("suspect", "proof"),
    [
        (Suspect("end_turn"), "5 of 5 went on when the cancel was held back"),
        (Suspect("deaf"), "responded to a request behind the cancel 1.00 s earlier"),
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
    ],
)
def test_a_fault_fails_its_probe_by_the_right_rule(fault, case, rule):
    [result] = probe(Suspect(fault), case).cases
    assert (result.status, result.findings[0].rule) == ("failed", rule)


@pytest.mark.parametrize("case", ["plain-turn", "cancel-in-tool"])
def test_an_agent_that_never_finishes_a_turn_does_not_pass(case):
    [result] = probe(Suspect("always gives up"), case).cases
    assert result.status == "not_exercised"


def test_an_agent_that_reads_nothing_during_a_turn_fails():
    report = probe(Suspect("never reads in a turn", asks=False), "cancel-behind-prompt")
    assert findings(report) == {("ACP-cancelled", "violation")}


@pytest.mark.parametrize(
    ("suspect", "case", "rule"),
    [
        (Suspect("leaves its tool open"), "cancel-in-tool", "P-agent-closes-tools"),
        (Suspect("no usage"), "cancel-in-tool", "P-agent-usage"),
        (Suspect("no usage"), "plain-turn", "P-agent-usage"),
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
    "fault", ["end_turn at times", "never finishes", "always fails", "stale end marker"]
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


def seconds(most):
    return st.sampled_from([0, 0.001, 0.02]) | st.integers(0, int(most * 100)).map(
        lambda n: n / 100
    )


TIMING = {
    "turn_seconds": st.lists(seconds(3), min_size=1, max_size=3).map(tuple),
    "lag": seconds(0.8),
    "handler_delay": seconds(0.2),
    "stop_seconds": seconds(2),
    "asks": st.booleans(),
    "barriers": st.booleans(),
}
FEWER = settings(max_examples=settings().max_examples // 2)


@FEWER
@given(st.builds(Suspect, **TIMING), st.sampled_from(list(PROBES)))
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
