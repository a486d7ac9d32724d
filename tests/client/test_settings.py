"""A session's mode, model and options: what the agent offered, and setting them."""

import anyio
import pytest

from acp_turn import Choice, HandshakeFailed
from support.scene import scene, settle

pytestmark = pytest.mark.anyio

LISTS = {
    "modes": {"currentModeId": "auto", "availableModes": [{"id": "auto"}, {"id": "ask"}]},
    "models": {"currentModelId": "a", "availableModels": [{"modelId": "a"}, {"modelId": "b"}]},
}
GROUP = {"group": "all", "options": [{"value": "a"}, {"value": "b"}]}
MODES = [{"value": "auto"}, {"value": "ask"}]
OPTIONS = {
    "configOptions": [
        {"id": "approval", "category": "mode", "currentValue": "auto", "options": MODES},
        {"id": "llm", "category": "model", "currentValue": "a", "options": [GROUP]},
        {"id": "fast", "type": "boolean", "currentValue": False},
    ]
}


async def exchange(agent, call, *arguments, **response):
    """Make a call, give it this response, and return its method and parameters."""

    async def respond():
        await settle()
        agent.emit(id=agent.written[-1]["id"], **(response or {"result": {}}))

    agent.group.start_soon(respond)
    await call(*arguments)
    sent = agent.written[-1]
    return sent["method"], {k: v for k, v in sent["params"].items() if k != "sessionId"}


async def loaded(agent, result):
    await exchange(agent, agent.agent.load_session, "s1", result=result)
    return agent.session


@pytest.mark.parametrize(
    ("opened", "requests"),
    [
        (LISTS, [("session/set_mode", {"modeId": "ask"}), ("session/set_model", {"modelId": "b"})]),
        (
            OPTIONS,
            [
                ("session/set_config_option", {"configId": "approval", "value": "ask"}),
                ("session/set_config_option", {"configId": "llm", "value": "b"}),
            ],
        ),
    ],
)
async def test_the_mode_and_the_model_are_set_in_the_way_that_they_were_offered(opened, requests):
    async with scene() as agent:
        session = await loaded(agent, opened)
        assert session.info == opened
        assert session.mode == Choice("auto", ("auto", "ask"))
        assert session.model == Choice("a", ("a", "b"))
        assert await exchange(agent, session.set_mode, "ask") == requests[0]
        assert await exchange(agent, session.set_model, "b") == requests[1]
        assert (session.mode.current, session.model.current) == ("ask", "b")


@pytest.mark.parametrize("value", [True, "true"])
async def test_a_boolean_option_is_sent_as_one(value):
    async with scene() as agent:
        session = await loaded(agent, OPTIONS)
        _, params = await exchange(agent, session.set_option, "fast", value)
        assert params == {"configId": "fast", "type": "boolean", "value": True}
        assert session.options["fast"] == Choice(True, (True, False))


async def test_the_agents_own_changes_are_followed():
    async with scene() as agent:
        session = await loaded(agent, LISTS | OPTIONS)
        agent.update("current_mode_update", currentModeId="ask")
        await settle()
        assert session.mode.current == session.options["approval"].current == "ask"
        agent.update("config_option_update", configOptions=OPTIONS["configOptions"][:1])
        await settle()
        assert (session.mode.current, list(session.options)) == ("auto", ["approval"])


async def test_a_value_that_is_not_offered_or_is_refused_changes_nothing():
    async with scene() as agent:
        session = await loaded(agent, LISTS)
        with pytest.raises(HandshakeFailed, match=r"no mode 'yolo'\. It offers: auto, ask"):
            await session.set_mode("yolo")
        with pytest.raises(HandshakeFailed, match=r"no option 'fast'\. It offers: none"):
            await session.set_option("fast", True)
        with pytest.raises(HandshakeFailed, match="refused session/set_mode: No"):
            await exchange(agent, session.set_mode, "ask", error={"code": 1, "message": "No"})
        with anyio.fail_after(61), pytest.raises(HandshakeFailed, match="did not answer"):
            await session.set_mode("ask")
        assert session.mode.current == "auto"
