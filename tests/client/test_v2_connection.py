"""Offering ACP v2, falling back to v1, and the requests that come before a turn."""

import sys

import anyio
import pytest

import acp_turn
from acp_turn import Choice, HandshakeFailed
from support.acp_schema import SCHEMA, assert_valid
from support.scene import V2_GREETING, SceneV2, scene_v2, settle

pytestmark = pytest.mark.anyio

V1 = {"result": {"protocolVersion": 1}}
REFUSAL = {"error": {"code": -32600, "message": "No"}}
PARROT = {"result": {"protocolVersion": 2, "agentCapabilities": {}}}


async def agreed(*greetings):
    """The version, and the parameters of each offer."""
    wire = SceneV2()
    wire.greetings = list(greetings)
    async with acp_turn.connect(wire, wire, protocol=2) as agent:
        offers = [message["params"] for sender, message in wire.exchange if sender == "client"]
        assert (await agent.new_session()).protocol == agent.protocol
    return agent.protocol, offers


async def test_an_agent_of_v2_gets_one_offer():
    version, offers = await agreed({"result": V2_GREETING})
    assert (version, [each["protocolVersion"] for each in offers]) == (2, [2])


@pytest.mark.parametrize("first", [V1, REFUSAL, PARROT], ids=["chooses", "refuses", "parrots"])
async def test_an_agent_of_v1_gets_a_second_offer_with_our_opt_in(first):
    version, (_, second) = await agreed(first, V1)
    assert (version, second["protocolVersion"]) == (1, 1)
    assert second["clientCapabilities"] == {"session": {"tokenUsage": {}}}


@pytest.mark.parametrize(
    ("greetings", "message"),
    [
        ([V1, REFUSAL], "takes no second initialize, so use protocol=1"),
        ([{"result": {"protocolVersion": 3}}], "speaks ACP version 3; we offered 2"),
        ([{"error": {"code": -32602, "message": "Bad info"}}, REFUSAL], "(?s)Bad info.*No"),
    ],
)
async def test_a_handshake_that_fails_says_why(greetings, message):
    with pytest.raises(HandshakeFailed, match=message):
        await agreed(*greetings)


async def test_an_agent_of_v2_alone_is_named_as_such_to_a_client_of_v1():
    wire = SceneV2()
    wire.greetings = [{"error": {"code": -32022, "message": "No", "data": {"supported": [2]}}}]
    with pytest.raises(HandshakeFailed, match=r"refuses ACP version 1.*Try protocol 2"):
        async with acp_turn.connect(wire, wire):
            pass


async def test_an_agent_that_wants_a_login_has_its_methods_named():
    wire = SceneV2()
    wire.greetings = [{"result": V2_GREETING | {"authMethods": [{"methodId": "key"}]}}]
    wire.stalling.add("session/new")

    async def refuse():
        await settle()
        wire.emit(id=1, error={"code": -32000, "message": "Log in"})

    async with (
        anyio.create_task_group() as group,
        acp_turn.connect(wire, wire, protocol=2) as agent,
    ):
        group.start_soon(refuse)
        with pytest.raises(acp_turn.AuthenticationRequired, match="Its methods: key"):
            await agent.new_session()


ONE_INITIALIZE_ONLY = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {"protocolVersion": 1, "saw": request["params"]}
    reply = {"error": {"code": -32600, "message": "No"}} if request["id"] else {"result": result}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


@pytest.mark.parametrize("anyio_backend", ["asyncio"])  # A real process needs a real clock.
async def test_spawn_starts_anew_an_agent_that_takes_no_second_offer():
    async with acp_turn.spawn([sys.executable, "-c", ONE_INITIALIZE_ONLY], protocol=2) as agent:
        assert agent.protocol == agent.info["saw"]["protocolVersion"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": 3}, "protocol must be 1 or 2"),
        ({"protocol": 2, "handlers": {"fs/read_text_file": print}}, "leave out fs"),
    ],
)
async def test_what_v2_lacks_is_refused_before_the_agent_is_started(options, message):
    with pytest.raises(ValueError, match=message):
        async with acp_turn.spawn(["no-such-agent"], **options):
            pass


async def test_a_batch_gets_one_error_and_a_log_line_gets_none():
    async with scene_v2() as agent:
        agent.write(b'[{"jsonrpc": "2.0", "id": 1, "method": "a"}, {}]\n[INFO] ready\n')
        await settle()
    assert [(each["id"], each["error"]["code"]) for each in agent.written] == [(None, -32600)]


async def test_login_resume_and_options_take_the_forms_of_v2(need):
    async def served(call, *arguments, result=None):
        agent.group.start_soon(call, *arguments)
        await settle()
        agent.emit(id=agent.written[-1]["id"], result=result or {})
        await settle()

    need(SCHEMA)
    values = [{"value": "ask", "name": "Ask"}, {"value": "code", "name": "Code"}]
    options = [
        {"configId": "how", "category": "mode", "currentValue": "ask", "options": values},
        {"configId": "fast", "type": "boolean", "currentValue": False},
    ]
    async with scene_v2() as agent:
        session, server = agent.session, {"name": "files", "command": "/bin/files"}
        await agent.agent.new_session(mcp_servers=[server])
        await served(agent.agent.authenticate, "key")
        await served(agent.agent.load_session, "s1", result={"configOptions": options})
        await served(session.set_mode, "code")
        await served(session.set_option, "fast", True)
        with pytest.raises(HandshakeFailed, match="offers no model"):
            await session.set_model("large")
    assert (session.mode, session.options["fast"].current) == (
        Choice("code", ("ask", "code")),
        True,
    )
    assert agent.heard == ["auth/login", "resume", "set_config_option", "set_config_option"]
    assert_valid(agent.exchange, side="client")
    load = agent.written[1] | {"method": "session/load"}
    with pytest.raises(AssertionError, match="v2 has no request for session/load"):
        assert_valid([*agent.exchange, ("client", load)], side="client")


async def test_a_state_ahead_of_the_sessions_id_keeps_the_first_prompt_back():
    wire = SceneV2()
    async with (
        anyio.create_task_group() as wire.group,
        acp_turn.connect(wire, wire, protocol=2) as agent,
    ):
        wire.state("running")
        wire.session = await agent.new_session()
        await wire.start()
        assert wire.heard == []
        wire.idle()
        await settle()
        assert wire.heard == ["prompt"]
