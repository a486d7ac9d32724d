"""What `test-agent` and `test-client` share, driven by a runner whose results are given."""

import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import click
import pytest
from click.testing import CliRunner

from acp_turn_tools.conformance.results import CaseResult
from acp_turn_tools.conformance.runner import runner_options
from acp_turn_tools.findings import Finding

LIE = Finding.of("ACP-cancelled", "agent", "<b>\x1b[2J\uffff\nend_turn", "cancelled")
UNTIDY = Finding.of("P-agent-usage", "agent", "no usage", "usage")
FRAMES = ((0.5, "agent", {"jsonrpc": "2.0", "id": 1, "result": {}}),)
RESULTS = {
    "good": CaseResult("good", "passed", frames=FRAMES),
    "untidy": CaseResult("untidy", "warned", (UNTIDY,)),
    "bad": CaseResult("bad", "failed", (LIE, UNTIDY), frames=FRAMES),
    "unmet": CaseResult("unmet", "not_exercised", note="It never asked."),
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, known=None, strict=False, stop_at=None):
        @click.command()
        @runner_options("demo", {name: f"About {name}." for name in RESULTS}, strict=strict)
        def command(runner):
            for name in runner.selected[:stop_at]:
                runner.add(RESULTS[name])
            runner.finish()

        if known is not None:
            Path("known.txt").write_bytes(known)
            arguments += ("--known-failures", "known.txt")
        return CliRunner().invoke(command, arguments, catch_exceptions=False)

    return run


def statuses(result):
    return {case["name"]: case["status"] for case in json.loads(result.stdout)["cases"]}


def test_a_failure_names_its_rule_and_keeps_its_trace(run):
    result = run()
    assert result.exit_code == 1
    assert "violation: ACP-cancelled (ACP MUST, agent)" in result.stdout
    assert "seen:    <b>\\x1b[2J" in result.stdout
    assert result.stdout.endswith("Failed: 1 passed, 1 warned, 1 failed, 1 not exercised.\n")
    [trace] = Path("acp-turn-traces").iterdir()
    assert trace.name == "bad.jsonl"
    assert json.loads(trace.read_text()) == {"t": 0.5, "from": "agent", "message": FRAMES[0][2]}


@pytest.mark.parametrize("options", [(), ("--keep-content",)])
def test_a_secret_reaches_no_report_and_content_only_a_full_trace(run, monkeypatch, options):
    login = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "authenticate",
        "params": {"x": "hunter2-fake"},
    }
    prompt = {"jsonrpc": "2.0", "id": 2, "method": "session/prompt", "params": {"text": "Plans"}}
    frames = (0, "client", json.dumps(login).encode()), (1, "client", prompt)
    quoting = replace(LIE, seen="it said hunter2-fake")
    bad = CaseResult("bad", "failed", (quoting,), "API_KEY=hunter3-made-up", frames=frames)
    monkeypatch.setitem(RESULTS, "bad", bad)
    shown = run("--json", "--junit", "junit.xml", *options).output + Path("junit.xml").read_text()
    trace = Path("acp-turn-traces/bad.jsonl").read_text()
    assert "it said [redacted]" in shown
    assert "hunter" not in shown + trace
    assert ("Plans" in trace) == bool(options)


def test_a_passing_run_leaves_nothing_behind(run):
    assert run("--case", "good").exit_code == 0
    assert list(Path().iterdir()) == []


def test_junit_is_well_formed_whatever_the_subject_said(run):
    run("--junit", "reports/junit.xml")
    [suite] = ElementTree.parse("reports/junit.xml").getroot()
    assert (suite.get("tests"), suite.get("failures"), suite.get("skipped")) == ("4", "1", "1")
    assert [case[0].tag for case in suite] == ["system-out", "system-out", "failure", "skipped"]
    assert "<b>" in suite[2][0].text


def test_cases_are_listed_and_selected_by_name(run):
    assert run("--list").stdout.splitlines()[0] == "good    About good."
    assert list(statuses(run("--json", "--case", "un*", "--case", "good"))) == [
        "good",
        "untidy",
        "unmet",
    ]
    misspelt = run("--case", "god")
    assert misspelt.exit_code == 2
    assert "did you mean 'good'" in misspelt.stderr


def test_a_warning_fails_only_a_strict_run(run):
    assert run("--case", "untidy").exit_code == 0
    assert run("--case", "untidy", strict=True).exit_code == 1


@pytest.mark.parametrize(
    "known", [b"bad", b"\xef\xbb\xbf# ours\r\n\r\n bad ACP-cancelled # caf\xe9\r\nunmet\r\n"]
)
def test_a_known_failure_is_excused(run, known):
    result = run("--json", known=known)
    assert (result.exit_code, statuses(result)["bad"]) == (0, "known_failure")


def test_a_known_failure_does_not_hide_a_new_one(run):
    assert statuses(run("--json", known=b"bad ACP-answer"))["bad"] == "failed"


def test_only_a_named_rule_excuses_a_crash(run, monkeypatch):
    monkeypatch.setitem(RESULTS, "bad", replace(RESULTS["bad"], died=True))
    assert statuses(run("--json", known=b"bad"))["bad"] == "failed"
    assert statuses(run("--json", known=b"bad ACP-cancelled"))["bad"] == "known_failure"


def test_a_known_failure_that_passes_fails_the_run(run):
    result = run("--json", known=b"bad\ngood")
    assert (result.exit_code, statuses(result)["good"]) == (1, "unexpected_pass")


@pytest.mark.parametrize(
    ("known", "message"),
    [
        (b"bad\nbaad", "known.txt, line 2: unknown case: 'baad'; did you mean 'bad'?"),
        (b"bad ACP-canceled", "line 1: unknown rule: 'ACP-canceled'"),
        ("bad".encode("utf-16"), "known.txt is not UTF-8 text"),
        (b"bad\n" * 300_000, "known.txt is too large: the limit is 1 MiB"),
    ],
    ids=["case", "rule", "encoding", "size"],
)
def test_a_bad_known_failures_file_is_refused(run, known, message):
    result = run(known=known)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_run_that_showed_nothing_does_not_pass(run):
    for result in run("--case", "unmet", "--junit", "junit.xml"), run(stop_at=1):
        assert result.exit_code == 1
        assert "Inconclusive" in result.stdout
    assert ElementTree.parse("junit.xml").find(".//failure") is not None


def test_findings_outlive_a_trace_that_cannot_be_written(run):
    Path("file").touch()
    result = run("--traces", "file/below")
    assert "Cannot keep a trace" in result.stderr
    assert "ACP-cancelled" in result.stdout
