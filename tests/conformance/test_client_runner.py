"""`acp-turn test-client`: it passes a right client, and fails a wrong one by the right rule."""

import json
import re
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import anyio
import pytest

from acp_turn.rpc.tasks import open_background
from acp_turn_model.v1.designs import SHELF
from acp_turn_model.v1.spec import INTENDED
from acp_turn_tools.conformance.client.case import EXTRAS, FEATURES
from acp_turn_tools.conformance.client.cases import cases
from acp_turn_tools.conformance.client.suite import Suite
from support.patience import run_until_shown
from support.processes import is_running
from support.verdicts import MOST_RUNS, verdicts

ROOT = Path(__file__).parents[2]
SUPPORT = ROOT / "tests/support"
CASES = cases()
UNTIMED, TIMED = "no-usage-is-unavailable-not-zero", "refutes-hard-cancel"

# Each design is played in the vector that refutes it, unless that needs what only a harness has.
OTHER_CASE = {
    "unbounded-drain": "resisting-handler-is-left-behind",
    "stale-timer": "earlier-deadline-spares-the-next-turn",
}
CAUGHT_BY = {
    "hard-cancel": "C-trigger",
    "wall-only": "C-trigger",
    "coupled-supervisor": "C-cancel-failed",
    "collect-after-disconnect": "C-disconnect",
    "long-grace": "P-budget",
    "await-cancel": "P-budget",
    "restarted-grace": "C-later-trigger",
    "unbounded-drain": "C-drain-expired",
    "cancel-as-success": "M-wall",
    "invented-terminal": "P-tool-patch",
    "occupancy-as-usage": "C-occupancy",
    "generic-first": "M-max-total-tokens",
    "stale-timer": "C-answer",
    "unfenced-session": "C-fence",
    "unanswered-permission": "ACP-permission-cancelled",
}


@pytest.fixture
def careless(tmp_path):
    """The command of an adapter with a fault. None of its processes may outlive the test."""
    yield lambda fault: [sys.executable, "-S", SUPPORT / "careless_adapter.py", fault, tmp_path]
    pids = [file.stem for file in tmp_path.glob("*.pid")]
    assert pids
    until(lambda: not any(map(is_running, pids)))


@pytest.fixture
def run(acp_turn, tmp_path):
    return partial(acp_turn, "test-client", cwd=tmp_path)


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def decide(plays, meanwhile=anyio.sleep_forever, runs=MOST_RUNS):
    """The result of each (adapter, case), played side by side until the machine allows one."""
    results = {}

    async def play(key, argv, name):
        suite = Suite(argv, timeout=60, jobs=1)
        async with open_background() as background:
            background.start(suite.pulse.beat)
            background.start(meanwhile)
            for _ in range(runs):
                results[key] = await suite.decide(name, CASES[name])
                if results[key].status != "not_exercised":
                    break

    async def play_all():
        async with anyio.create_task_group() as group:
            for key, (argv, name) in plays.items():
                group.start_soon(play, key, argv, name)
                await anyio.sleep(0.3)  # so that they do not all start up at once

    anyio.run(play_all)
    return results


def decide_one(argv, name, **options):
    return decide({name: (argv, name)}, **options)[name]


def rules(result):
    return [finding.rule for finding in result.findings]


def test_the_reference_client_passes(run):
    """A case for each command of the contract. `.ci/try-install` runs them all."""
    names = (
        "abort-ends-the-grace first-trigger-* raising-handler-* resisting-handler-* "
        "prompt-in-mid-* close-ends-a-running-* progress-renews-* killed-*"
    )
    selection = [word for name in names.split() for word in ("--case", name)]
    results = verdicts(run, selection, [sys.executable, ROOT / "examples/python/adapter.py"])
    assert [each["status"] for each in results.values()] == ["passed"] * 8, results


def test_each_rejected_client_is_caught_by_the_right_rule():
    designs = [
        each.name
        for each in SHELF.rejected()
        if "client" in each.changed_sides or each.durations != INTENDED.durations
    ]
    adapter = [sys.executable, SUPPORT / "design_adapter.py"]
    plays = {name: ([*adapter, name], OTHER_CASE.get(name, f"refutes-{name}")) for name in designs}
    plays["intended"] = [*adapter, "intended"], "refutes-unanswered-permission"
    results = decide(plays)
    assert results.pop("intended").status == "passed"
    assert {name: (each.status, rules(each)[:1]) for name, each in results.items()} == {
        name: ("failed", [rule]) for name, rule in CAUGHT_BY.items()
    }


def test_a_failure_is_reported_with_its_trace_and_a_missing_feature_is_skipped(
    run, careless, tmp_path
):
    selection = ("--case", TIMED, "--case", UNTIMED, "--case", "user-cancels")
    arguments = *selection, "--json", "--junit", "junit.xml", "--", *careless("cancel-has-id")
    done = run_until_shown('"status": "failed"', lambda: run(*arguments))
    assert done.returncode == 1
    passed, skipped, failed = json.loads(done.stdout)["cases"]
    assert (passed["status"], passed["trace"]) == ("passed", None)
    assert (skipped["status"], skipped["note"]) == ("skipped", "It needs user_cancel.")
    (finding,) = failed["findings"]
    assert (finding["rule"], finding["level"]) == ("ACP-cancel-notification", "violation")
    trace = (tmp_path / failed["trace"]).read_text().splitlines()
    line = json.loads(trace[int(finding["place"].removeprefix("line ")) - 1])
    assert (line["message"]["method"], line["message"]["id"]) == ("session/cancel", 4)
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["3", "1", "1"]


