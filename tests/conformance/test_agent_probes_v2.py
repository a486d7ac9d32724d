"""`test-agent --protocol 2` against planted faults and lawful habits, on a virtual clock."""

from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_turn_tools.conformance.agent.probes import V2_AGENTS
from support.probing import FEWER, TIMING, cases_in, findings, probe, seconds, statuses
from support.suspect_agent import Suspect
from support.suspect_agent_v2 import V2Suspect

CASES = cases_in(2)
OPENINGS = list(permutations(["echo", "ack", "running"]))

FAULTS = [
    # The cases that both versions have
    ("end_turn", "cancel-mid-stream", "ACP-cancelled"),
    ("hangs", "cancel-behind-prompt", "ACP-cancelled"),
    ("error", "cancel-in-tool", "ACP-abort-not-error"),
    ("late update", "cancel-mid-stream", "ACP-updates-first"),
    ("sticky cancel", "cancel-when-idle", "A-idle-cancel"),
    ("cancels every session", "two-sessions", "A-idle-cancel"),
    ("outlives its client", "end-of-stdin", "P-agent-exits"),
    # The cases of v2
    ("no echo", "ack-and-echo", "ACP-echo"),
    ("no running", "ack-and-echo", "ACP-running"),
    ("reuses its id", "ack-and-echo", "ACP-ack"),
    ("acks at the end", "ack-and-echo", "ACP-ack"),
    ("misses an early cancel", "cancel-at-ack", "ACP-cancelled"),
    ("rejects once inserted", "cancel-at-ack", "ACP-ack"),
    ("no running", "cancel-at-ack", "ACP-running"),
    ("cancel_request stops the work", "cancel-request", "ACP-cancel-request"),
    ("ignores keys", "retry-with-key", "ACP-retry"),
    ("works on a retry", "retry-with-key", "ACP-retry"),
    ("refuses when busy", "prompt-during-work", "ACP-hold"),
    ("last in, first out", "prompt-during-work", "ACP-hold"),
    ("drops a second prompt", "prompt-during-work", "ACP-answer"),
    ("runs a held prompt after a cancel", "cancel-held-prompt", "ACP-drop-held"),
    ("forgets a held prompt", "cancel-held-prompt", "ACP-drop-held"),
    ("drops a prompt with another error", "cancel-held-prompt", "ACP-drop-held"),
    ("merges a prompt into the cancel", "prompt-behind-cancel", "ACP-cancelled-first"),
    ("cancel stops the next prompt", "prompt-behind-cancel", "ACP-cancelled-first"),  # at times
    ("refuses when busy", "prompt-behind-cancel", "ACP-cancelled-first"),
    ("does not withdraw", "permission-withdrawn", "ACP-withdraw"),
    ("waits for the permission", "permission-withdrawn", "ACP-withdraw"),
    ("close does not cancel", "close-in-turn", "ACP-close"),
    ("closes ahead of its idle", "close-in-turn", "ACP-close"),
    ("prompts a closed session", "closed-session", "ACP-unknown-session"),
    ("does not name the session", "closed-session", "ACP-unknown-session"),
    ("resumes with no state", "resume-after-turn", "ACP-resume"),
    ("no replay marker", "resume-after-turn", "ACP-resume"),
    ("resumed sessions are deaf", "resume-after-turn", "ACP-cancelled"),
    ("resumes with no state", "resume-during-work", "ACP-resume"),
]


@pytest.mark.parametrize(
    "suspect",
    [
        V2Suspect(turn_seconds=(9,)),
        V2Suspect(turn_seconds=(9,), opening=("running", "ack", "echo"), repeats_idle=True),
        V2Suspect(turn_seconds=(9,), inserts_after=0.2, stop_seconds=0.1, steers=True),
    ],
    ids=["plain", "another order, and repeated idles", "slow to insert, and steers"],
)
def test_an_honest_agent_passes_every_case(suspect):
    assert statuses(probe(suspect)) == dict.fromkeys(CASES, "passed")


@pytest.mark.parametrize(("fault", "case", "rule"), FAULTS)
def test_a_fault_fails_its_case_by_the_right_rule(fault, case, rule):
    [result] = probe(V2Suspect(fault, turn_seconds=(12,), stop_seconds=0.1), case).cases
    assert (result.status, result.findings[0].rule) == ("failed", rule), result


def test_a_cancel_ahead_of_the_insertion_calls_for_error_32800_and_no_other():
    suspect = V2Suspect("drops a prompt with another error", inserts_after=1)
    assert findings(probe(suspect, "cancel-behind-prompt")) == {("ACP-drop-held", "violation")}


def test_every_case_of_v2_has_a_fault():
    assert V2_AGENTS.keys() <= {case for _, case, _ in FAULTS}


def test_a_second_close_that_fails_is_a_warning():
    report = probe(V2Suspect("closes only once"), "closed-session")
    assert (report.verdict, findings(report)) == ("passed", {("ACP-close-unknown", "warning")})


def test_an_agent_that_chooses_v1_is_told_so_and_does_not_pass():
    suspect = Suspect()
    suspect.protocol = 2  # what it is offered
    report = probe(suspect, "plain-turn")
    assert (report.verdict, report.cases) == ("inconclusive", ())
    assert "was offered ACP v2 and chose v1" in report.inconclusive


HABITS = {
    "opening": st.sampled_from(OPENINGS),
    "inserts_after": seconds(1),
    "steers": st.booleans(),
    "repeats_idle": st.booleans(),
}


@FEWER
@given(st.builds(V2Suspect, **TIMING, **HABITS), st.sampled_from(CASES))
def test_an_honest_agent_never_fails_whatever_its_habits_and_timing(suspect, case):
    report = probe(suspect, case)
    assert report.verdict != "failed", report.cases
