"""A program that was written for ACP v1, as a client of v2 sees it."""

import json
import subprocess
from functools import partial

import anyio
import pytest

from acp_turn import RpcError
from acp_turn.agent import Agent
from acp_turn.wire.agent_v2 import Voice
from support.raw_client import HELLO, outlined, serving

pytestmark = pytest.mark.anyio
serving_v2 = partial(serving, protocol=2)

FROM_START = {"replayFrom": {"type": "start"}}
OPTION = {"id": "size", "name": "Size", "type": "select", "currentValue": "s"} | {
    "options": [{"group": "g", "name": "G", "options": [{"value": "s", "name": "S"}]}]
}


async def waits(run):
    await anyio.sleep_forever()


async def load(request):
    if request.session.id == "lost":
        raise RpcError(-32002, "No such session", {"sessionId": "lost"})
    await request.update({"sessionUpdate": "agent_message_chunk", "content": HELLO[0]})
    return {"configOptions": [OPTION]}


def resume(client, session=None, **params):
    session = session or client.session
    return client.request("session/resume", sessionId=session, cwd="/project", **params)


# The handshake


@pytest.mark.parametrize(
    ("offer", "newest", "picked"), [(1, 2, 1), (2, 2, 2), (9, 2, 2), (2, 1, 1)]
)
async def test_it_picks_its_highest_version_that_is_not_above_the_offer(offer, newest, picked):
    async def engine(run):
        await run.say(f"v{run.session.protocol}")

    async with serving(engine, protocol=offer, max_protocol=newest) as client:
        assert client.introduction["protocolVersion"] == picked
        client.prompt()
        while not (said := [each for each in client.updates if "chunk" in each["sessionUpdate"]]):
            await client.read()
        assert said[0]["content"]["text"] == f"v{picked}"


async def test_a_client_may_change_its_offer_only_until_it_makes_another_request():
    async with serving_v2(waits, opens_session=False) as client:
        refusal = await client.answer(client.request("initialize", protocolVersion=0))
        assert (refusal["code"], refusal["data"]) == (-32022, {"requested": 0, "supported": [1, 2]})
        await client.answer(client.request("initialize", protocolVersion=1))
        client.session = await client.new_session()
        again = await client.answer(client.request("initialize", protocolVersion=2))
        assert again["protocolVersion"] == 1
    async with serving_v2(waits) as client:
        too_late = await client.answer(client.request("initialize", protocolVersion=1))
        assert too_late["code"] == -32600


def test_a_version_that_does_not_exist_is_refused():
    with pytest.raises(ValueError, match="max_protocol must be 1 or 2"):
        Agent(waits, max_protocol=3)


async def test_a_batch_gets_one_error():
    async with serving_v2(waits) as client:
        client.to_agent.send_nowait(b'[{"jsonrpc": "2.0", "id": 7, "method": "session/list"}]\n')
        assert outlined(json.loads(await client.from_agent.receive())) == (None, -32600)


async def test_capabilities_and_logins_are_restated():
    async def authenticate(request):
        return {"_meta": request.params}

    options = {
        "capabilities": {
            "promptCapabilities": {"image": True, "audio": False},
            "mcpCapabilities": {"http": True, "sse": True},
            "sessionCapabilities": {"list": {}, "delete": {}},
        },
        "auth_methods": [{"id": "key", "name": "Key"}],
        "handlers": {"authenticate": authenticate},
    }
    async with serving_v2(waits, **options) as client:
        session = {"delete": {}, "prompt": {"image": {}}, "mcp": {"http": {}, "stdio": {}}}
        assert client.introduction["capabilities"] == {"session": session}
        assert client.introduction["authMethods"][0]["methodId"] == "key"
        login = client.request("auth/login", methodId="key")
        assert await client.answer(login) == {"_meta": {"methodId": "key"}}
        assert (await client.answer(client.request("authenticate")))["code"] == -32601
        image = {"type": "image", "data": "", "mimeType": "image/png"}
        assert "messageId" in await client.answer(client.prompt(prompt=[image]))


# Sessions


async def test_with_no_handler_it_lists_and_resumes_the_open_sessions():
    async with serving_v2(waits) as client:
        listed = await client.answer(client.request("session/list"))
        assert listed == {"sessions": [{"sessionId": client.session, "cwd": "/project"}]}
        assert await client.answer(client.request("session/list", cwd="/")) == {"sessions": []}
        request = resume(client, **FROM_START)
        assert await client.outline(3) == ["replay_complete", "idle", (request, "ok")]
        await client.answer(client.request("session/close", sessionId=client.session))
        assert (await client.answer(resume(client)))["code"] == -32002


async def test_a_load_handler_serves_a_resume_and_replays_only_when_asked():
    async with serving_v2(waits, handlers={"session/load": load}) as client:
        request = resume(client, "stored", **FROM_START)
        replay = ["agent_message_chunk", "replay_complete", "idle", (request, "ok")]
        assert await client.outline(4) == replay
        request = resume(client, "stored")
        assert await client.outline(2) == ["idle", (request, "ok")]
        lost, odd = resume(client, "lost", **FROM_START), resume(client, replayFrom={"type": "x"})
        assert set(await client.outline(2)) == {(lost, -32002), (odd, -32602)}


