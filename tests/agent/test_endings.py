"""How the reference agent ends a turn, frame by frame."""

import asyncio

import anyio
import pytest

from acp_turn.agent import Stop
from acp_turn.errors import ConnectionLost, RpcError
from support.raw_client import serving

pytestmark = pytest.mark.anyio

SPENT = {"inputTokens": 10, "outputTokens": 2, "totalTokens": 12}


def snapshot(cause):
    return {"acp-turn/session-v1": {"last_stop_reason": cause}}


CANCELLED = {"stopReason": "cancelled", "usage": SPENT, "_meta": snapshot("cancelled")}


async def long_tool(run):
    run.spend(input_tokens=10, output_tokens=2)
    async with run.tool("Wait", kind="execute"):
        await anyio.sleep_forever()


async def greet(run):
    await run.say(f"{run.text} from {run.session.cwd}")


async def test_a_cancel_stops_the_tool_and_keeps_the_usage():
    async with serving(long_tool) as client:
        prompt = client.prompt()
        await client.read()
        client.cancel()
        assert await client.answer(prompt) == CANCELLED
        assert [status for _, status in client.tool_statuses] == ["in_progress", "failed"]


async def test_a_cancel_right_behind_its_prompt_counts_and_the_session_lives_on():
    async with serving(long_tool) as client:
        for _ in range(2):
            prompt = client.prompt()
            client.cancel()
            assert await client.answer(prompt) == CANCELLED


@pytest.mark.parametrize("error", [None, RuntimeError("aborted"), Stop("max_total_tokens")])
async def test_a_cancel_outranks_whatever_the_engine_makes_of_it(error):
    async def engine(run):
        try:
            await long_tool(run)
        except anyio.get_cancelled_exc_class():
            if error:
                raise error from None

    async with serving(engine) as client:
        prompt = client.prompt()
        client.cancel()
        assert await client.answer(prompt) == CANCELLED


async def test_a_cancel_while_the_updates_are_being_written_outranks_the_cause():
    async def engine(run):
        run.spend(input_tokens=10, output_tokens=2)
        await run.say("Nearly")
        raise RuntimeError

    async with serving(engine) as client:
        prompt = client.prompt()
        await client.reaches("map_error")
        client.cancel()
        await client.reaches("map_cancelled")
        assert await client.answer(prompt) == CANCELLED


async def test_a_cancel_with_no_turn_running_changes_nothing():
    async with serving(greet) as client:
        for _ in range(2):
            client.cancel()
            assert await client.turn() == {"stopReason": "end_turn", "_meta": snapshot("done")}
        assert client.updates[0]["content"]["text"] == "Hello from /project"


async def test_an_engine_may_report_as_it_cleans_up_and_a_second_cancel_does_not_stop_it():
    may_finish = anyio.Event()

    async def engine(run):
        try:
            await anyio.sleep_forever()
        finally:
            with anyio.CancelScope(shield=True):
                await may_finish.wait()
                run.spend(input_tokens=10, output_tokens=2)
                await run.say("Tidied")

    async with serving(engine) as client:
        prompt = client.prompt()
        client.cancel()
        client.cancel()
        await client.new_session()
        assert client.agent.phase(client.session) == "cancelling"
        may_finish.set()
        assert await client.answer(prompt) == CANCELLED
        assert len(client.updates) == 1


async def test_a_failure_is_an_error_that_carries_the_usage_and_the_next_turn_is_its_own():
    async def engine(run):
        run.spend(input_tokens=10, output_tokens=2)
        if run.session.memory.setdefault("first", run) is run:
            async with anyio.create_task_group():
                raise OSError("the provider said no")

    async with serving(engine) as client:
        assert await client.turn() == {
            "code": -32603,
            "message": "OSError: the provider said no",
            "data": {"usage": SPENT, "_meta": snapshot("error")},
        }
        assert await client.turn() == {
            "stopReason": "end_turn",
            "usage": SPENT,
            "_meta": snapshot("done"),
        }


class Speechless(Exception):
    def __str__(self):
        raise ValueError


@pytest.mark.parametrize("error", [SystemExit(2), Speechless()], ids=["exit", "speechless"])
async def test_no_way_of_failing_costs_the_answer(error):
    async def engine(run):
        run.spend(input_tokens=10, output_tokens=2)
        raise error

    async with serving(engine) as client:
        assert (await client.turn())["data"] == {"usage": SPENT, "_meta": snapshot("error")}


async def test_many_tasks_that_speak_at_once_stay_under_the_writers_cap():
    async def engine(run):
        async with anyio.create_task_group() as group:
            for _ in range(70):
                group.start_soon(run.say, "x" * 2**20)

    async with serving(engine) as client:
        assert (await client.turn())["stopReason"] == "end_turn"


@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_a_cancellation_from_within_the_engine_is_still_answered():
    async def engine(run):
        (future := asyncio.Future()).cancel()
        await future

    async with serving(engine) as client:
        assert (await client.turn())["message"] == "asyncio.exceptions.CancelledError"


async def test_a_cause_that_is_not_in_the_table_never_reaches_the_wire_as_a_stop_reason():
    async def engine(run):
        raise Stop("timeout")

    async with serving(engine) as client:
        assert "'timeout' is not one of the causes" in (await client.turn())["message"]


async def test_tools_that_the_engine_left_open_are_failed_ahead_of_the_answer():
    async def engine(run):
        for id, status in ("a", "in_progress"), ("b", "completed"):
            call = {"toolCallId": id, "title": id, "status": status}
            await run.update({"sessionUpdate": "tool_call", **call})

    async with serving(engine) as client:
        await client.turn()
        assert client.tool_statuses == [("a", "in_progress"), ("b", "completed"), ("a", "failed")]


