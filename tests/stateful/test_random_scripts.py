"""The reference does as the model does, after every step of scripts that Hypothesis makes up."""

from functools import partial

import pytest
from hypothesis import Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from acp_turn_model.protocols import intended
from acp_turn_model.v2 import agent, client_rules
from acp_turn_tools.fuzz.sides import SIDES
from acp_turn_tools.lockstep.agent_driver import AgentDriver
from acp_turn_tools.lockstep.client_driver import ClientDriver
from support.stateful import agent_machine, client_machine

pytestmark = pytest.mark.timeout(0)  # The deep profile takes minutes.


def test_the_client_keeps_to_the_model(anyio_backend):
    run_state_machine_as_test(lambda: client_machine(anyio_backend))


def test_the_agent_keeps_to_the_model(anyio_backend):
    run_state_machine_as_test(lambda: agent_machine(anyio_backend))


@pytest.mark.parametrize(
    ("machine", "rules"),
    [
        (client_machine, (*client_rules.CHANGED, *client_rules.ADDED)),
        (agent_machine, (*agent.CHANGED, *agent.ADDED)),
    ],
    ids=["client", "agent"],
)
def test_both_sides_keep_to_v2_on_scripts_that_reach_each_of_its_rules(
    machine, rules, anyio_backend
):
    """Short runs follow each other until every rule that v2 adds or changes has fired."""
    unreached, played = {rule.id for rule in rules}, []
    is_deep = not settings.default.derandomize

    def start():
        played.append(machine(anyio_backend, intended(2)))
        return played[-1]

    short = settings(max_examples=2000 if is_deep else 10, phases=[Phase.generate, Phase.shrink])
    for number in range(200):
        run = start if is_deep else seed(f"{anyio_backend}/{number}")(lambda: start())
        run_state_machine_as_test(run, settings=short)
        unreached -= {id for each in played if each.port for id in each.model.used}
        if not unreached:
            break
    assert unreached == set()


@pytest.mark.parametrize(("side", "driver"), [("client", ClientDriver), ("agent", AgentDriver)])
def test_behind_an_offer_of_v2_both_sides_keep_to_v1(side, driver, anyio_backend):
    run_state_machine_as_test(
        lambda: SIDES[side].fallback_machine(partial(driver, anyio_backend)),
        settings=settings(max_examples=settings.default.max_examples // 20),
    )
