"""What `spawn` keeps of a real process: its stderr, and a trace."""

import sys

import anyio
import pytest

import acp_turn

KEY = "b7Qx91LmZ04kTr55"
AGENT = """
import anyio, os, sys
from acp_turn.agent import Agent, serve_stdio

async def engine(run):
    await run.say("Private words, and " + os.environ["MY_API_KEY"])

sys.stderr.write("started with " + os.environ["MY_API_KEY"] + "\\r\\n")
anyio.run(serve_stdio, Agent(engine))
sys.stderr.write("last words")
"""


def converse(backend="asyncio", **options):
    async def main():
        argv = [sys.executable, "-c", AGENT]
        async with acp_turn.spawn(argv, env={"MY_API_KEY": KEY}, **options) as agent:
            assert (await (await agent.new_session()).turn("Hi").run()).verdict == "completed"
        return agent

    return anyio.run(main, backend=backend)


def test_each_line_of_stderr_is_heard_though_the_listener_raises(caplog, long_waits):
    def listen(line):
        lines.append(line)
        raise RuntimeError

    lines = []
    agent = converse(on_stderr=listen)
    assert lines == [f"started with {KEY}", "last words"]
    assert agent.stderr.endswith("last words")
    assert KEY not in agent.stderr
    assert len(caplog.records) == 1


@pytest.mark.parametrize(("backend", "keep_content"), [("asyncio", False), ("trio", True)])
def test_a_trace_is_whole_on_leaving_and_holds_no_secret(tmp_path, backend, keep_content):
    (taken := tmp_path / "turn.jsonl").write_text("an earlier trace")
    tapped = []
    agent = converse(
        backend, trace=taken, keep_content=keep_content, tap=lambda _, line: tapped.append(line)
    )
    trace = agent.trace_path.read_text()
    assert taken.read_text() == "an earlier trace"
    assert len(trace.splitlines()) == len(tapped)
    assert ("Private words" in trace, KEY in trace) == (keep_content, False)
