"""`acp-turn run`, as a user runs it."""

import io
import json
import os
import pty
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from jsonschema import validate
from rich.text import Text

from acp_turn import Deadlines, Outcome
from acp_turn.tracing.redaction import Redactor
from acp_turn.wire import v2
from acp_turn_tools.run.conversation import ECHO_S
from acp_turn_tools.run.screen import LONGEST_LIVE_BACKLOG, Screen
from acp_turn_tools.run.timeline import Timeline
from support.exchanges import audited
from support.patience import run_until_shown
from support.processes import survivors
from support.unruly_agent import command

RUN = [sys.executable, "-m", "acp_turn_tools", "run"]


def bundled(scenario):
    return ["--", sys.executable, "-m", "acp_turn_tools", "agent", "--scenario", scenario]


def rows(timeline):
    """Without the times, and with single spaces."""
    return [" ".join(re.sub(r"^ *[\d.]+s ", "", row).split()) for row in timeline.splitlines()]


def read_until(fd, wanted):
    seen = b""
    while wanted not in seen:
        more = os.read(fd, 65536)
        assert more, seen
        seen += more
    return seen


def wait_for(file):
    for _ in range(1200):
        if file.exists():
            return
        time.sleep(0.05)
    raise AssertionError(f"no {file}")


def test_a_wall_deadline_tells_its_story_as_the_manual_shows(acp_turn):
    done = run_until_shown("Run the tests: failed", lambda: acp_turn("run", "--wall", 1))
    assert (done.returncode, done.stderr) == (1, "")
    manual = (Path(__file__).parents[2] / "README.md").read_text()
    shown = manual.partition("$ acp-turn run --wall 1\n")[2].partition("```")[0]
    assert rows(done.stdout) == rows(shown)
    assert "done timed_out (wall_timeout)" in rows(shown)


def test_on_v2_it_tells_the_same_story_with_the_states_and_traces_them(acp_turn, tmp_path):
    done = acp_turn("run", "--protocol", 2, "--wall", 0.1, "--trace", tmp_path / "trace")
    assert (done.returncode, done.stderr) == (1, "")
    assert {
        "state running",
        "state idle (cancelled)",
        "done timed_out (wall_timeout)",
    } <= set(rows(done.stdout))
    assert re.search(r"usage +\d+ total", done.stdout)
    assert '"state": "idle", "stopReason": "cancelled"' in (tmp_path / "trace").read_text()


def test_a_fall_back_to_v1_is_told(acp_turn):
    done = acp_turn("run", "--protocol", 2, "--json", *bundled("finish"), "--max-protocol", 1)
    assert (done.returncode, done.stderr) == (0, "The agent chose ACP v1, not v2.\n")


def test_a_prompt_that_was_taken_back_is_said_to_be_unsent(acp_turn):
    at_work = """if True:
        import json, sys
        def write(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
        write(id=json.loads(input())["id"], result={"protocolVersion": 2})
        opening, update = json.loads(input()), {"sessionUpdate": "state_update", "state": "running"}
        write(method="session/update", params={"sessionId": "s", "update": update})
        write(id=opening["id"], result={"sessionId": "s"})
        sys.stdin.read()
    """
    done = acp_turn("run", "--protocol", 2, "--wall", 0.1, "--", sys.executable, "-c", at_work)
    assert "draining the prompt was never sent; the evidence is sealed" in rows(done.stdout)


def test_a_message_of_v2_is_shown_once_unless_it_changes(capsys):
    def text(words):
        return {"type": "text", "text": words}

    updates = [
        ("state_update", {"state": "idle", "stopReason": "end_turn"}),
        ("agent_message_chunk", {"messageId": "a", "content": text("One")}),
        ("agent_message", {"messageId": "a", "content": [text("One"), text(" two")]}),
        ("agent_thought", {"messageId": "a", "content": [text("Hm")]}),
        ("agent_message", {"messageId": "b", "content": [text("Three")]}),
        ("agent_message", {"messageId": "a", "content": [text("Uno")]}),
        ("agent_message", {"messageId": "b", "content": None}),
        ("notice", {"severity": "warning", "title": "Slow"}),
    ]
    with Screen() as screen:
        timeline = Timeline(screen, "Count.", Deadlines(), Redactor(), v2)
        for name, fields in updates:
            timeline.on_update({"sessionUpdate": name, **fields})
    assert rows(capsys.readouterr().out) == [
        "agent One two",
        "thought Hm",
        "agent Three",
        "revised the agent's text is replaced",
        "agent Uno",
        "revised the agent's text is withdrawn",
        "notice warning: Slow",
    ]


