"""`test-agent --scripted-model` on a sound agent, and on that agent with one fault planted."""

from unittest.mock import patch

import anyio
import pytest

from acp_turn_tools.conformance.agent import subject
from acp_turn_tools.conformance.agent.probes import PROBES
from acp_turn_tools.conformance.agent.suite import run_probes
from acp_turn_tools.conformance.runner import Runner
from support.model_agent import open_in_memory

CASES = {
    protocol: [name for name in probes if name != "expected-ending"]
    for protocol, probes in PROBES.items()
}
SETBACKS = ["output-limit", "refusal", "bad-request", "server-error", "cut-stream"]
SETBACKS += ["context-overflow", "endless-tools"]
HALTS = ["cancel-in-stall", "cancel-in-retry", "cancel-in-command"]

# A fault, the case that it fails, the rule, and what the finding says.
V1_FAULTS = [
    *(("hides its setbacks", case, "ACP-stop-reason", "given up") for case in SETBACKS),
    ("counts the last call only", "usage-at-end", "P-agent-usage", "the last call only"),
    ("counts the last call only", "usage-at-cancel", "P-agent-usage", "the last call only"),
    ("counts the last call only", "usage-at-error", "P-agent-usage", "the last call only"),
    ("counts the whole session", "usage-at-end", "P-agent-usage", "cumulative"),
    *(("answers a cancel with end_turn", case, "ACP-cancelled", "end_turn") for case in HALTS),
    ("answers a cancel with end_turn", "cancel-request", "ACP-stop-reason", "end_turn"),
    ("leaves its request open", "cancel-in-stall", "ACP-halt", "still open"),
    ("retries after a cancel", "cancel-in-retry", "ACP-halt", "request to the model"),
    ("leaves its command running", "cancel-in-command", "ACP-halt", "still running"),
    ("leaves its command running", "end-of-stdin", "P-agent-exits", "ran on"),
    ("calls a killed command completed", "cancel-in-command", "P-agent-closes-tools", "completed"),
]
V2_FAULTS = [
    ("hides its setbacks", "bad-request", "ACP-stop-reason", "given up"),
    ("fails its prompt", "error-idle", "ACP-ack", "as the response"),
    ("stays failed", "error-idle", "A-prompt", "without its work"),
    ("reports each spend twice", "usage-carriers", "P-agent-usage", "each call twice"),
    ("counts the last call only", "usage-carriers", "P-agent-usage", "the last call only"),
    ("counts the whole session", "usage-at-overlap", "P-agent-usage", "total tokens"),
    ("always resumes as idle", "resume-during-work", "ACP-resume", "`idle` for a session at work"),
    ("disowns its command", "cancel-in-command", "ACP-halt", "only behind the cancel"),
    ("starts before it asks", "permission-withdrawn", "ACP-withdraw", "a command that ran"),
]
FAULTS = [(1, *each) for each in V1_FAULTS] + [(2, *each) for each in V2_FAULTS]

# What is unusual and no fault, or only a warning, and what each case makes of it.
V1_HABITS = [
    ("never stops retrying", "server-error", "passed"),
    ("keeps its own short pause", "cancel-in-retry", "passed"),
    ("asks for a name", "usage-at-end", "passed"),
    ("has no shell", "output-limit", "passed"),
    ("has no shell", "context-overflow", "passed"),
    ("has no shell", "cancel-in-command", "not_exercised"),
    ("has no shell", "endless-tools", "not_exercised"),
    ("counts nothing", "cancel-in-stall", "passed"),
    ("counts nothing", "usage-at-cancel", "warned"),
    ("counts zero", "usage-at-cancel", "warned"),
    ("calls everything a refusal", "output-limit", "warned"),
]
V2_HABITS = [
    ("runs it in the background", "cancel-in-command", "not_exercised"),
    ("gives no details", "error-idle", "warned"),
    ("counts nothing", "usage-carriers", "warned"),
]
HABITS = [(1, *each) for each in V1_HABITS] + [(2, *each) for each in V2_HABITS]


STATUSES = {
    **{(protocol, "", case): "passed" for protocol in CASES for case in CASES[protocol]},
    **{(protocol, fault, case): "failed" for protocol, fault, case, *_ in FAULTS},
    **{(protocol, habit, case): status for protocol, habit, case, status in HABITS},
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """The cases mostly wait, so all of them run at once, on the real clock.

    On a busy machine that crowd can make an agent miss a case's moment. So a case with another
    status than is expected is played once more, without the crowd, and that play counts.
    """
    traces = tmp_path_factory.mktemp("traces")
    results = play(STATUSES, traces)
    odd = [key for key, status in STATUSES.items() if results[key[:2]][key[2]].status != status]
    for key, again in play(odd, traces).items():
        results[key] |= again
    return results


def play(plays, traces):
    """Each case's result, by the version and the fault."""
    wanted = {}
    for protocol, fault, case in plays:
        wanted.setdefault((protocol, fault), []).append(case)
    runners = {
        key: Runner("test", cases, {}, False, traces, True, None) for key, cases in wanted.items()
    }

    async def run_all():
        async with anyio.create_task_group() as group:
            for (protocol, fault), runner in runners.items():
                settings = subject.Settings(
                    [fault], "Work.", None, False, 60, 30, scripted_model=True, protocol=protocol
                )
                group.start_soon(run_probes, runner, settings, len(runner.selected))

    with patch.object(subject, "open_process", open_in_memory):
        anyio.run(run_all)
    return {key: runner.results for key, runner in runners.items()}


@pytest.mark.parametrize("protocol", PROBES)
def test_the_sound_agent_passes_every_case(results, protocol):
    sound = results[protocol, ""]
    assert [result for result in sound.values() if result.status != "passed"] == []
    assert sound.keys() == set(CASES[protocol])
    assert "Got past it" in sound["context-overflow"].note


def test_each_fault_fails_its_case_by_the_right_rule(results):
    for protocol, fault, case, rule, words in FAULTS:
        result = results[protocol, fault][case]
        assert result.status == "failed", (fault, result)
        assert (result.findings[0].rule, words in result.findings[0].seen) == (rule, True), result


def test_what_is_only_unusual_does_not_fail(results):
    for protocol, habit, case, status in HABITS:
        assert results[protocol, habit][case].status == status, (habit, case)


def test_every_case_that_needs_the_model_has_a_fault():
    probes = PROBES[1] | PROBES[2]
    scripted = {name for name, probe in probes.items() if probe.needs == "--scripted-model"}
    assert scripted <= {case for _, _, case, *_ in FAULTS}
