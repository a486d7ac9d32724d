"""An agent's own capabilities, the requests that it serves itself, and the caps on a client."""

import sys

import anyio
import pytest

from acp_turn import RpcError
from acp_turn.agent import Agent, caps
from support.raw_client import serving

pytestmark = pytest.mark.anyio

STORED = {"sessionId": "stored", "cwd": "/old", "mcpServers": []}


def chunk(text):
    return {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}


async def recall(run):
    await run.say(f"{run.session.memory.get('history')} in {run.session.cwd}")


async def load(request):
    if request.session.id != "stored":
        raise RpcError(-32002, "Nothing is stored", {"sessionId": request.session.id})
    request.session.memory["history"] = "Earlier"
    await request.update(chunk("Earlier"))


async def wait(_):
    await anyio.sleep_forever()


async def ask(client, method, **params):
    return await client.answer(client.request(method, **params))


async def test_capabilities_are_the_programs_own_and_those_that_follow_from_its_handlers():
    own = {"promptCapabilities": {"image": True}, "sessionCapabilities": {"list": {}}}
    handlers = {"session/load": load, "session/resume": load}
    async with serving(recall, capabilities=own, handlers=handlers) as client:
        assert client.introduction["agentCapabilities"] == {
            "loadSession": True,
            "promptCapabilities": {"image": True},
            "sessionCapabilities": {"close": {}, "list": {}, "resume": {}},
        }


def test_what_cannot_be_served_is_refused_at_once():
    with pytest.raises(ValueError, match="serves session/prompt itself"):
        Agent(recall, handlers={"session/prompt": load})
    with pytest.raises(TypeError, match="not JSON serializable"):
        Agent(recall, capabilities={"_meta": {1, 2}})


async def test_a_load_replays_ahead_of_its_response_and_opens_the_session():
    async with serving(recall, handlers={"session/load": load}) as client:
        assert await ask(client, "session/load", **STORED) == {}
        assert client.updates == [chunk("Earlier")]
        await client.answer(client.prompt("stored"))
        assert client.updates[1] == chunk("Earlier in /old")


async def test_a_load_that_fails_opens_nothing():
    async with serving(recall, handlers={"session/load": load}) as client:
        refusal = await ask(client, "session/load", **STORED | {"sessionId": "other"})
        assert (refusal["message"], refusal["data"]) == (
            "Nothing is stored",
            {"sessionId": "other"},
        )
        assert (await client.answer(client.prompt("other")))["code"] == -32002


async def test_a_session_takes_no_prompt_while_it_is_replayed_and_a_close_cancels_the_load():
    async with serving(recall, handlers={"session/load": wait}) as client:
        loading = client.request("session/load", **STORED | {"sessionId": client.session})
        assert (await client.turn())["code"] == -32600
        closing = client.request("session/close", sessionId=client.session)
        assert (await client.answer(loading))["code"] == -32800
        assert await client.answer(closing) == {}


async def test_a_handler_can_demand_authentication_before_a_session():
    keys, opened = [], []

    async def authenticate(request):
        keys.append(request.params["methodId"])

    async def new_session(request):
        if opened and not keys:
            raise RpcError(-32000, "Authentication required")
        opened.append(request.session.id)
        return {"modes": {"currentModeId": "ask", "availableModes": []}}

    methods = [{"id": "key", "name": "A key"}]
    handlers = {"authenticate": authenticate, "session/new": new_session}
    async with serving(recall, auth_methods=methods, handlers=handlers) as client:
        assert client.introduction["authMethods"] == methods
        assert (await ask(client, "session/new", cwd="/"))["code"] == -32000
        assert await ask(client, "authenticate", methodId="key") == {}
        result = await ask(client, "session/new", cwd="/")
        assert (result["sessionId"], result["modes"]["currentModeId"]) == (opened[1], "ask")
        assert (await client.answer(client.prompt(opened[1])))["stopReason"] == "end_turn"


async def test_a_request_about_a_session_needs_an_active_one():
    async def set_mode(request):
        request.session.memory["history"] = request.params["modeId"]

    async with serving(recall, handlers={"session/set_mode": set_mode}) as client:
        refusal = await ask(client, "session/set_mode", sessionId="other", modeId="Plan")
        assert (refusal["code"], refusal["data"]) == (-32002, {"sessionId": "other"})
        await ask(client, "session/set_mode", sessionId=client.session, modeId="Plan")
        await client.turn()
        assert client.updates == [chunk("Plan in /project")]


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: sys.exit(3), "SystemExit: 3"),
        (lambda: "fine", "returns a dict or None, not str"),
        (lambda: {"ids": {1}}, "not JSON serializable"),
    ],
)
async def test_a_faulty_handler_gives_an_error_and_opens_no_session(act, message):
    async def handler(request):
        return act()

    async with serving(recall, handlers={"session/load": handler}) as client:
        error = await ask(client, "session/load", **STORED)
        assert error["code"] == -32603
        assert message in error["message"]
        assert (await client.answer(client.prompt("stored")))["code"] == -32002


async def test_a_cancelled_handler_is_answered_for_once_and_its_late_replay_is_dropped():
    release, finished = anyio.Event(), anyio.Event()

    async def stuck(request):
        with anyio.CancelScope(shield=True):
            await release.wait()
            await load(request)
            finished.set()

    async with serving(recall, handlers={"session/load": stuck}) as client:
        loading = client.request("session/load", **STORED)
        client.write(method="$/cancel_request", params={"requestId": loading})
        assert (await client.answer(loading))["code"] == -32800
        release.set()
        await finished.wait()
        assert (await client.answer(client.prompt("stored")))["code"] == -32002
        assert client.updates == []


async def test_sessions_are_capped_until_one_is_closed(monkeypatch):
    monkeypatch.setattr(caps, "MAX_SESSIONS", 2)
    async with serving(recall) as client:
        second = await client.new_session()
        assert "cap of 2 open sessions" in (await ask(client, "session/new", cwd="/"))["message"]
        await ask(client, "session/close", sessionId=second)
        assert await client.new_session()


async def test_requests_in_progress_are_capped_and_the_running_turn_goes_on(monkeypatch):
    monkeypatch.setattr(caps, "MAX_REQUESTS", 1)
    async with serving(wait, handlers={"_example/wait": wait}) as client:
        for _ in range(2):
            prompt = client.prompt()
            assert "cap of 1 requests" in (await ask(client, "_example/wait"))["message"]
            client.cancel()
            assert (await client.answer(prompt))["stopReason"] == "cancelled"


async def test_the_bytes_that_sessions_hold_are_capped(monkeypatch):
    monkeypatch.setattr(caps, "MAX_HELD_BYTES", 2**20)
    large = {"cwd": "/" + "x" * 600_000}
    async with serving(recall) as client:
        first = await ask(client, "session/new", **large)
        assert "cap of 1 MiB" in (await ask(client, "session/new", **large))["message"]
        await ask(client, "session/close", **first)
        assert "sessionId" in await ask(client, "session/new", **large)