def test_json_is_one_line_that_fits_the_schema(acp_turn):
    done = run_until_shown('"Run the tests"', lambda: acp_turn("run", "--wall", 1, "--json"))
    [line] = done.stdout.splitlines()
    outcome = json.loads(line)
    validate(outcome, Outcome.model_json_schema(mode="serialization"))
    assert (outcome["verdict"], outcome["stop_reason"]) == ("timed_out", "cancelled")
    assert (outcome["usage"]["total_tokens"], outcome["pending_tool_call_ids"]) == (29, [])


def test_prompts_share_one_session_in_the_given_folder_and_are_traced(acp_turn, tmp_path):
    trace = tmp_path / "trace.jsonl"
    options = "--prompt", "one", "--prompt", "two", "--cwd", tmp_path, "--trace", trace, "--json"
    done = acp_turn("run", *options, "--keep-content", *bundled("finish"))
    assert [json.loads(line)["verdict"] for line in done.stdout.splitlines()] == ["completed"] * 2
    assert (done.returncode, trace.stat().st_mode & 0o777) == (0, 0o600)
    records = map(json.loads, trace.read_text().splitlines())
    _, new, *prompts = (each["message"]["params"] for each in records if each["from"] == "client")
    assert new["cwd"] == str(tmp_path.resolve())
    assert [each["prompt"][0]["text"] for each in prompts] == ["one", "two"]
    assert acp_turn("audit", trace).returncode == 0


@pytest.mark.parametrize(
    ("options", "typed", "choice"),
    [
        ([], "1\n", "reject_once"),
        (["--permission", "allow"], "", "allow_once"),
        (["--permission", "ask"], "what?\r\n1\r\n", "allow_once"),
        (["--permission", "ask"], "", "reject_once"),
    ],
)
def test_the_permission_policy(acp_turn, options, typed, choice):
    done = acp_turn("run", *options, *bundled("permission"), input=typed)
    assert f"permission Edit a file: {choice}" in rows(done.stdout)


def test_a_question_that_nobody_answers_does_not_outlast_the_wall(acp_turn):
    keyboard, held_open = os.pipe()
    run = "run", "--permission=ask", "--wall=1", *bundled("permission")
    done = run_until_shown("Edit a file: cancelled", lambda: acp_turn(*run, stdin=keyboard))
    os.close(keyboard), os.close(held_open)
    assert {"permission Edit a file: cancelled", "stop reason cancelled"} <= set(rows(done.stdout))


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_control_characters_never_get_through(tmp_path, options):
    run = [*RUN, "--permission", "ask", *options, *command("sends control characters", tmp_path)]
    done = subprocess.run(run, capture_output=True, input=b"1\n")
    output = (done.stdout + done.stderr).decode()
    assert "owned" in output
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", output)
    assert not re.search(r"(?m)^  9\.999s", output)


def as_at_a_terminal():
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_one_signal_keeps_the_usage_and_sends_no_further_prompt(tmp_path, number):
    run = [*RUN, "--prompt", "one", "--prompt", "two", "--cleanup=60", *command("waits", tmp_path)]
    with subprocess.Popen(
        run, stdout=-1, stderr=-1, start_new_session=True, preexec_fn=as_at_a_terminal
    ) as process:
        read_until(process.stdout.fileno(), b"so far")  # Text streams, even into a pipe.
        os.killpg(process.pid, number)  # as a terminal does
        rest, errors = process.communicate()
    expected = {"done cancelled (user_cancelled)", "usage 30 total, 20 input, 10 output tokens"}
    assert expected <= set(rows(rest.decode()))
    assert (process.returncode, errors) == (1, b"Interrupted. Prompts not sent: 1\n")


@pytest.mark.parametrize(
    ("signals", "condition"),
    [
        ([signal.SIGINT, signal.SIGINT], "user_cancelled"),
        ([signal.SIGHUP, signal.SIGINT], "user_cancelled"),
        ([signal.SIGQUIT], "aborted"),
    ],
)
def test_an_abort_still_reports_and_leaves_no_agent(tmp_path, signals, condition):
    run = [*RUN, "--cleanup", "600", *command("deaf", tmp_path)]
    with subprocess.Popen(run, stdout=-1, preexec_fn=as_at_a_terminal) as process:
        for number, sign in zip(signals, [b"so far", b"grace"], strict=False):
            read_until(process.stdout.fileno(), sign)
            process.send_signal(number)
        assert f"done cancelled ({condition})" in rows(process.stdout.read().decode())
    assert (process.returncode, survivors(tmp_path)) == (1, [])


