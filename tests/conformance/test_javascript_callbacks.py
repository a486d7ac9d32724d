"""The JavaScript port's drain, caps and close, which `test-client` cannot see."""

import json
import subprocess
from pathlib import Path

import pytest

PORT = Path(__file__).parents[2] / "examples/javascript"

# The prompt's text is a program for the agent to run. It answers a cancel once its input has ended.
AGENT = """
const send = (frame) => console.log(JSON.stringify({ jsonrpc: "2.0", ...frame }));
const update = (update) => send({ method: "session/update", params: { sessionId: "s", update } });
const say = (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
const answer = (stopReason) => send({ id: prompt, result: { stopReason, usage: { totalTokens: 3 } } });
let prompt;
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "session/prompt") (prompt = id), eval(params.prompt[0].text);
  else if (method === "session/cancel") process.stdin.on("close", () => answer("cancelled"));
  else if (method) send({ id, result: { protocolVersion: 1, sessionId: "s" } });
});
"""  # noqa: E501

CLIENT = """
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "./client.js";
import { CAPS } from "./connection.js";
CAPS.sigterm_ms = 30000; // However busy the machine is, the agent gets to exit by itself.

const [agent, prompt, callback] = process.argv.slice(1);
const client = new Client([process.execPath, "--eval", agent]);
await client.initialize();
let calls = 0;
const onUpdate = () => (calls++, eval(callback));
const turn = client.prompt(await client.newSession("."), prompt, { onUpdate });
const { text, ...outcome } = await turn.outcome;
await client.close();
const { undelivered, late } = turn;
console.log(JSON.stringify({ ...outcome, chars: text.length, calls, undelivered, late }));
"""
TEN_UPDATES = 'for (let n = 0; n < 10; n++) say(String(n)); answer("end_turn")'


@pytest.fixture
def turn(need):
    def turn(agent_does, callback_does):
        argv = [need("node"), "--input-type=module", "--eval", CLIENT, AGENT]
        output = subprocess.check_output([*argv, agent_does, callback_does], cwd=PORT, timeout=60)
        return json.loads(output)

    return turn


def test_a_finished_turn_waits_for_a_slow_callback(turn):
    seen = turn(TEN_UPDATES, "sleep(60)")
    assert (seen["verdict"], seen["calls"], seen["undelivered"]) == ("completed", 10, [])


def test_a_cancel_in_the_drain_keeps_the_verdict_and_the_rest(turn):
    cancel_once_sealed = "(async () => { while (!turn.sealed) await sleep(5); turn.cancel(); })()"
    seen = turn(TEN_UPDATES, cancel_once_sealed)
    assert (seen["verdict"], seen["calls"], seen["undelivered_updates"]) == ("completed", 1, 9)
    assert "".join(update["content"]["text"] for update in seen["undelivered"]) == "123456789"


def test_an_answer_during_the_close_gives_its_usage(turn):
    seen = turn('say("Working.")', "turn.abort()")
    assert (seen["stop_condition"], seen["usage"]) == ("aborted", None)
    assert seen["late"]["usage"]["total_tokens"] == 3


def test_text_past_the_cap_is_counted(turn):
    seen = turn('for (let n = 0; n < 33; n++) say("x".repeat(2 ** 20)); answer("end_turn")', "")
    assert (seen["chars"], seen["dropped_text_chars"]) == (32 * 2**20, 2**20)