async def test_output_that_outlives_its_engine_reaches_neither_its_turn_nor_the_next():
    runs = []

    async def engine(run):
        for earlier in runs:
            await earlier.say("Stale")
            earlier.spend(input_tokens=1, output_tokens=1)
        runs.append(run)

    async with serving(engine) as client:
        await client.turn()
        await runs[0].say("Late")
        with pytest.raises(Stop):
            await runs[0].request("fs/read_text_file", {"path": "/a"})
        assert "usage" not in await client.turn()
        assert client.updates == []


async def test_a_busy_session_refuses_a_prompt_and_other_sessions_go_on():
    async def engine(run):
        if run.session.id == client.session:
            await long_tool(run)

    async with serving(engine) as client:
        first = client.prompt()
        assert (await client.answer(client.prompt()))["code"] == -32600
        other = await client.new_session()
        assert (await client.answer(client.prompt(other)))["stopReason"] == "end_turn"
        client.cancel()
        assert await client.answer(first) == CANCELLED


@pytest.mark.parametrize(
    ("response", "status", "stop_reason"),
    [
        ({"outcome": "selected", "optionId": "allow"}, "completed", "end_turn"),
        ({"outcome": "selected", "optionId": "reject"}, "failed", "end_turn"),
        ({"outcome": "selected", "optionId": "never offered"}, "failed", "end_turn"),
        ({"outcome": "cancelled"}, "failed", "cancelled"),
    ],
)
async def test_a_tool_runs_only_if_permitted(response, status, stop_reason):
    async def engine(run):
        async with run.tool("Edit") as tool:
            assert await tool.permitted() == (status == "completed")

    async with serving(engine) as client:
        prompt = client.prompt()
        await client.read()
        client.write(id=(await client.read())["id"], result={"outcome": response})
        assert (await client.answer(prompt))["stopReason"] == stop_reason
        assert [each for _, each in client.tool_statuses] == ["in_progress", status]


async def test_a_permission_request_that_the_client_gives_up_cancels_the_turn():
    async def engine(run):
        async with run.tool("Edit") as tool:
            await tool.permitted()

    async with serving(engine) as client:
        prompt = client.prompt()
        await client.read()
        client.write(id=(await client.read())["id"], error={"code": -32800, "message": "Closed"})
        assert (await client.answer(prompt))["stopReason"] == "cancelled"


async def test_a_cancel_withdraws_an_open_request_and_does_not_wait_for_it():
    async def engine(run):
        with pytest.raises(RpcError, match="No such file"):
            await run.request("fs/read_text_file", {"path": "/a"})
        await run.request("fs/read_text_file", {"path": "/b"})

    async with serving(engine) as client:
        prompt = client.prompt()
        client.write(id=(await client.read())["id"], error={"code": 1, "message": "No such file"})
        request = await client.read()
        client.cancel()
        withdrawal = await client.read()
        assert withdrawal["method"] == "$/cancel_request"
        assert withdrawal["params"] == {"requestId": request["id"]}
        assert (await client.answer(prompt))["stopReason"] == "cancelled"


async def test_close_and_cancel_request_act_as_a_cancel():
    async with serving(long_tool) as client:
        prompt = client.prompt()
        client.write(method="$/cancel_request", params={"requestId": prompt})
        assert await client.answer(prompt) == CANCELLED
        prompt, close = client.prompt(), client.request("session/close", sessionId=client.session)
        assert await client.answer(prompt) == CANCELLED
        assert await client.answer(close) == {}
        assert (await client.turn())["code"] == -32002


async def test_the_end_of_input_cancels_the_turn_and_frees_a_shielded_request():
    async def engine(run):
        run.spend(input_tokens=10, output_tokens=2)
        with anyio.CancelScope(shield=True), pytest.raises(ConnectionLost):
            await run.request("terminal/release", {"terminalId": "t"})

    async with serving(engine) as client:
        prompt = client.prompt()
        await client.read()
        client.to_agent.close()
        assert await client.answer(prompt) == CANCELLED


async def test_an_engine_waits_for_a_slow_client_and_can_be_cancelled_meanwhile():
    said = 0

    async def engine(run):
        nonlocal said
        while True:
            said += 1
            await run.say("x" * 100_000)

    async with serving(engine) as client:
        prompt = client.prompt()
        for _ in range(500):
            await anyio.lowlevel.checkpoint()
        assert said == 13  # one being written, just over 1 MiB behind it, and one that waits
        client.cancel()
        await client.reaches("map_cancelled")
        assert (await client.answer(prompt))["stopReason"] == "cancelled"
        assert len(client.updates) == 12


@pytest.mark.parametrize(
    ("method", "params", "code"),
    [
        ("session/prompt", {}, -32602),
        ("session/prompt", {"prompt": [{"type": "text"}]}, -32602),
        ("session/prompt", {"sessionId": ["no"], "prompt": []}, -32602),
        ("session/new", {"cwd": 5}, -32602),
        ("session/cancel", {}, -32601),
        ("_anything/else", {}, -32601),
    ],
)
async def test_a_bad_request_gets_an_error_and_costs_nothing_else(method, params, code):
    async with serving(greet) as client:
        client.to_agent.send_nowait(b"not JSON\n[]\n")
        refused = client.request(method, **{"sessionId": client.session, **params})
        assert (await client.answer(refused))["code"] == code
        assert (await client.turn())["stopReason"] == "end_turn"
