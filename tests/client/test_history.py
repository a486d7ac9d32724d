"""What `session/load` replays reaches the caller whole, and never enters a turn."""

import anyio
import pytest

from acp_turn import PromptRefused, RpcError
from acp_turn.client import late
from support.scene import outcome_of, scene, settle

pytestmark = pytest.mark.anyio

LONG = "x" * 1000


@pytest.fixture(autouse=True)
def little_room_for_late_evidence(monkeypatch):
    monkeypatch.setattr(late, "MAX_LATE_BYTES", 2 * len(LONG))


async def start_load(agent, session_id):
    """Send it as any other request, beside the test. Returns the scope that cancels the call."""
    scope = anyio.CancelScope()

    async def load():
        with scope:
            await agent.agent.request("session/load", {"sessionId": session_id})

    agent.group.start_soon(load)
    await settle()
    return scope


async def replay(agent, session_id, *texts):
    for text in texts:
        agent.say(text, session_id)
    agent.emit(id=agent.written[-1]["id"], result={})
    await settle()


def texts_in(updates):
    return [update["content"]["text"] for update in updates]


async def test_a_long_history_is_kept_for_a_session_that_is_taken_up_afterwards():
    async with scene() as agent:
        await start_load(agent, "old")
        await replay(agent, "old", LONG, LONG, LONG)
        agent.say("Behind the response.", "old")
        await settle()
        session = agent.agent.session("old")
    assert texts_in(session.history) == [LONG] * 3
    assert (len(session.late.frames), session.late.dropped) == (4, 0)


async def test_load_session_gives_the_session_and_its_next_turn_starts_clean():
    async with scene() as agent:

        async def answer_the_load():
            await settle()
            await replay(agent, "old", "Yesterday.")

        agent.group.start_soon(answer_the_load)
        session = await agent.agent.load_session("old", "/project")
        turn = await agent.start(session)
        agent.say("Today.", "old")
        agent.answer()
        outcome = await outcome_of(turn)
    assert agent.written[0]["params"] == {"sessionId": "old", "cwd": "/project", "mcpServers": []}
    assert (texts_in(session.history), outcome.text) == (["Yesterday."], "Today.")


async def test_a_load_waits_for_the_running_turn():
    async with scene() as agent:
        turn = await agent.start()
        await start_load(agent, "s1")
        agent.say("Live.")
        await settle()
        assert agent.heard == ["prompt"]
        agent.answer()
        await settle()
        await replay(agent, "s1", "Old.")
    assert (turn.outcome.text, texts_in(agent.session.history)) == ("Live.", ["Old."])


async def test_a_prompt_is_refused_until_the_load_is_answered_even_if_its_caller_has_given_up():
    async with scene() as agent:
        (await start_load(agent, "s1")).cancel()
        await settle()
        with pytest.raises(PromptRefused, match="replaying its history"):
            await agent.session.turn("Work.").run()
        await replay(agent, "s1", "Old.")
        assert (await agent.start()).phase == "prompting"


async def test_a_load_that_fails_frees_the_session():
    async with scene() as agent:

        async def refuse():
            await settle()
            agent.emit(id=agent.written[-1]["id"], error={"code": -32002, "message": "Gone"})

        agent.group.start_soon(refuse)
        with pytest.raises(RpcError, match="Gone"):
            await agent.agent.load_session("s1")
        assert (await agent.start()).phase == "prompting"


async def test_history_past_its_cap_is_counted(monkeypatch):
    monkeypatch.setattr(late, "MAX_HISTORY_BYTES", len(LONG))
    async with scene() as agent:
        await start_load(agent, "s1")
        await replay(agent, "s1", "Kept.", LONG)
    assert (texts_in(agent.session.history), agent.session.late.dropped) == (["Kept."], 1)
