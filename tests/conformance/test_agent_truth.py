"""`test-agent --scripted-model` on a sound agent, and on that agent with one fault planted."""

from unittest.mock import patch

import anyio
import pytest

from acp_turn_tools.conformance.agent import subject
from acp_turn_tools.conformance.agent.probes import PROBES
from acp_turn_tools.conformance.agent.suite import run_probes
from acp_turn_tools.conformance.runner import Runner
from support.model_agent import open_in_memory

CASES = [name for name in PROBES if name != "expected-ending"]
SETBACKS = ["output-limit", "refusal", "bad-request", "server-error", "cut-stream"]
SETBACKS += ["context-overflow", "endless-tools"]
HALTS = ["cancel-in-stall", "cancel-in-retry", "cancel-in-command"]

# A fault, the case that it fails, the rule, and what the finding says.
FAULTS = [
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
# What is unusual and no fault, or only a warning, and what each case makes of it.
HABITS = [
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


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """The cases mostly wait, so all of them run at once."""
    wanted = {"": CASES}
    for fault, case, *_ in FAULTS + HABITS:
        wanted.setdefault(fault, []).append(case)
    traces = tmp_path_factory.mktemp("traces")
    runners = {
        fault: Runner("test", cases, {}, False, traces, True, None)
        for fault, cases in wanted.items()
    }

    async def run_all():
        async with anyio.create_task_group() as group:
            for fault, runner in runners.items():
                settings = subject.Settings(
                    [fault], "Work.", None, False, 60, 30, scripted_model=True
                )
                group.start_soon(run_probes, runner, settings, len(CASES))

    with patch.object(subject, "open_process", open_in_memory):
        anyio.run(run_all)
    return {fault: runner.results for fault, runner in runners.items()}


def test_the_sound_agent_passes_every_case(results):
    assert [result for result in results[""].values() if result.status != "passed"] == []
    assert results[""].keys() == set(CASES)
    assert "Got past it" in results[""]["context-overflow"].note


def test_each_fault_fails_its_case_by_the_right_rule(results):
    for fault, case, rule, words in FAULTS:
        result = results[fault][case]
        assert result.status == "failed", (fault, result)
        assert (result.findings[0].rule, words in result.findings[0].seen) == (rule, True), result


def test_what_is_only_unusual_does_not_fail(results):
    assert [(habit, case, results[habit][case].status) for habit, case, _ in HABITS] == HABITS


def test_every_case_that_needs_the_model_has_a_fault():
    scripted = {name for name, probe in PROBES.items() if probe.needs == "--scripted-model"}
    assert scripted <= {case for _, case, *_ in FAULTS}
