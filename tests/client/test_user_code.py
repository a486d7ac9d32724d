"""Permission handlers and callbacks, well and badly behaved."""

import anyio
import pytest

from acp_turn.client import callbacks
from support.scene import OPTIONS, USAGE, outcome_of, scene, settle

pytestmark = pytest.mark.anyio


def broken(_):
    raise RuntimeError("a bug in the callback")


async def never_returns(_):
    await anyio.sleep_forever()


@pytest.mark.parametrize("handler", [None, broken, lambda request: "not on offer"])
@pytest.mark.parametrize(("offered", "expected"), [(3, "no"), (2, "never"), (1, "cancelled")])
async def test_a_missing_or_faulty_handler_never_grants(handler, offered, expected):
    async with scene(handler) as agent:
        await agent.start()
        agent.ask(options=OPTIONS[:offered])
        await settle()
        assert agent.heard == ["prompt", expected]


async def test_a_choice_goes_back_under_the_agents_id_even_if_that_is_also_our_prompts():
    async with scene(lambda request: request.choose("allow_once")) as agent:
        turn = await agent.start()
        agent.ask(prompt_id := agent.written[0]["id"])
        await settle()
        assert (turn.phase, agent.written[1]["id"]) == ("prompting", prompt_id)
        assert agent.written[1]["result"] == {"outcome": {"outcome": "selected", "optionId": "yes"}}


@pytest.mark.parametrize(
    ("ending", "cancel"),
    [
        (lambda agent, turn: turn.cancel(), ["cancel"]),
        (lambda agent, turn: turn.scope.cancel(), ["cancel"]),
        (lambda agent, turn: "the wall passes", ["cancel"]),
        (lambda agent, turn: agent.answer(), []),
        (lambda agent, turn: agent.end(), []),
    ],
    ids=["user", "abort", "wall", "answer", "end of output"],
)
async def test_every_ending_answers_open_requests_once_and_stops_their_handlers(ending, cancel):
    async with scene(never_returns) as agent:
        turn = await agent.start(wall=1)
        agent.ask(0)
        agent.ask("second")
        await settle()
        ending(agent, turn)
        outcome = await outcome_of(turn)
    assert agent.heard == ["prompt", *cancel, "cancelled", "cancelled"]
    assert ([each["id"] for each in agent.written[-2:]], outcome.abandoned_tasks) == (
        [0, "second"],
        0,
    )


async def test_a_request_outside_prompting_is_cancelled_without_asking():
    asked = []
    async with scene(asked.append) as agent:
        agent.ask(0)
        agent.ask(1, session="unknown")
        await settle()
        turn = await agent.start()
        turn.cancel()
        agent.ask(2)
        await outcome_of(turn)
    assert (agent.heard, asked) == (["cancelled", "cancelled", "prompt", "cancel", "cancelled"], [])


async def test_the_outcome_comes_only_after_the_updates_before_it_in_order():
    seen = []

    async def slowly(update):
        await anyio.sleep(0.05)
        seen.append(update["content"]["text"])

    async with scene() as agent:
        turn = await agent.start(on_update=slowly)
        for word in "abc":
            agent.say(word)
        agent.answer()
        outcome = await outcome_of(turn)
        assert (seen, outcome.elapsed_s, outcome.undelivered_updates) == (["a", "b", "c"], 0.15, 0)


@pytest.mark.parametrize(("callback", "left", "missed"), [(broken, 0, 0), (never_returns, 1, 2)])
async def test_a_faulty_callback_changes_no_verdict_and_loses_no_evidence(
    callback, left, missed, caplog
):
    async with scene() as agent:
        turn = await agent.start(on_update=callback, wall=0.1)
        for word in "abc":
            agent.say(word)
        agent.answer(usage=USAGE)
        outcome = await outcome_of(turn)
    assert (outcome.verdict, outcome.text, outcome.usage.total_tokens) == ("completed", "abc", 30)
    assert (outcome.abandoned_tasks, outcome.undelivered_updates) == (left, missed)
    assert caplog.text.count("RuntimeError: a bug in the callback") == (callback is broken)


async def test_the_backlog_of_a_stuck_callback_is_capped(monkeypatch):
    monkeypatch.setattr(callbacks, "MAX_BACKLOG_BYTES", 100)
    seen, release = [], anyio.Event()

    async def stuck(update):
        await release.wait()
        seen.append(update["content"]["text"])

    async with scene() as agent:
        turn = await agent.start(on_update=stuck)
        for word in "abcd":
            agent.say(word)
            await settle()
        release.set()
        agent.answer()
        outcome = await outcome_of(turn)
    assert (seen, outcome.undelivered_updates, outcome.text) == (["a", "b"], 2, "abcd")


async def test_a_callback_may_cancel_its_own_turn():
    async with scene() as agent:
        turn = await agent.start(on_update=lambda update: turn.cancel())
        agent.say("enough")
        assert (await outcome_of(turn)).stop_condition == "user_cancelled"


async def test_taking_up_a_session_again_keeps_its_permission_handler():
    async with scene(on_permission=lambda request: request.choose("allow_once")) as agent:
        await agent.start(agent.agent.session("s1"))
        agent.ask()
        await settle()
        assert agent.written[-1]["result"]["outcome"]["optionId"] == "yes"


@pytest.mark.parametrize(("kind", "expected"), [("allow_once", "yes"), ("allow_always", "no")])
async def test_allow_never_grants_more_than_this_call(kind, expected):
    async with scene(lambda request: request.allow()) as agent:
        await agent.start()
        agent.ask(options=[{"optionId": "yes", "name": "Yes", "kind": kind}, OPTIONS[2]])
        await settle()
        assert agent.heard == ["prompt", expected]


@pytest.mark.parametrize(
    ("named", "heard"), [(1, [-32800]), (1.0, [-32800]), ("1", []), (True, [])]
)
async def test_a_withdrawal_finds_its_request_by_id_in_any_session(named, heard):
    async with scene() as agent:
        other = await agent.agent.new_session(on_permission=never_returns)
        await agent.start(other)
        agent.ask(1, session=other.id)
        agent.emit(method="$/cancel_request", params={"requestId": named})
        await settle()
        assert agent.heard == ["prompt", *heard]
