"""Framing, caps, other requests and the handshake, on memory streams."""

import subprocess
import sys
from importlib.metadata import version

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

import acp_turn
from acp_turn import ConnectionLost, HandshakeFailed, PromptRefused, RpcError
from acp_turn.rpc import connection
from acp_turn.rpc.framing import LineSplitter, encode, parse
from support.scene import Wire, outcome_of, scene, settle

pytestmark = pytest.mark.anyio

CHUNK = (
    b'{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s1","update":'
    b'{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"%s"}}}}'
)
NOT_MESSAGES = [
    b"Loaded cached credentials.",
    b"\xff\xfe\x00",
    b"42",
    b'[{"jsonrpc":"2.0","id":2,"result":{}}]',
    b'{"level":"info","id":2,"error":"a log line"}',
    b'{"jsonrpc":"2.0","id":[2],"result":{}}',
    b'{"jsonrpc":"2.0","id":2,"method":7}',
    b'{"jsonrpc":"2.0"}',
    b"[" * 100_000,
]


@given(st.lists(st.text(st.characters())), st.integers(1, 40))
def test_frames_survive_any_text_and_any_cutting(texts, size):
    data = b"".join(encode({"method": text}) for text in texts)
    splitter = LineSplitter()
    lines = [line for at in range(0, len(data), size) for line in splitter.feed(data[at:][:size])]
    assert [parse(line)["method"] for line in lines] == texts


async def test_odd_frames_are_ordinary_and_other_lines_are_skipped_and_counted():
    async with scene() as agent:
        turn = await agent.start()
        agent.write(b"\n".join(NOT_MESSAGES) + b"\n\r\n\n")
        agent.write(b"\xef\xbb\xbf" + CHUNK % b"BOM " + b"\r\n")
        agent.write(CHUNK % "\u2028\x85 ".encode() + b"\n" + CHUNK % b"\xff" + b"\n")
        agent.emit(method="session/update", params=None)
        agent.emit(method="session/update", params={"sessionId": "s1", "update": 7})
        agent.write(b'{"jsonrpc":"2.0","id":2,"result":{"stopReason":"end_turn","usage":NaN}}')
        agent.end()
        outcome = await outcome_of(turn)
    assert (outcome.verdict, outcome.text) == ("completed", "BOM \u2028\x85 \ufffd")
    assert (agent.agent.skipped_lines, agent.heard) == (len(NOT_MESSAGES), ["prompt"])


async def test_the_end_of_output_fails_every_open_request_and_every_later_one():
    async with scene() as agent:
        turns = [await agent.start(), await agent.start(await agent.agent.new_session())]
        agent.end()
        with pytest.raises(ConnectionLost, match="got no response: the agent's output ended"):
            await agent.agent.request("session/set_mode")
        with pytest.raises(ConnectionLost, match="was not sent"):
            await agent.agent.request("session/set_mode")
        for turn in turns:
            assert (await outcome_of(turn)).stop_condition == "connection_lost"
        with pytest.raises(PromptRefused, match="the connection is lost"):
            await agent.session.turn("Again.").run()


async def test_a_writers_queue_past_its_cap_fails_the_connection_by_name(monkeypatch):
    monkeypatch.setattr(connection, "MAX_QUEUED_BYTES", 2**20)
    async with scene() as agent:
        agent.stalling.add("session/prompt")
        turn = await agent.start()
        agent.say("so far")
        for number in range(3):
            agent.ask(str(number) * 2**20)
        outcome = await outcome_of(turn)
    assert (outcome.stop_condition, outcome.text) == ("connection_lost", "so far")
    assert "the writer's queue is past its cap of 1 MiB" in outcome.error.message


async def test_other_requests_return_their_result_or_raise_their_error():
    async with scene() as agent:

        async def serve():
            await settle()
            agent.emit(id=2, result={"modes": None})
            await settle()
            agent.emit(id=3, error={"code": -32002, "message": "No such session", "data": 1})

        agent.group.start_soon(serve)
        assert await agent.agent.request("session/load", {"sessionId": "old"}) == {"modes": None}
        with pytest.raises(RpcError, match=r"No such session \(error -32002\)"):
            await agent.agent.request("session/load", {"sessionId": "gone"})

        turn = await agent.start(agent.agent.session("old"))
        agent.say("Where were we?", session="old")
        agent.answer()
        assert (await outcome_of(turn)).text == "Where were we?"


async def test_updates_right_behind_a_new_sessions_answer_are_kept():
    async with scene() as agent:
        agent.stalling.add("session/new")

        async def serve():
            await settle()
            agent.write(encode({"id": 2, "result": {"sessionId": "new"}}) + hello + b"\n")

        hello = CHUNK.replace(b"s1", b"new") % b"Hello"
        agent.group.start_soon(serve)
        assert len((await agent.agent.new_session()).late.frames) == 1


async def test_the_handshake_offers_only_what_we_serve():
    async with scene() as agent:
        assert agent.exchange[0][1]["params"] == {
            "protocolVersion": 1,
            "clientCapabilities": {"session": {"tokenUsage": {}}},
            "clientInfo": {"name": "acp-turn", "version": version("acp-turn")},
        }


@pytest.mark.parametrize("method", ["initialize", "session/new"])
async def test_each_step_of_the_handshake_has_a_deadline(method):
    wire = Wire()
    wire.stalling.add(method)
    with pytest.raises(HandshakeFailed, match=f"did not answer {method} in 60 s"):
        async with acp_turn.connect(wire, wire) as agent:
            await agent.new_session()


@pytest.mark.parametrize("error", [KeyError("mine"), ExceptionGroup("mine", [KeyError()])])
async def test_the_callers_own_exception_comes_out_as_it_went_in(error):
    wire = Wire()
    with pytest.raises(type(error)) as raised:
        async with acp_turn.connect(wire, wire):
            raise error
    assert repr(raised.value) == repr(error)


def test_the_public_names_all_load_and_decoding_alone_loads_nothing_heavy():
    assert [getattr(acp_turn, name).__name__ for name in dir(acp_turn)] == acp_turn.__all__
    check = "import sys, acp_turn.client.evidence, acp_turn.rpc.framing; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", check], text=True).split()
    assert not {"anyio", "pydantic", "transitions"} & set(loaded)


@pytest.mark.parametrize(("sent", "shown"), [(True, "true"), ("1", '"1"'), (1.5, "1.5")])
async def test_only_the_number_one_is_version_one(sent, shown):
    wire = Wire()
    wire.stalling.add("initialize")

    async def answer():
        await settle()
        wire.emit(id=0, result={"protocolVersion": sent})

    async with anyio.create_task_group() as group:
        group.start_soon(answer)
        with pytest.raises(HandshakeFailed, match=f"speaks ACP version {shown};"):
            async with acp_turn.connect(wire, wire):
                pass


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ({"type": "text", "text": "Hi"}, "a list of content blocks, not a dict"),
        (None, "a list of content blocks, not a NoneType"),
        (["Hi"], r"prompt\[0\] must be a content block"),
        ([{}, {"data": b"bytes"}], r"prompt\[1\] is not JSON: .*bytes"),
        ([{"size": float("nan")}], r"prompt\[0\] is not JSON"),
    ],
)
async def test_a_prompt_that_cannot_be_sent_gets_a_clear_error_and_costs_nothing(prompt, message):
    async with scene() as agent:
        with pytest.raises(TypeError, match=message):
            agent.session.turn(prompt)
        await agent.start()
        assert agent.heard == ["prompt"]
