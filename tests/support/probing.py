"""Run the cases of `test-agent` on a suspect, on a virtual clock."""

from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import anyio
from hypothesis import settings
from hypothesis import strategies as st
from trio.testing import MockClock

from acp_turn_tools.conformance.agent import subject
from acp_turn_tools.conformance.agent.probes import PROBES
from acp_turn_tools.conformance.agent.suite import run_probes
from acp_turn_tools.conformance.results import SuiteResult
from acp_turn_tools.conformance.runner import Runner


def cases_in(protocol):
    return [name for name, probe in PROBES[protocol].items() if not probe.needs]


def probe(suspect, *cases, allow=True, **options):
    options = subject.Settings(
        ["suspect"], subject.PROMPT, None, allow, 40, 15, protocol=suspect.protocol, **options
    )
    clock = {"clock": MockClock(autojump_threshold=0)}
    with (
        TemporaryDirectory() as traces,
        patch.object(subject, "open_process", suspect.open_process),
    ):
        selected = list(cases or cases_in(suspect.protocol))
        runner = Runner("test", selected, {}, False, Path(traces), True, None)
        why = anyio.run(run_probes, runner, options, 7, backend="trio", backend_options=clock)
    return SuiteResult(
        "test", "suspect", tuple(filter(None, map(runner.results.get, selected))), why
    )


def findings(report):
    return {(each.rule, each.level) for case in report.cases for each in case.findings}


def statuses(report):
    return {case.name: case.status for case in report.cases}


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
