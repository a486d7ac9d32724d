"""The reference agent as a process."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import acp
import pytest

from support.acp_schema import SCHEMA, assert_valid

BUNDLED = [sys.executable, "-m", "acp_turn_tools", "agent"]

MESSY = """
import asyncio, subprocess, sys, time, anyio
from acp_turn.agent import Agent, serve_stdio

async def engine(run):
    print("a stray print")
    subprocess.run("cat; echo a child that inherits stdio", shell=True, close_fds=False)
    await run.say(str(len(run.text)))
    if run.text == "wait":
        await anyio.sleep_forever()
    if run.text == "resist":
        with anyio.CancelScope(shield=True):
            print("stuck")
            await anyio.sleep_forever()
    if run.text == "thread":
        await anyio.to_thread.run_sync(hang)
    if run.text == "leave a thread":
        await asyncio.to_thread(hang)
    if run.text == "block":
        await anyio.sleep(0.05)
        hang()

def hang():
    print("stuck")
    time.sleep(600)

async def flood(run):
    while True:
        await run.say("x" * 10_000)

print("a print at start-up")
anyio.run(serve_stdio, Agent(globals()[sys.argv[2]], grace=float(sys.argv[3])), backend=sys.argv[1])
"""


class Piped(subprocess.Popen):
    def __init__(self, backend, engine="engine", grace=600):
        command = [sys.executable, "-c", MESSY, backend, engine, str(grace)]
        env = {**os.environ, "PYTHONUNBUFFERED": ""}
        super().__init__(command, stdin=-1, stdout=-1, stderr=-1, env=env)
        self.write(id="hello", method="initialize", params={"protocolVersion": 1})
        self.read()
        self.write(id=0, method="session/new", params={"cwd": "/", "mcpServers": []})
        self.session = self.read()["result"]["sessionId"]

    def write(self, **message):
        self.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.stdin.flush()

    def read(self):
        return json.loads(self.stdout.readline())

    def prompt(self, text):
        """Returns what the engine says first."""
        params = {"sessionId": self.session, "prompt": [{"type": "text", "text": text}]}
        self.write(id=1, method="session/prompt", params=params)
        return self.read()["params"]["update"]["content"]["text"]

    def __exit__(self, *details):
        self.kill()
        super().__exit__(*details)


def test_prints_and_children_touch_neither_side_of_the_protocol(anyio_backend):
    with Piped(anyio_backend) as agent:
        for text in "x" * 5_000_000, "the second prompt":
            assert agent.prompt(text) == str(len(text))
            assert agent.read()["result"]["stopReason"] == "end_turn"
        stdout, stderr = agent.communicate()
    assert (stdout, agent.returncode) == (b"", 0)
    each_turn = ["a stray print", "a child that inherits stdio"]
    assert stderr.decode().splitlines() == ["a print at start-up", *each_turn * 2]


@pytest.mark.parametrize("ending", ["EOF", "SIGTERM", "SIGINT"])
def test_the_turn_is_answered_before_the_process_ends(anyio_backend, ending):
    with Piped(anyio_backend) as agent:
        agent.prompt("wait")
        if ending == "EOF":
            agent.stdin.close()
        else:
            agent.send_signal(signal.Signals[ending])
        assert agent.read()["result"]["stopReason"] == "cancelled"
        assert agent.wait() == 0
        assert b"Traceback" not in agent.stderr.read()


def test_a_second_signal_ends_an_engine_that_will_not_stop(anyio_backend):
    with Piped(anyio_backend) as agent:
        agent.prompt("resist")
        while agent.returncode is None:
            agent.terminate()
            with suppress(subprocess.TimeoutExpired):
                agent.wait(0.2)
        assert agent.returncode == -signal.SIGTERM


@pytest.mark.parametrize(
    ("backend", "text", "answers"),
    [
        ("trio", "resist", ["cancelled"]),
        ("asyncio", "thread", ["cancelled"]),
        ("asyncio", "leave a thread", ["cancelled"]),
        ("trio", "block", []),
    ],
)
def test_the_process_ends_with_its_client_whatever_the_engine_does(backend, text, answers):
    with Piped(backend, grace=0.01) as agent:
        agent.prompt(text)
        while b"stuck" not in agent.stderr.readline():
            pass
        agent.stdin.close()
        assert [json.loads(line)["result"]["stopReason"] for line in agent.stdout] == answers
        assert agent.wait() == 1
        assert b"an engine or its thread still runs" in agent.stderr.read()


def test_an_agent_whose_output_is_closed_stops_working(anyio_backend):
    with Piped(anyio_backend, "flood") as agent:
        agent.prompt("Go")
        agent.stdout.close()
        assert agent.wait() == 0
        assert b"Traceback" not in agent.stderr.read()


def test_stdin_and_stdout_may_be_files(tmp_path):
    (tmp_path / "in").write_text('{"jsonrpc": "2.0", "id": 1, "method": "initialize"}')
    with (tmp_path / "in").open() as stdin, (tmp_path / "out").open("w") as stdout:
        subprocess.run(BUNDLED, stdin=stdin, stdout=stdout, check=True)
    info = json.loads((tmp_path / "out").read_text())["result"]["agentInfo"]
    assert "scripted model" in info["name"]


class SdkClient:
    """Allows the first tool, and cancels the turn when the second is asked about."""

    def __init__(self):
        self.questions, self.statuses, self.tokens = 0, [], 0

    def on_connect(self, connection):
        self.connection = connection

    async def session_update(self, session_id, update, **_):
        if status := getattr(update, "status", None):
            self.statuses.append(status)
        if update.session_update == "token_usage":
            self.tokens += update.usage.total_tokens

    async def request_permission(self, session_id, options, **_):
        self.questions += 1
        if self.questions == 1:
            return {"outcome": {"outcome": "selected", "optionId": options[0].option_id}}
        await self.connection.cancel(session_id=session_id)
        return {"outcome": {"outcome": "cancelled"}}


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_the_official_python_sdk_can_finish_cancel_and_close_a_turn(tmp_path, need):
    need(SCHEMA)
    client, exchange = SdkClient(), []

    def observe(event):
        exchange.append(("agent" if event.direction == "incoming" else "client", event.message))

    command = [*BUNDLED, "--scenario", "permission"]
    options = {"observers": [observe], "transport_kwargs": {"shutdown_timeout": 60}}
    async with acp.spawn_agent_process(client, *command, **options) as (agent, process):
        await agent.initialize(
            protocol_version=1, client_capabilities={"session": {"tokenUsage": {}}}
        )
        session = (await agent.new_session(cwd=str(tmp_path), mcp_servers=[])).session_id
        prompt = [acp.schema.TextContentBlock(type="text", text="Go")]
        answers = [await agent.prompt(session_id=session, prompt=prompt) for _ in range(2)]
        await agent.close_session(session_id=session)

    assert [answer.stop_reason for answer in answers] == ["end_turn", "cancelled"]
    assert answers[1].field_meta == {"acp-turn/session-v1": {"last_stop_reason": "cancelled"}}
    assert client.statuses == ["in_progress", "completed", "in_progress", "failed"]
    billed = [frame["result"].get("usage", {}) for _, frame in exchange if "result" in frame]
    assert client.tokens == sum(usage.get("totalTokens", 0) for usage in billed) > 0
    assert process.returncode == 0
    assert_valid(exchange, side="agent")
