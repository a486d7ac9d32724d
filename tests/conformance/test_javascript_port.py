"""The JavaScript port passes `test-client`, and keeps the clauses that no case there can reach."""

import json
import re
import shutil
import subprocess
from functools import partial
from pathlib import Path

import pytest

from support.processes import survivors
from support.unruly_agent import command
from support.verdicts import verdicts

PORT = Path(__file__).parents[2] / "examples/javascript"

ONE_TURN = """
import { existsSync } from "node:fs";
import { Client } from "./client.js";

const { agent, limits, blockUntil } = JSON.parse(process.argv[1]);
const client = new Client(agent);
await client.initialize();
const turn = client.prompt(await client.newSession("."), "Work.", limits);
if (blockUntil) setImmediate(() => { // Node runs the timers next, and only then reads.
  while (!existsSync(blockUntil));
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, limits.wall ?? limits.idle);
});
console.log(JSON.stringify(await turn.outcome));
await client.close();
"""


@pytest.fixture
def node(need):
    def node(*arguments, cwd=PORT):
        run = [need("node"), *arguments]
        return json.loads(subprocess.check_output(run, cwd=cwd, stderr=subprocess.PIPE, timeout=60))

    return node


@pytest.fixture
def turn_with(node, tmp_path):
    """Every use also checks that no process is left behind."""

    def turn_with(fault, block_until=None, **limits):
        plan = {"agent": command(fault, tmp_path), "limits": limits, "blockUntil": block_until}
        outcome = node("--input-type=module", "--eval", ONE_TURN, json.dumps(plan))
        assert survivors(tmp_path) == []
        return outcome

    return turn_with


@pytest.mark.timeout(300)
def test_the_port_passes_every_case_and_skips_none(acp_turn, need, tmp_path):
    run = partial(acp_turn, "test-client", cwd=tmp_path)
    cases = verdicts(run, [], [need("node"), PORT / "adapter.js"]).values()
    assert len(cases) > 250
    assert [case for case in cases if case["status"] != "passed"] == []


@pytest.mark.parametrize(
    "fault",
    [
        "floods stderr",
        "logs to stdout",
        "exits without a line feed",
        "ignores SIGTERM",
        "leaves a child",
    ],
)
def test_a_turn_completes_although_the_agent(turn_with, fault):
    outcome = turn_with(fault, wall=30_000)
    assert (outcome["verdict"], outcome["usage"]["total_tokens"]) == ("completed", 30)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("dies mid-frame", "the peer's output ended"),
        ("dies while a child holds its pipe", "the agent exited"),
        ("sends an endless line", "a frame is over the cap"),
        ("asks and never reads", "the writer's queue is over the cap"),
    ],
)
def test_a_lost_connection_keeps_the_evidence_and_names_its_cause(turn_with, fault, cause):
    outcome = turn_with(fault, wall=30_000)
    assert (outcome["stop_condition"], outcome["text"]) == ("connection_lost", "so far")
    assert cause in outcome["error"]["message"]


def test_an_agent_of_another_version_is_refused_by_name(turn_with):
    with pytest.raises(subprocess.CalledProcessError) as failure:
        turn_with("answers v2")
    assert b"initialize: the agent speaks ACP version 2" in failure.value.stderr


def test_a_flood_does_not_put_off_the_deadline(turn_with):
    assert turn_with("floods", wall=200, cleanup=200)["verdict"] == "timed_out"


@pytest.mark.parametrize("deadline", ["wall", "idle"])
def test_an_answer_that_came_while_the_loop_was_blocked_is_in_time(turn_with, tmp_path, deadline):
    outcome = turn_with("answers a little later", str(tmp_path / "answered"), **{deadline: 200})
    assert (outcome["verdict"], outcome["elapsed_s"] > 0.2) == ("completed", True)


def test_the_readmes_program_runs_a_turn(node, tmp_path):
    copy = shutil.copytree(PORT, tmp_path / "port")
    (copy / "ask.js").write_text(
        re.search(r"(?s)```js\n(.*?)```", (PORT / "README.md").read_text())[1]
    )
    outcome = node("ask.js", *command("logs to stdout", tmp_path), cwd=copy)
    assert (outcome["verdict"], outcome["text"]) == ("completed", "so far")


def test_the_readmes_agent_serves_the_readmes_client(node, need, tmp_path):
    copy = shutil.copytree(PORT, tmp_path / "port")
    programs = re.findall(r"(?s)```js\n(.*?)```", (PORT / "README.md").read_text())
    for name, program in zip(("ask.js", "serve.js"), programs, strict=True):
        (copy / name).write_text(program)
    outcome = node("ask.js", need("node"), "serve.js", cwd=copy)
    assert (outcome["verdict"], outcome["usage"]["total_tokens"]) == ("completed", 30)
