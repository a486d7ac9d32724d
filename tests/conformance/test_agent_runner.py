"""`acp-turn test-agent`, on real processes."""

import json
import os
import signal
import subprocess
import sys
import time
from functools import partial
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from acp_turn_tools.cli import test_agent
from support.peers import ts_example_agent

TOOLS = [sys.executable, "-m", "acp_turn_tools"]

# It wants a login, and writes down where it was started.
GUARDED = """
import json, os, sys
signed_in = False
for line in sys.stdin:
    request = json.loads(line)
    response = {"result": {"protocolVersion": 1, "authMethods": [{"id": "key", "name": "Key"}]}}
    if request["method"] == "authenticate":
        signed_in = request["params"] == {"methodId": "key"}
    elif request["method"] == "session/new" and not signed_in:
        response = {"error": {"code": -32000, "message": "Sign in"}}
    elif request["method"] == "session/new":
        cwd = request["params"]["cwd"]
        seen = {"cwd": cwd, "same": os.path.samefile(cwd, "."), "files": os.listdir()}
        response = {"result": {"sessionId": "s"}}
    elif request["method"] == "session/prompt":
        with open(os.path.dirname(__file__) + "/seen.json", "w") as file:
            json.dump({**seen, "prompt": request["params"]["prompt"][0]["text"]}, file)
        response = {"result": {"stopReason": "end_turn"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **response}), flush=True)
"""


@pytest.fixture
def probe(acp_turn, tmp_path):
    return partial(acp_turn, "test-agent", "--listen", 0, cwd=tmp_path)


def test_our_agent_passes_with_no_finding(probe, tmp_path):
    cases = "--case", "cancel-behind-prompt", "--case", "cancel-in-p*", "--case", "plain-turn"
    agent = *TOOLS, "agent", "--scenario", "permission"
    result = probe("--strict", *cases, "--case", "*-idle", "--", *agent)
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "Passed: 4 passed.")
    agent = *TOOLS, "agent"
    result = probe(
        "--strict", "--case", "*-stream", "--case", "*-twice", "--case", "*-tool", "--", *agent
    )
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "Passed: 3 passed.")
    assert list(tmp_path.iterdir()) == []


def test_our_agent_passes_on_v2_unless_it_keeps_to_v1(probe):
    options = "--protocol", 2, "--strict", "--case", "ack-and-echo", "--", *TOOLS, "agent"
    result = probe(*options)
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "Passed: 1 passed.")
    result = probe(*options, "--max-protocol", 1)
    assert (result.returncode, "was offered ACP v2 and chose v1" in result.stdout) == (1, True)


def test_the_cases_are_those_of_the_version():
    for options, is_listed in ([], False), (["--protocol", "2"], True):
        listed = CliRunner().invoke(test_agent.command, ["--list", *options]).stdout
        assert ("ack-and-echo" in listed, "cancel-after-load" in listed) == (
            is_listed,
            not is_listed,
        )


def test_it_finds_the_typescript_examples_end_turn(probe, need, tmp_path):
    options = "--case", "cancel-in-*", "--json", "--junit", "junit.xml"
    result = probe(*options, "--", *ts_example_agent(need))
    in_tool, in_permission = json.loads(result.stdout)["cases"]
    assert (result.returncode, in_tool["status"], in_permission["status"]) == (
        1,
        "not_exercised",  # Its first tool call is never shown as running, and we refuse the second.
        "failed",
    )
    finding = in_permission["findings"][0]
    assert (finding["rule"], finding["level"]) == ("ACP-cancelled", "violation")
    lines = (tmp_path / in_permission["trace"]).read_text().splitlines()
    cited = json.loads(lines[int(finding["place"].removeprefix("line ")) - 1])
    assert cited["message"]["result"] == {"stopReason": "end_turn"}
    assert len(ElementTree.parse(tmp_path / "junit.xml").findall(".//failure")) == 1


def test_it_authenticates_and_runs_in_a_scratch_directory(probe, tmp_path):
    (tmp_path / "guarded.py").write_text(GUARDED)
    agent = "--case", "plain-turn", "--", sys.executable, "guarded.py"
    refused = probe(*agent)
    assert refused.returncode == 1
    assert "wants authentication" in refused.stdout
    assert "Its methods: key" in refused.stdout

    assert probe("--auth", "key", "--prompt", "Count.", *agent).returncode == 0
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert not os.path.exists(seen.pop("cwd"))  # noqa: PTH110
    assert seen == {"same": True, "files": [], "prompt": "Count."}


def test_an_expected_cause_is_the_only_case(probe):
    agent = "--", *TOOLS, "agent", "--scenario", "token-budget"
    result = probe("--prompt", "Read on.", "--expect", "token_budget", *agent)
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "Passed: 1 passed.")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--case", "refusal", "--case", "plain-turn", "true"], "refusal needs --scripted-model"),
        (["--case", "usage-*", "true"], "usage-at-end needs --scripted-model"),
        (["true", "{model_url}"], "{model_url} in the agent's command needs --scripted-model"),
        (["--config", "model", "true"], "'model' is not of the form ID=VALUE"),
    ],
)
def test_options_that_do_not_fit_are_refused(arguments, message):
    result = CliRunner().invoke(test_agent.command, arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_an_agent_that_does_not_start_is_explained(probe):
    missing = probe("--", "no-such-agent")
    assert missing.returncode == 2
    assert "cannot start the agent: no-such-agent" in missing.stderr

    crashed = probe("--", "sh", "-c", r"printf 'no \033[2Jconfig' >&2; exit 3", patient=True)
    assert crashed.returncode == 1
    assert "exited with status 3" in crashed.stdout
    assert r"no \x1b[2Jconfig" in crashed.stdout


def test_a_key_on_the_command_line_or_on_stderr_stays_out_of_the_report(probe):
    agent = "sh", "-c", 'echo "$@" >&2', "sh", "--api-key", "sk-12345678"
    report = probe("--json", "--", *agent, patient=True).stdout
    assert (report.count("--api-key [redacted]"), "sk-12345678" in report) == (2, False)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGQUIT])
def test_an_interrupted_run_does_not_pass_and_leaves_no_process(tmp_path, number):
    pid_file = tmp_path / "pid"
    agent = "sh", "-c", f"echo $$ > {pid_file}.new; mv {pid_file}.new {pid_file}; exec sleep 600"
    command = [*TOOLS, "test-agent", "--jobs", "1", "--", *agent]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as run:
        while not pid_file.exists():
            time.sleep(0.02)
        run.send_signal(number)
        assert "The run did not finish" in run.communicate()[0]
    assert run.returncode == 1
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid_file.read_text()), 0)
