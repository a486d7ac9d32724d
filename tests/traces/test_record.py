"""`acp-turn record`, started as an editor starts an agent."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random
from subprocess import PIPE

import pytest

from support.exchanges import audited, cancel, prompt

RECORD = [sys.executable, "-m", "acp_turn_tools", "record"]
FRAME = json.dumps(prompt()[1]).encode() + b"\n"

REPORTS_SIGNALS = """
import signal
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGWINCH}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while True:
    print(signal.Signals(signal.sigwait(wanted)).name, flush=True)
"""


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "trace.jsonl"


def run(trace, *agent, input=b""):
    return subprocess.run([*RECORD, trace, "--", *agent], input=input, capture_output=True)


@contextmanager
def running(trace, *agent):
    command = [*RECORD, trace, "--", *agent]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, bufsize=0, process_group=0) as recorder:
        try:
            yield recorder
        finally:
            with suppress(ProcessLookupError):
                os.killpg(recorder.pid, signal.SIGKILL)


def test_any_bytes_pass_unchanged_with_stderr_and_the_exit_status(trace):
    wire = FRAME + b"\r\n" + Random(0).randbytes(1_000_000) + b"[" * 100_000 + b"no line end"
    result = run(trace, "sh", "-c", "cat; echo bye >&2; exit 7", input=wire)
    assert (result.stdout == wire, result.stderr, result.returncode) == (True, b"bye\n", 7)


def test_part_of_a_line_is_not_held_back(trace):
    with running(trace, "cat") as recorder:
        recorder.stdin.write(b"{")
        assert recorder.stdout.read(1) == b"{"


@pytest.mark.parametrize("name", ["TERM", "INT", "KILL", "PIPE", "SEGV"])
def test_a_death_by_signal_is_passed_on(name, trace):
    result = run(trace, "sh", "-c", f"ulimit -c 0; kill -{name} $$")
    assert result.returncode == -signal.Signals[f"SIG{name}"]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_the_agent_gets_each_signal_once(send, trace):
    with running(trace, sys.executable, "-c", REPORTS_SIGNALS) as recorder:
        assert recorder.stdout.readline() == b"ready\n"
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            send(recorder.pid, number)
            assert recorder.stdout.readline().decode() == f"{number.name}\n"
            os.kill(recorder.pid, signal.SIGWINCH)  # a repeat would come ahead of this
            assert recorder.stdout.readline() == b"SIGWINCH\n"


def test_a_kill_takes_the_agent_along_and_leaves_the_trace(trace):
    agent = "import time; print(input(), flush=True); time.sleep(600)"
    command = [*RECORD, "--keep-content", trace, "--", sys.executable, "-c", agent]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, bufsize=0) as recorder:
        recorder.stdin.write(FRAME)
        assert recorder.stdout.readline() == FRAME
        recorder.kill()
        assert recorder.stderr.read() == b""  # it ends only when the agent is gone too
    lines = [json.loads(line) for line in trace.read_text().splitlines()]
    assert [(each["from"], each["message"]) for each in lines] == [
        ("client", prompt()[1]),
        ("agent", prompt()[1]),
    ]


def test_it_ends_with_the_agent_though_stdin_and_a_grandchild_live_on(trace):
    with running(trace, "sh", "-c", "sleep 600 & echo last; exit 3") as recorder:
        assert (recorder.stdout.read(), recorder.wait()) == (b"last\n", 3)


def test_the_editor_sees_the_agent_close_its_output(trace):
    with running(trace, "sh", "-c", "exec >&-; read line") as recorder:
        assert (recorder.stdout.read(), recorder.poll()) == (b"", None)


def test_the_agent_sees_the_editor_stop_reading(trace):
    with running(trace, "yes", "") as recorder:
        recorder.stdout.close()
        assert recorder.wait() == -signal.SIGPIPE


def test_each_start_gets_a_trace_of_its_own(trace):
    run(trace, "cat", input=FRAME)
    first = trace.read_bytes()
    result = run(trace, "cat", input=FRAME * 2)
    assert b"trace.2.jsonl" in result.stderr
    assert trace.read_bytes() == first
    assert len(trace.with_name("trace.2.jsonl").read_bytes().splitlines()) == 4


def test_a_full_disk_does_not_break_the_session(need):
    result = run(need(Path("/dev/full")), "cat", input=FRAME * 1000)
    assert (result.stdout, result.returncode) == (FRAME * 1000, 0)
    assert b"the trace ends here" in result.stderr


def test_bad_usage_starts_nothing_and_leaves_nothing(trace):
    result = run(trace, "no-such-agent")
    assert (result.returncode, b"no-such-agent" in result.stderr) == (2, True)
    result = run(trace / "below", "echo", "started")
    assert (result.returncode, result.stdout, b"No such file" in result.stderr) == (2, b"", True)
    assert not trace.exists()


def test_the_reference_agent_recorded_through_a_cancel_passes_the_audit(trace):
    def call(message):
        recorder.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        return json.loads(recorder.stdout.readline())

    with running(trace, sys.executable, "-m", "acp_turn_tools", "agent") as recorder:
        call({"id": 1, "method": "initialize", "params": {"protocolVersion": 1}})
        params = {"cwd": str(trace.parent), "mcpServers": []}
        session = call({"id": 2, "method": "session/new", "params": params})["result"]["sessionId"]
        call(prompt(3, session)[1])
        frame = call(cancel(session)[1])
        while frame.get("id") != 3:
            frame = json.loads(recorder.stdout.readline())
        recorder.communicate()  # The trace is complete only once the recorder has ended.
    report = audited(trace.read_text())
    assert [turn["stop_reason"] for turn in report["turns"]] == [frame["result"]["stopReason"]]
    assert "violation" not in [each["level"] for each in report["findings"]]


def test_the_home_of_an_unknown_user_is_bad_input():
    result = run("~no-such-user/trace.jsonl", "cat")
    assert result.returncode == 2
    assert b"~no-such-user/trace.jsonl: No such file" in result.stderr


def test_with_stderr_closed_a_notice_does_not_enter_the_stream(trace):
    trace.touch()
    command = [*RECORD, trace, "--", "cat"]
    result = subprocess.run(command, input=FRAME, stdout=PIPE, preexec_fn=lambda: os.close(2))
    assert result.stdout == FRAME
    assert len(trace.with_name("trace.2.jsonl").read_bytes().splitlines()) == 2


def test_a_full_trace_does_not_repeat_a_key_from_the_command_line(trace):
    agent = "sh", "-c", 'echo "Refused $1"', "--api-key", "made-up-key-1"
    subprocess.run([*RECORD, "--keep-content", trace, "--", *agent], input=b"", check=True)
    assert json.loads(trace.read_text())["message"] == "Refused [redacted]"


def test_frames_pass_while_the_trace_cannot_be_written(trace):
    os.mkfifo(trace)
    with running(trace, "cat") as recorder, trace.open() as stalled:
        for _ in range(2000):  # more than the pipes to the trace hold
            recorder.stdin.write(FRAME)
            assert recorder.stdout.read(len(FRAME)) == FRAME
        recorder.stdin.close()
        assert len(stalled.readlines()) == 4000
