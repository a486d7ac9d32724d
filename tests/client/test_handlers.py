"""Requests for files, terminals and extensions: who serves each, and its one response."""

from contextlib import asynccontextmanager

import anyio
import pytest

import acp_turn
from acp_turn.client import open_requests
from acp_turn.wire.v1_services import TERMINAL_METHODS
from support.scene import Scene, outcome_of, settle

pytestmark = pytest.mark.anyio

READ, WRITE, EXTENSION = "fs/read_text_file", "fs/write_text_file", "_editor/selection"


class Serving(Scene):
    """Each handler notes its start, and returns when the test lets it."""

    def __init__(self):
        super().__init__()
        self.started, self.stopped, self.finish = [], [], anyio.Event()

    async def handle(self, request):
        self.started.append(request.method)
        try:
            await self.finish.wait()
        except anyio.get_cancelled_exc_class():
            self.stopped.append(request.method)
            raise

    async def request(self, method, session="s1", id=None):
        self.emit(id=id or method, method=method, params={"sessionId": session})
        await settle()

    @property
    def replies(self):
        responses = (each for each in self.written if "method" not in each)
        return [each["error"]["code"] if "error" in each else each["result"] for each in responses]


@asynccontextmanager
async def serving(handlers=None, **options):
    wire = Serving()
    if handlers is None:
        handlers = dict.fromkeys((READ, WRITE, EXTENSION, *TERMINAL_METHODS), wire.handle)
    connecting = acp_turn.connect(wire, wire, handlers=handlers, **options)
    async with anyio.create_task_group() as wire.group, connecting as wire.agent:
        wire.session = await wire.agent.new_session()
        yield wire


async def test_capabilities_follow_from_the_handlers_and_take_the_callers_own():
    async with serving(capabilities={"session": {"more": {}}, "_meta": {"a": 1}}) as agent:
        assert agent.exchange[0][1]["params"]["clientCapabilities"] == {
            "session": {"tokenUsage": {}, "more": {}},
            "fs": {"readTextFile": True, "writeTextFile": True},
            "terminal": True,
            "_meta": {"a": 1},
        }


@pytest.mark.parametrize(
    ("method", "capabilities", "complaint"),
    [
        ("terminal/create", {}, "handler for terminal/wait_for_exit, terminal/kill"),
        (READ, {"fs": {"writeTextFile": True}}, "handler for fs/write_text_file$"),
        ("session/request_permission", {}, "on_permission"),
    ],
)
async def test_nothing_is_advertised_that_is_not_served(method, capabilities, complaint):
    with pytest.raises(ValueError, match=complaint):
        async with acp_turn.connect(None, None, handlers={method: id}, capabilities=capabilities):
            pass


def raising(error):
    def handler(request):
        raise error

    return handler


@pytest.mark.parametrize(
    ("handler", "reply"),
    [
        (lambda request: {"content": request.session_id}, {"content": "s1"}),
        (lambda request: None, {}),
        (raising(acp_turn.RpcError(-32002, "No such file")), -32002),
        (raising(acp_turn.RpcError(-32002, "Not JSON", object())), -32603),
        (raising(OSError("/home/private")), -32603),
        (lambda request: "text", -32603),
        (lambda request: {"content": b"bytes"}, -32603),
    ],
)
async def test_whatever_a_handler_does_there_is_one_reply_and_the_turn_goes_on(handler, reply):
    async with serving({READ: handler}) as agent:
        turn = await agent.start()
        await agent.request(READ)
        await agent.request(WRITE)
        agent.answer()
        assert (await outcome_of(turn)).verdict == "completed"
        assert agent.replies == [reply, -32601]
        assert "private" not in str(agent.written)


@pytest.mark.parametrize(
    "stop",
    [
        lambda agent, turn: turn.cancel(),
        lambda agent, turn: turn.scope.cancel(),
        lambda agent, turn: agent.answer(),
        lambda agent, turn: agent.end(),
        lambda agent, turn: agent.emit(method="$/cancel_request", params={"requestId": READ}),
    ],
    ids=["cancel", "abort", "answer", "end", "withdrawal"],
)
async def test_a_handler_is_stopped_with_its_turn_and_answers_once(stop):
    async with serving() as agent:
        turn = await agent.start()
        await agent.request(READ)
        stop(agent, turn)
        await settle()
        assert agent.stopped == [READ]
        agent.finish.set()
        await settle()
        assert agent.replies == [-32800]


async def test_a_handler_that_resists_is_left_behind_and_its_result_is_not_sent():
    async def resist(request):
        with anyio.CancelScope(shield=True):
            await anyio.sleep(60)

    async with serving({READ: resist}) as agent:
        turn = await agent.start(wall=1, cleanup=1)
        await agent.request(READ)
        outcome = await outcome_of(turn)
        await anyio.sleep(100)
        assert (outcome.abandoned_tasks, round(outcome.elapsed_s), agent.replies) == (
            1,
            2,
            [-32800],
        )


async def test_in_the_grace_the_agent_can_tidy_up_a_command_and_start_nothing():
    async with serving() as agent:
        turn = await agent.start()
        await agent.request("terminal/kill")
        turn.cancel()
        for method in "terminal/create", WRITE, READ, "terminal/output", "terminal/release":
            await agent.request(method)
        agent.answer("cancelled")
        assert (await outcome_of(turn)).abandoned_tasks == 0
        agent.finish.set()
        await settle()
        assert agent.started == ["terminal/kill", "terminal/output", "terminal/release"]
        assert agent.replies == [-32800] * 3 + [{}] * 3


@pytest.mark.parametrize("session", ["s1", "unknown", None])
async def test_outside_a_turn_all_is_served_but_a_write_and_a_new_command(session):
    async with serving() as agent:
        for method in WRITE, "terminal/create", READ, EXTENSION, "terminal/release":
            await agent.request(method, session)
        assert agent.started == [READ, EXTENSION, "terminal/release"]
        agent.emit(method="$/cancel_request", params={"requestId": READ})
        await settle()
        assert (agent.stopped, agent.replies) == ([READ], [-32800] * 3)
    assert (len(agent.stopped), agent.replies) == (3, [-32800] * 5)


async def test_idle_waits_for_a_handler_and_its_reply_is_activity():
    async with serving() as agent:
        turn = await agent.start(idle=1, cleanup=0)
        await agent.request(READ)
        await anyio.sleep(10)
        agent.finish.set()
        outcome = await outcome_of(turn)
    assert (outcome.trigger, round(outcome.elapsed_s)) == ("idle", 11)


async def test_idle_does_not_wait_for_a_command_that_hangs():
    async with serving() as agent:
        turn = await agent.start(idle=1, cleanup=0)
        await agent.request("terminal/wait_for_exit")
        outcome = await outcome_of(turn)
    assert (outcome.trigger, round(outcome.elapsed_s)) == ("idle", 1)


@pytest.mark.parametrize("method", [READ, "terminal/kill"])
async def test_a_request_past_the_cap_gets_an_error(monkeypatch, method):
    monkeypatch.setattr(open_requests, "MAX_OPEN_REQUESTS", 1)
    async with serving() as agent:
        await agent.start()
        await agent.request(method, id="first")
        await agent.request(method, id="second")
        assert (agent.started, agent.replies) == ([method], [-32603])
