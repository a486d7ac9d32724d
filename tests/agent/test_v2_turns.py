"""How the reference agent takes in a prompt and ends its turn on ACP v2, frame by frame."""

import json
from functools import partial

import anyio
import pytest

from acp_turn.agent import Stop, caps
from acp_turn.wire import agent_v2
from acp_turn_model.common.stop_reasons import ANSWER_FOR_CAUSE
from support.raw_client import HELLO, serving

pytestmark = pytest.mark.anyio
serving_v2 = partial(serving, protocol=2)

SPENT = {"inputTokens": 10, "outputTokens": 2, "totalTokens": 12}


def begins(prompt):
    return ["user_message", (prompt, "ok"), "running"]


async def nothing(run):
    pass


async def waits(run):
    await anyio.sleep_forever()


class Steps:
    """An engine whose turns each end when the test says so."""

    def __init__(self):
        self._steps = anyio.Semaphore(0)
        self.end_turn = self._steps.release

    async def __call__(self, run):
        await self._steps.acquire()


async def at_work(client, **params):
    prompt = client.prompt(**params)
    assert await client.outline(3) == begins(prompt)
    return prompt


async def is_quiet(client):
    """Whether the response to a new request is the very next frame."""
    barrier = client.request("_test/barrier")
    return await client.outline(1) == [(barrier, -32601)]


async def test_a_turn_is_an_echo_an_acknowledgement_its_work_and_an_idle():
    async def engine(run):
        await run.say(run.message_id)

    async with serving_v2(engine) as client:
        await at_work(client)
        assert await client.outline(2) == ["agent_message_chunk", "idle"]
        echo, _, chunk, _ = client.updates
        assert echo["content"] == HELLO
        assert client.exchange[-4][1]["result"] == {"messageId": echo["messageId"]}
        assert chunk["content"]["text"] == echo["messageId"] != chunk["messageId"]


@pytest.mark.parametrize("cause", ANSWER_FOR_CAUSE)
async def test_the_idle_carries_the_stop_reason_the_usage_and_the_cause(cause):
    async def engine(run):
        run.spend(input_tokens=10, output_tokens=2)
        await run.update({"sessionUpdate": "tool_call", "toolCallId": "t", "title": "Left open"})
        raise OSError("No disk") if cause == "error" else Stop(cause)

    async with serving_v2(engine) as client:
        await at_work(client)
        idle = await client.idle()
        assert (idle["stopReason"], idle["usage"]) == (ANSWER_FOR_CAUSE[cause], SPENT)
        assert idle["_meta"] == {"acp-turn/session-v1": {"last_stop_reason": cause}}
        failure = {"code": -32603, "message": "OSError: No disk"}
        assert idle.get("error") == (failure if cause == "error" else None)
        assert client.tool_statuses == [("t", "cancelled" if cause == "cancelled" else "failed")]
        assert {"sessionUpdate": "token_usage", "usage": SPENT} in client.updates


async def test_a_cancel_right_behind_the_prompt_still_gets_the_acknowledgement():
    async with serving_v2(waits) as client:
        prompt = client.prompt()
        client.cancel()
        assert await client.outline(4) == [*begins(prompt), "idle"]
        assert client.updates[-1]["stopReason"] == "cancelled"
        client.cancel()
        assert await is_quiet(client)


async def test_a_cancel_withdraws_the_permission_request_and_does_not_wait_for_its_answer():
    async def engine(run):
        async with run.tool("Push") as tool:
            await tool.permitted()

    async with serving_v2(engine) as client:
        await at_work(client)
        await client.read()
        asked = (await client.read())["params"]
        assert (asked["title"], asked["subject"]["type"]) == ("Push", "tool_call")
        client.cancel()
        assert await client.outline(3) == ["$/cancel_request", "tool_call_update", "idle"]
        assert client.tool_statuses[-1][1] == "cancelled"


async def test_held_prompts_are_inserted_in_order_each_behind_an_idle():
    async with serving_v2(engine := Steps()) as client:
        await at_work(client)
        second, third = client.prompt(), client.prompt()
        assert await is_quiet(client)
        for prompt in second, third:
            engine.end_turn()
            assert await client.outline(4) == ["idle", *begins(prompt)]


@pytest.mark.parametrize("how", ["cancel", "close", "end of output"])
async def test_every_way_to_cancel_drops_the_held_prompts(how):
    async with serving_v2(waits) as client:
        await at_work(client)
        held = [(client.prompt(), -32800), (client.prompt(), -32800)]
        behind = []
        if how == "cancel":
            client.cancel()
        elif how == "close":
            behind = [(client.request("session/close", sessionId=client.session), "ok")]
        else:
            client.to_agent.close()
        assert await client.outline(3 + len(behind)) == [*held, "idle", *behind]