def test_sigterm_stops_the_wait_when_it_is_repeated_but_not_when_it_echoes(tmp_path):
    run = [*RUN, "--cleanup", "600", *command("deaf", tmp_path)]
    with subprocess.Popen(run, stdout=-1) as process:
        read_until(process.stdout.fileno(), b"so far")
        began = time.monotonic()
        process.terminate()
        read_until(process.stdout.fileno(), b"grace")
        process.terminate()  # the echo
        (repeat := threading.Timer(1.1 * ECHO_S, process.terminate)).start()
        read_until(process.stdout.fileno(), b"done")
        assert time.monotonic() - began > ECHO_S
        repeat.join()
    assert survivors(tmp_path) == []


def test_a_kill_takes_the_agent_and_its_deaf_child_along(tmp_path):
    run = [*RUN, *command("waits with a child", tmp_path)]
    with subprocess.Popen(run, stdout=-1, start_new_session=True) as process:
        read_until(process.stdout.fileno(), b"started")
        os.killpg(process.pid, signal.SIGKILL)
    assert (len((tmp_path / "pids").read_text().split()), survivors(tmp_path)) == (2, [])


def test_a_terminal_gets_a_live_phase_line_and_its_cursor_back(tmp_path):
    ours, theirs = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", "LANG": "C.UTF-8"}
    run = [*RUN, *command("waits", tmp_path)]
    with subprocess.Popen(run, stdout=theirs, env=environment) as process:
        read_until(ours, b"Ctrl-C cancels")
        process.send_signal(signal.SIGINT)
        assert b"\x1b[?25h" in read_until(ours, b"tool calls")
    os.close(ours), os.close(theirs)