async def test_a_resume_during_work_reports_it_and_no_replay_mixes_with_it():
    async with serving_v2(waits, handlers={"session/load": load}) as client:
        client.prompt()
        await client.outline(3)
        plain, replay = resume(client), resume(client, **FROM_START)
        assert await client.outline(3) == ["running", (plain, "ok"), (replay, -32600)]


async def test_a_handler_sends_nothing_for_a_session_that_was_closed_meanwhile():
    go_on = anyio.Event()

    async def rename(request):
        await go_on.wait()
        await request.update({"sessionUpdate": "session_info_update", "title": "Late"})
        return {"title": "Late"}

    async with serving_v2(waits, handlers={"session/set_title": rename}) as client:
        renaming = client.request("session/set_title", sessionId=client.session, title="Late")
        await client.answer(client.request("session/close", sessionId=client.session))
        go_on.set()
        assert await client.outline(1) == [(renaming, "ok")]


# An engine's output


async def test_a_request_that_v2_lacks_fails_as_if_the_client_had_refused_it():
    async def engine(run):
        await run.request("fs/read_text_file", {"path": "/a"})

    async with serving_v2(engine) as client:
        client.prompt()
        assert (await client.outline(4))[-1] == "idle"
        assert (
            "no request fs/read_text_file (error -32601)" in client.updates[-1]["error"]["message"]
        )


async def test_every_update_of_v1_becomes_one_of_v2():
    """`serving` holds each frame to v2's schema."""
    entry = {"content": "Think", "priority": "high", "status": "pending"}
    command = {"name": "go", "description": "Go", "input": {"hint": "where"}}
    diff = {"type": "diff", "path": "/a", "oldText": None, "newText": "a\n"}
    updates = [
        {"sessionUpdate": "tool_call", "toolCallId": "t", "title": "Edit", "content": [diff]},
        {"sessionUpdate": "tool_call_update", "toolCallId": "t", "title": None, "status": "failed"},
        {"sessionUpdate": "plan", "entries": [entry]},
        {"sessionUpdate": "available_commands_update", "availableCommands": [command]},
        {"sessionUpdate": "config_option_update", "configOptions": [OPTION]},
        {"sessionUpdate": "current_mode_update", "currentModeId": "ask"},
    ]

    async def engine(run):
        for update in updates:
            await run.update(update)

    async with serving_v2(engine) as client:
        client.prompt()
        names = ["tool_call_update"] * 2 + ["plan_update", "available_commands_update"]
        assert (await client.outline(9))[3:] == [*names, "config_option_update", "idle"]
        assert "title" not in client.updates[3]


async def test_chunks_form_one_message_until_something_else_is_said():
    async def engine(run):
        async with run.tool("Slow") as tool:
            await run.say("a")
            await tool.update(text="This does not split the message.")
            await run.say("a")
            await run.think("b")
            await run.say("c")
        async with run.tool("Next"):
            await run.say("d")

    async with serving_v2(engine) as client:
        for _ in range(2):
            client.prompt()
            await client.idle()
        chunks = [each for each in client.updates if "chunk" in each["sessionUpdate"]]
        ids = list(dict.fromkeys(each["messageId"] for each in chunks))
        assert [ids.index(each["messageId"]) for each in chunks] == [0, 0, 1, 2, 3, 4, 4, 5, 6, 7]


async def test_a_call_that_only_a_chunk_of_content_has_opened_is_closed_too():
    async def engine(run):
        chunk = {"toolCallId": "t", "content": {"type": "content", "content": HELLO[0]}}
        await run.update({"sessionUpdate": "tool_call_content_chunk", **chunk})

    async with serving_v2(engine) as client:
        client.prompt()
        await client.idle()
        assert client.tool_statuses == [("t", "failed")]


async def test_an_engine_cannot_end_the_turn_with_an_idle_of_its_own():
    async def engine(run):
        await run.update({"sessionUpdate": "state_update", "state": "idle"})

    async with serving_v2(engine) as client:
        client.prompt()
        assert "sends each state_update itself" in (await client.idle())["error"]["message"]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("a.txt", "a\nb\n", "a\nc"), ("new file", None, "a\r\n\f\n"), ('"é"', "a", "b\n")],
)
def test_a_diff_becomes_a_patch_that_git_applies(name, old, new, tmp_path, need):
    path = tmp_path / name
    if old is not None:
        path.write_text(old)
    diff = {"type": "diff", "path": str(path), "oldText": old, "newText": new}
    [sent] = Voice().update({"sessionUpdate": "tool_call", "content": [diff]})["content"]
    patch = sent["patch"]["text"].replace(str(tmp_path), "root")  # Git wants relative paths.
    subprocess.run([need("git"), "apply"], input=patch.encode(), cwd=tmp_path, check=True)
    assert path.read_bytes() == new.encode()