async def test_a_cancel_spares_a_later_prompt_and_another_sessions():
    async with serving_v2(waits) as client:
        other = await client.new_session()
        await at_work(client, session=other)
        client.prompt(other)
        await at_work(client)
        client.cancel()
        later = client.prompt()
        assert await client.outline(4) == ["idle", *begins(later)]
        assert client.agent.phase(client.session) == "working"


async def test_cancel_request_drops_a_held_prompt_and_leaves_an_inserted_one():
    async with serving_v2(waits) as client:
        inserted = await at_work(client)
        named, _ = client.prompt(), client.prompt()
        for prompt in inserted, named:
            client.write(method="$/cancel_request", params={"requestId": prompt})
        assert await client.outline(1) == [(named, -32800)]
        assert await is_quiet(client)
        assert client.agent.phase(client.session) == "working"


async def test_a_prompt_waits_for_an_abandoned_engine_and_a_resume_finds_the_session_idle():
    let_go = anyio.Event()

    async def engine(run):
        with anyio.CancelScope(shield=True):
            await let_go.wait()

    async with serving_v2(engine, grace=0.01) as client:
        await at_work(client)
        client.cancel()
        assert (await client.idle())["_meta"]["acp-turn/session-v1"]["engine_running"]
        held = client.prompt()
        resume = client.request("session/resume", sessionId=client.session, cwd="/project")
        assert await client.outline(2) == ["idle", (resume, "ok")]
        let_go.set()
        assert await client.outline(4) == [*begins(held), "idle"]


async def test_a_retry_gets_the_first_message_id_and_starts_no_work():
    async with serving_v2(nothing) as client:
        first = await client.answer(client.prompt(idempotencyKey="k"))
        await client.idle()
        assert await client.answer(client.prompt(idempotencyKey="k")) == first
        assert await is_quiet(client)
        elsewhere = client.prompt(await client.new_session(), idempotencyKey="k")
        assert await client.answer(elsewhere) != first


async def test_a_retry_of_a_held_prompt_shares_its_fate_and_a_dropped_key_stays_unused():
    async with serving_v2(engine := Steps()) as client:
        await at_work(client)
        first, retry = (client.prompt(idempotencyKey="k") for _ in range(2))
        client.write(method="$/cancel_request", params={"requestId": first})
        assert await client.outline(2) == [(first, -32800), (retry, -32800)]
        first, retry = (client.prompt(idempotencyKey="k") for _ in range(2))
        assert await is_quiet(client)
        engine.end_turn()
        assert await client.answer(first) == await client.answer(retry)
        assert await client.outline(1) == ["running"]


@pytest.mark.parametrize(
    "params",
    [
        {"idempotencyKey": ""},
        {"idempotencyKey": "k" * 256},
        {"idempotencyKey": 7},
        {"prompt": []},
        {"prompt": [{"type": "image", "data": "", "mimeType": "image/png"}]},
    ],
)
async def test_a_bad_prompt_is_refused_with_no_echo_and_no_state(params):
    async with serving_v2(nothing) as client:
        prompt = client.prompt(**params)
        assert await client.outline(1) == [(prompt, -32602)]
        assert await is_quiet(client)


@pytest.mark.parametrize("extra", ["1e999", '"' + "x" * 1000 + '"'], ids=["infinite", "large"])
async def test_a_prompt_that_cannot_be_sent_back_runs_with_a_short_echo(extra, monkeypatch):
    monkeypatch.setattr(agent_v2, "LARGEST_ECHO_BYTES", 1000)
    async with serving_v2(nothing) as client:
        params = {"sessionId": client.session, "prompt": [HELLO[0] | {"extra": 0.5}]}
        frame = {"jsonrpc": "2.0", "id": "odd", "method": "session/prompt", "params": params}
        client.exchange.append(("client", frame))
        client.to_agent.send_nowait(json.dumps(frame).replace("0.5", extra).encode() + b"\n")
        assert await client.outline(4) == [*begins("odd"), "idle"]
        assert "cannot be shown" in client.updates[0]["content"][0]["text"]


async def test_held_prompts_and_keys_have_caps(monkeypatch):
    monkeypatch.setattr(caps, "MAX_HELD_PROMPTS", 1)
    monkeypatch.setattr(caps, "MAX_KEYS", 1)
    async with serving_v2(engine := Steps()) as client:
        await at_work(client, idempotencyKey="first")
        held, one_more = client.prompt(idempotencyKey="second"), client.prompt()
        assert "cap of 1 held prompts" in (await client.answer(one_more))["message"]
        engine.end_turn()
        assert "cap of 1 idempotency keys" in (await client.answer(held))["message"]
        await client.answer(client.request("session/close", sessionId=client.session))
        await at_work(client, session=await client.new_session(), idempotencyKey="third")
