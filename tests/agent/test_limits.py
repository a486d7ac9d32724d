"""Usage, and the limits of a root and its children."""

from contextlib import suppress

import anyio
import pytest

from acp_turn.agent import Limits
from support.raw_client import serving

pytestmark = pytest.mark.anyio


def call_model(run):
    run.begin_model_call()
    run.spend(input_tokens=7, output_tokens=3)


async def loop(run):
    while True:
        call_model(run)


async def ending(engine, **limits):
    """The stop reason, cause and total tokens, which must be the same in a second turn."""
    async with serving(engine, Limits(**limits)) as client:
        answer = await client.turn()
        assert await client.turn() == answer
    cause = answer["_meta"]["acp-turn/session-v1"]["last_stop_reason"]
    return answer["stopReason"], cause, answer["usage"]["totalTokens"]


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        ({"max_total_turns": 3}, ("max_turn_requests", "max_total_turns", 30)),
        ({"max_total_tokens": 30}, ("max_tokens", "max_total_tokens", 30)),
        ({"max_total_tokens": 31}, ("max_tokens", "max_total_tokens", 40)),
        ({"token_budget": 6}, ("max_tokens", "token_budget", 20)),
    ],
)
async def test_a_limit_is_never_end_turn_even_if_the_engine_swallows_it(limit, expected):
    async def forgiving(run):
        with suppress(Exception):
            await loop(run)

    async def retrying(run):
        await forgiving(run)
        raise RuntimeError("no attempt is left")

    for engine in loop, forgiving, retrying:
        assert await ending(engine, **limit) == expected


async def test_an_engine_that_finishes_on_its_last_allowed_call_is_done():
    async def engine(run):
        call_model(run)

    limits = {"max_total_turns": 1, "max_total_tokens": 5, "token_budget": 3}
    assert await ending(engine, **limits) == ("end_turn", "done", 10)


@pytest.mark.parametrize(
    ("limit", "stop_reason"),
    [("max_total_turns", "max_turn_requests"), ("max_total_tokens", "max_tokens")],
)
async def test_children_spend_the_shared_limits_and_stop_their_root(limit, stop_reason):
    async def root(run):
        call_model(run)
        async with anyio.create_task_group() as children:
            for _ in range(3):
                children.start_soon(run.delegate, loop, "Help")
        pytest.fail("the root went on")

    amount = 4 if limit == "max_total_turns" else 40
    assert await ending(root, **{limit: amount}) == (stop_reason, limit, 40)


async def test_a_token_budget_is_one_agents_own():
    async def root(run):
        assert await run.delegate(loop, "Help") == "token_budget"
        assert run.output_tokens_left == 6
        call_model(run)

    assert await ending(root, token_budget=6) == ("end_turn", "done", 30)


async def test_the_depth_limit_stops_only_the_child_that_is_too_deep():
    causes = {}

    async def engine(run):
        call_model(run)
        causes[run.depth] = await run.delegate(engine, "Deeper")

    assert await ending(engine, max_depth=2) == ("end_turn", "done", 30)
    assert causes == {0: "done", 1: "done", 2: "depth_limit"}


async def test_usage_covers_every_call_and_holds_only_counts_that_were_reported():
    async def engine(run):
        run.spend(input_tokens=100, output_tokens=5, cached_read_tokens=90)
        run.spend(input_tokens=120, output_tokens=7, cached_read_tokens=100, thought_tokens=0)
        for bad in -1, 1.5, True, None:
            with pytest.raises(ValueError, match="outputTokens must be a whole number"):
                run.spend(input_tokens=1, output_tokens=bad)

    async with serving(engine) as client:
        assert (await client.turn())["usage"] == {
            "inputTokens": 220,
            "outputTokens": 12,
            "totalTokens": 232,
            "cachedReadTokens": 190,
            "thoughtTokens": 0,
        }


def test_a_limit_must_be_a_count():
    with pytest.raises(ValueError, match="token_budget must be a whole number"):
        Limits(token_budget=-1)


OPT_IN = {"session": {"tokenUsage": {}}}


def totals(client):
    return [each["usage"]["totalTokens"] for each in client.updates if "usage" in each]


@pytest.mark.parametrize(
    ("capabilities", "expected"),
    [(OPT_IN, [10, 10]), ({}, []), ({"session": {"tokenUsage": None}}, [])],
)
async def test_token_usage_goes_only_to_a_client_that_opts_in(capabilities, expected):
    async with serving(loop, Limits(max_total_turns=2), client_capabilities=capabilities) as client:
        assert (await client.turn())["usage"]["totalTokens"] == 20
        assert totals(client) == expected


async def test_spend_in_a_thread_is_reported_from_the_event_loop():
    async def engine(run):
        for _ in range(2):
            await anyio.to_thread.run_sync(call_model, run)

    async with serving(engine, client_capabilities=OPT_IN) as client:
        await client.turn()
        assert totals(client) == [20]


async def test_spend_that_outruns_the_client_is_merged_and_none_is_lost():
    limits = Limits(max_total_turns=20_000)
    async with serving(loop, limits, client_capabilities=OPT_IN) as client:
        await client.turn()
        assert sum(totals(client)) == 200_000
        assert len(totals(client)) < 3000