def test_no_skips_withholds_the_pass(run, careless):
    done = run("--no-skips", "--case", UNTIMED, "--case", "user-cancels", "--", *careless("none"))
    assert done.returncode == 1
    assert "Inconclusive: 1 passed, 1 skipped" in done.stdout


def test_faults_of_timing_and_of_the_connection_are_caught(careless):
    results = decide(
        {
            "P-close": (careless("none"), "close-ends-the-process-group"),
            "P-usage-absent": (careless("adds-a-total"), "missing-total-is-not-computed"),
            "P-wall": (careless("late"), TIMED),
            "C-submit": (careless("hangs-in-turn"), UNTIMED),
            "P-stderr": (careless("none"), "stderr-is-drained"),
            "P-output-end": (careless("none"), "grandchild-holds-the-pipe"),
            "P-framing": (careless("reads-latin-1"), "long-line-is-read-whole"),
            "P-line-endings": (careless("drops-last-line"), "crlf-and-an-unended-last-line"),
        }
    )
    for key, result in results.items():
        assert (result.status, rules(result)) == ("failed", [key.split()[0]]), key


@pytest.fixture
def planted_lateness(monkeypatch):
    """Only the whole second that the adapter adds counts, and not what the machine adds."""
    monkeypatch.setattr("acp_turn_tools.conformance.client.suite.LONGEST_HARMLESS_STALL_S", 60)
    monkeypatch.setattr("acp_turn_tools.conformance.client.judge.LATE_MS", 850)


def test_lateness_that_does_not_recur_in_two_more_plays_is_a_pass(careless, planted_lateness):
    result = decide_one(careless("late-once"), TIMED)
    assert (result.status, result.note) == ("passed", "Late once, and then on time twice.")


def test_lateness_that_comes_and_goes_is_neither_a_pass_nor_a_failure(careless, planted_lateness):
    result = decide_one(careless("late-by-turns"), TIMED, runs=1)
    assert result.status == "not_exercised"
    assert [(each.rule, each.level) for each in result.findings] == [("P-wall", "unclear")]


async def stall_the_runner():
    while True:
        await anyio.sleep(0.1)
        time.sleep(0.25)  # noqa: ASYNC251


def test_a_timed_case_on_a_stalling_machine_is_not_a_pass(careless, monkeypatch):
    monkeypatch.setattr("acp_turn_tools.conformance.client.suite.MOST_PLAYS", 1)
    result = decide_one(careless("none"), TIMED, meanwhile=stall_the_runner, runs=1)
    assert result.status == "not_exercised"


def test_a_wrong_outcome_gets_no_second_try_where_time_does_not_count(careless):
    result = decide_one(careless("wrong-once"), UNTIMED, meanwhile=stall_the_runner)
    assert (result.status, rules(result)) == ("failed", ["M-end-turn"])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("crashes", "the adapter exited with status 1.*out of cheese"),
        ("logs-on-stdout", r"printed `\\x1b\[31mStarting turn`, but .* logs go to stderr"),
        ("prints-once", "turn 1 was not printed again"),
    ],
)
def test_an_adapter_that_breaks_down_in_a_case_fails_it(run, careless, fault, message):
    done = run("--case", UNTIMED, "--", *careless(fault), patient=fault == "crashes")
    assert done.returncode == 1
    assert re.search(message, done.stdout + done.stderr, re.DOTALL)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("hangs-at-start", "printed no features in {} s"), ("hangs-at-exit", "had not exited {} s")],
)
def test_an_adapter_that_hangs_is_ended(careless, run, tmp_path, fault, message):
    for timeout in (
        2,
        8,
        30,
    ):  # On a busy machine the adapter is slow to come to its hang.
        done = run("--timeout", timeout, "--", *careless(fault))
        if message.format(timeout) in done.stderr and any(tmp_path.glob("*.pid")):
            break
    assert done.returncode == 2
    assert message.format(timeout) in done.stderr


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["no-such-adapter"], "cannot start the adapter: no-such-adapter: No such file"),
        (["true"], "the adapter exited with status 0"),
        (["yes"], 'printed `y`, but its first line must be {"features"'),
        (["echo", '{"features": ["wal"]}'], '"wal" is not one of wall, idle'),
        (["sh", "-c", """echo '{"features": []}'; sleep 60"""], "before it had a session"),
    ],
)
def test_a_program_that_is_no_adapter_is_bad_input(run, argv, message):
    done = run("--", *argv, patient=argv == ["true"])
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_an_interrupted_run_is_inconclusive(careless, tmp_path):
    command = [
        sys.executable,
        "-m",
        "acp_turn_tools",
        "test-client",
        "--case",
        "refutes-long-grace",
    ]
    with subprocess.Popen(
        [*command, "--", *careless("none")], cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as runner:
        until(lambda: len(list(tmp_path.glob("*.pid"))) >= 6)
        runner.send_signal(signal.SIGTERM)
        assert "Inconclusive" in runner.communicate()[0]
    assert runner.returncode == 1


def test_the_manual_names_every_feature():
    manual = (ROOT / "docs/test-client.md").read_text(encoding="utf-8")
    assert [each for each in FEATURES + EXTRAS if f"`{each}`" not in manual] == []
