"""`acp-turn test-client --protocol 2`. `.ci/try-install` sees the reference client pass."""

import sys
from pathlib import Path
from subprocess import CompletedProcess

import anyio
import pytest
from click.testing import CliRunner

from acp_turn.rpc.tasks import open_background
from acp_turn_model.protocols import register, shelf
from acp_turn_tools.cli.test_client import command, fixed_cases
from acp_turn_tools.conformance.client.case import FEATURES, V2_FEATURES, Case
from acp_turn_tools.conformance.client.random_turns import NAMES, random_case
from acp_turn_tools.conformance.client.random_turns_v2 import AuthorV2
from acp_turn_tools.conformance.client.suite import Suite
from support.verdicts import MOST_RUNS, verdicts

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "examples/python/adapter.py"
CAUGHT_BY = {
    "ack-as-end": ("ack-ahead-of-the-echo", "C-ack"),
    "first-idle": ("repeated-idle-ahead-of-the-ack-ends-nothing", "C-repeated-idle"),
    "idle-behind-ack": ("ack-behind-the-idle", "C-ack-ended"),
    "idle-after-cancel": ("cancel-crosses-and-nothing-began", "C-rejected"),
    "prompt-behind-cancel": ("prompt-is-kept-back-until-the-idle", "C-keep-back"),
    "repeat-counted": ("repeated-idle-is-no-usage-for-an-unanswered-turn", "C-repeated-idle"),
}


@pytest.fixture
def run(tmp_path):
    """It runs in this process, so that the cases are made only once."""

    def run(*arguments):
        arguments = ["--protocol=2", f"--traces={tmp_path}", *map(str, arguments)]
        done = CliRunner().invoke(command, arguments, catch_exceptions=False)
        return CompletedProcess(arguments, done.exit_code, done.stdout, done.stderr)

    return run


def play(run, names, *adapter, options=()):
    """Each case's status, and the rule of its first finding."""
    results = verdicts(run, [*options, *(f"--case={name}" for name in names)], adapter)
    return [
        (results[name]["status"], *(each["rule"] for each in results[name]["findings"][:1]))
        for name in names
    ]


async def decide(name, adapter):
    """As `play`, but it spares the start in which the command asks for the features."""
    suite = Suite(adapter, timeout=60, jobs=1, protocol=2)
    async with open_background() as background:
        background.start(suite.pulse.beat)
        for _ in range(MOST_RUNS):
            result = await suite.decide(name, fixed_cases(2)[name])
            if result.status != "not_exercised":
                break
    return result.status, *(each.rule for each in result.findings[:1])


def reference_with(bug):
    return (
        sys.executable,
        "-c",
        f"{bug}; import runpy; runpy.run_path({str(REFERENCE)!r}, None, '__main__')",
    )


def ids_shown(protocol):
    cases = fixed_cases(protocol).values()
    vectors = [each.vector for each in cases if isinstance(each, Case) and each.agreed == protocol]
    return {id for each in cases for id in each.shows}.union(*(each.covers for each in vectors))


def test_it_shows_all_that_v1_does_and_all_that_v2_adds():
    added = {
        id
        for id, entry in register(2).items()
        if id not in register(1)
        and not id.startswith("A-")
        and getattr(entry, "side", "") != "agent"
    }
    # That cap has no stated size, so no script can pass it.
    assert (added | ids_shown(1) & register(2).keys()) - ids_shown(2) == {"P-noted-cap"}


@pytest.mark.parametrize("design", shelf(2).rejected(), ids=lambda design: design.name)
def test_a_rejected_design_is_caught_by_the_right_rule(design):
    name, rule = CAUGHT_BY[design.name]
    adapter = sys.executable, ROOT / "tests/support/design_adapter.py", design.name
    assert anyio.run(decide, name, adapter) == ("failed", rule)


def test_faults_of_the_fallback_and_of_a_batch_are_found():
    adapter = reference_with(
        "from acp_turn.wire import v2; v2.REFUSES_BATCHES = False; "
        "v2.is_answer_of_v1 = lambda result: False"
    )
    assert anyio.run(decide, "falls-back-on-an-echoed-version", adapter) == (
        "failed",
        "P-echoed-version",
    )
    assert anyio.run(decide, "batch-gets-one-error", adapter) == ("failed", "ACP-no-batch")


def test_acp_only_asks_of_a_cancel_and_an_idle_what_v2_does(run, need):
    need(ROOT / "tests/peers/node_modules")
    expected = {
        "acp-cancel-may-leave-permissions-to-the-agent": ("passed",),
        "acp-withdrawn-permission-is-answered-cancelled": ("failed", "ACP-permission-cancelled"),
        "acp-idle-may-precede-the-ack": ("passed",),
        "acp-repeated-idle-ends-nothing": ("failed", "ACP-repeated-idle"),
    }
    adapter = need("node"), ROOT / "benchmarks/adapters/sdk_adapter_v2.mjs"
    assert play(run, expected, *adapter, options=["--acp-only"]) == [*expected.values()]


def test_an_adapter_of_v1_is_told_what_it_lacks(run, need):
    done = run("--", need("node"), ROOT / "examples/javascript/adapter.js")
    assert (done.returncode, done.stdout) == (2, "")
    assert 'does not declare the feature "v2"' in done.stderr


def test_an_adapter_that_declares_v2_must_offer_it(run):
    bug = "import acp_turn as a; spawn = a.spawn; a.spawn = lambda argv, **_: spawn(argv)"
    done = run("--", *reference_with(bug))
    assert done.returncode == 2
    assert "offered the versions [1]" in done.stderr


@pytest.mark.parametrize("features", [(), FEATURES[::2], FEATURES[1::2]])
def test_random_turns_keep_within_the_features(features):
    assert {*random_case(NAMES[0], 0, features, AuthorV2).features} <= {"v2", *features}


def test_the_manual_names_every_feature():
    manual = (ROOT / "docs/test-client.md").read_text(encoding="utf-8")
    assert [each for each in V2_FEATURES if f"`{each}`" not in manual] == []
