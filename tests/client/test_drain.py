"""A turn that the agent ended loses no update, and whatever is not delivered can be read."""

import anyio
import pytest

from support.scene import KEPT_USAGE, USAGE, outcome_of, scene, settle

pytestmark = pytest.mark.anyio

WORDS = [str(number) for number in range(60)]


class Store:
    """An update callback that takes a second for each update."""

    def __init__(self):
        self.words = []

    async def __call__(self, update):
        self.words.append(update["content"]["text"])
        await anyio.sleep(1)

    def and_undelivered(self, turn):
        return self.words + [update["content"]["text"] for update in turn.undelivered]


async def sixty_updates(agent, store, **deadlines):
    turn = await agent.start(on_update=store, **deadlines)
    for word in WORDS:
        agent.say(word)
    return turn


@pytest.mark.parametrize("ending", ["answer", "end"])
async def test_the_drain_lasts_while_the_callback_makes_progress(ending):
    async with scene() as agent:
        turn = await sixty_updates(agent, store := Store(), idle=2)
        getattr(agent, ending)()
        outcome = await outcome_of(turn)
    assert (store.words, turn.undelivered) == (WORDS, [])
    assert (outcome.undelivered_updates, outcome.elapsed_s) == (0, pytest.approx(60))


@pytest.mark.parametrize(
    ("deadlines", "stop", "ends_at"),
    [
        ({"cleanup": 0.5}, lambda turn: None, 0.5),
        ({"wall": 10.5}, lambda turn: None, 10.5),
        ({}, lambda turn: turn.cancel(), 2.5),
        ({}, lambda turn: turn.scope.cancel(), 2.5),
    ],
    ids=["a call outlasts cleanup", "wall", "cancel", "abort"],
)
async def test_a_drain_that_ends_early_keeps_the_verdict_and_the_rest(deadlines, stop, ends_at):
    async with scene() as agent:
        turn = await sixty_updates(agent, store := Store(), **deadlines)
        agent.answer()
        await anyio.sleep(2.5)
        stop(turn)
        outcome = await outcome_of(turn)
    assert (outcome.verdict, outcome.trigger, agent.heard) == ("completed", None, ["prompt"])
    assert (outcome.elapsed_s, store.and_undelivered(turn)) == (pytest.approx(ends_at), WORDS)
    assert outcome.undelivered_updates == len(turn.undelivered) > 0


async def test_after_a_trigger_the_drain_is_short():
    async with scene() as agent:
        turn = await sixty_updates(agent, store := Store())
        turn.cancel()
        agent.answer("cancelled")
        outcome = await outcome_of(turn)
    assert (outcome.elapsed_s, store.and_undelivered(turn)) == (pytest.approx(0.25), WORDS)


async def test_an_answer_behind_an_abort_gives_its_usage_to_the_turn():
    async with scene() as agent:
        turn = await agent.start()
        turn.scope.cancel()
        outcome = await outcome_of(turn)
        assert (outcome.elapsed_s, turn.late.usage) == (0, None)
        agent.answer("cancelled", usage=USAGE)
        await settle()
    assert (outcome.usage, turn.late.usage) == (None, KEPT_USAGE)