def test_a_terminal_that_falls_behind_a_flood_gets_all_of_it_unwrapped(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stdout", terminal)
    monkeypatch.setenv("TERM", "xterm")
    screen = Screen()
    screen.row(Text("agent "), "")
    for _ in range(LONGEST_LIVE_BACKLOG + 1):
        screen.more("word ")
    with screen:
        pass
    assert terminal.getvalue().endswith(f"agent {'word ' * (LONGEST_LIVE_BACKLOG + 1)}\n")


def test_a_closed_stdout_is_bad_usage():
    done = subprocess.run(RUN, stderr=-1, preexec_fn=lambda: os.close(1))
    assert (done.returncode, b"Standard output is closed" in done.stderr) == (2, True)


def test_a_reader_that_stalls_delays_no_deadline_and_one_that_leaves_ends_the_run(tmp_path):
    run = [*RUN, "--wall", "1", "--prompt", "x" * 100_000, *command("waits", tmp_path)]
    with subprocess.Popen(run, stdout=-1, stderr=-1) as process:
        wait_for(tmp_path / "cancelled")
        process.stdout.close()
        assert process.stderr.read() == b""
    assert (process.returncode, survivors(tmp_path)) == (1, [])


def test_unread_output_is_capped_and_the_summary_still_comes(tmp_path):
    run = [*RUN, *command("thinks 100 MB", tmp_path)]
    with subprocess.Popen(run, stdout=-1) as process:
        wait_for(tmp_path / "answered")
        output = process.stdout.read()
    [not_shown] = re.findall(rb"not shown +(\d+) updates", output[-500:])
    assert 0 < int(not_shown) == 100 - output.count(b"!")
    assert (process.returncode, b"30 total" in output[-500:]) == (0, True)


def test_one_sigterm_ends_a_run_whose_output_is_not_read(tmp_path):
    run = [*RUN, "--prompt", "x" * 100_000, *command("waits with a child", tmp_path)]
    with subprocess.Popen(run, stdout=-1, stderr=-1) as process:
        wait_for(tmp_path / "started")
        process.terminate()
        assert (process.wait(60), (tmp_path / "cancelled").exists()) == (1, True)
        assert b"is not being read" in process.stderr.read()


def test_what_came_behind_the_answer_is_counted(acp_turn, tmp_path):
    done = acp_turn("run", *command("speaks behind its answer", tmp_path), patient=True)
    assert done.stderr == "Turn 1: updates that came behind the answer, outside the outcome: 1\n"


def test_an_answer_that_comes_during_the_close_still_gives_its_usage(acp_turn, tmp_path):
    agent = command("answers on its way out", tmp_path)
    done = acp_turn("run", "--wall=0.1", "--cleanup=0.1", *agent, patient=True)
    assert "the answer came late; its usage: 30 total, 20 input, 10 output" in done.stderr


def test_a_failure_behind_end_turn_is_shown_with_the_usage_and_the_cost(acp_turn, tmp_path):
    done = acp_turn("run", *command("speaks in dialects", tmp_path))
    assert done.returncode == 1
    assert {
        "done failed (agent_error)",
        "stop reason end_turn (cause: error)",
        "usage 30 total, 20 input, 10 output tokens (summed from the _meta of updates)",
        "cost 0.0125 USD for the session so far",
    } <= set(rows(done.stdout))


def test_allow_never_grants_for_always(acp_turn, tmp_path):
    done = acp_turn("run", "--permission=allow", *command("offers only always", tmp_path))
    assert "permission call: reject_once" in rows(done.stdout)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_no_report_repeats_a_key_from_the_command_line_or_the_environment(
    acp_turn, tmp_path, options
):
    agent = [*command("logs its keys and dies", tmp_path), "--api-key", "made-up-key-1"]
    done = acp_turn("run", *options, *agent, env=os.environ | {"MODEL_TOKEN": "made-up-key-2"})
    assert "Refused [redacted] and [redacted]" in done.stdout
    assert "made-up" not in done.stdout + done.stderr


def test_a_trace_that_nobody_reads_delays_no_deadline_and_loses_nothing(tmp_path):
    os.mkfifo(fifo := tmp_path / "trace")
    options = (
        "--json",
        "--wall=0.2",
        "--cleanup=60",
        "--trace",
        fifo,
        "--keep-content",
        *["--prompt", "x" * 100_000] * 3,
    )
    with (
        subprocess.Popen([*RUN, *options, *command("waits", tmp_path)], stdout=-1) as process,
        fifo.open() as trace,
    ):
        outcomes = [json.loads(process.stdout.readline()) for _ in range(3)]
        turns = audited(trace.read())["turns"]
    assert [each["stop_reason"] for each in outcomes + turns] == ["cancelled"] * 6


def test_a_prompt_behind_an_unanswered_one_is_refused(acp_turn, tmp_path):
    options = "--wall", 0.1, "--cleanup", 0.1, "--prompt", "one", "--prompt", "two", "--json"
    done = acp_turn("run", *options, *command("deaf", tmp_path))
    assert (done.returncode, len(done.stdout.splitlines())) == (1, 1)
    assert "has not answered the last prompt" in done.stderr


def test_an_agent_that_wants_authentication(acp_turn, tmp_path):
    agent = command("wants authentication", tmp_path)
    refused = acp_turn("run", *agent)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert re.search(r"Its methods: api-key\n.*--auth METHOD", refused.stderr)
    assert acp_turn("run", "--auth", "api-key", *agent).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--wall", "nan"], "'--wall': nan is not a number of seconds"),
        (["--idle", "0"], "'--idle'"),
        (["--trace", "no/such/folder/trace"], "no/such/folder/trace: No such file"),
        (["--", "no-such-agent"], "cannot start the agent: no-such-agent: No such file"),
    ],
)
def test_bad_usage_is_named_without_a_traceback(acp_turn, arguments, cause):
    done = acp_turn("run", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


AGENT_WITH_SETTINGS = """
import json, sys
modes = {"currentModeId": "auto", "availableModes": [{"id": "auto"}, {"id": "ask"}]}
option = {"id": "model", "currentValue": "large", "options": [{"value": "small"}]}
seen = []
for line in sys.stdin:
    request = json.loads(line)
    seen += [value for key, value in request["params"].items() if key in ("modeId", "value")]
    result = {"protocolVersion": 1, "sessionId": "s", "modes": modes, "configOptions": [option]}
    result |= {"stopReason": "end_turn", "_meta": {"seen": seen}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def test_a_mode_and_options_are_set_before_the_prompt_or_refused_by_name(acp_turn):
    agent = ["--json", "--", sys.executable, "-c", AGENT_WITH_SETTINGS]
    done = acp_turn("run", "--mode", "ask", "--config", "model=small", *agent)
    assert json.loads(done.stdout)["meta"] == {"seen": ["ask", "small"]}
    done = acp_turn("run", "--mode", "plan", *agent)
    assert (done.returncode, done.stdout) == (1, "")
    assert "the agent offers no mode 'plan'. It offers: auto, ask" in done.stderr
