"""The reference does as the model does, after every step of scripts that Hypothesis makes up."""

import pytest
from hypothesis.stateful import run_state_machine_as_test

from support.stateful import agent_machine, client_machine

pytestmark = pytest.mark.timeout(0)  # The deep profile takes minutes.


def test_the_client_keeps_to_the_model(anyio_backend):
    run_state_machine_as_test(lambda: client_machine(anyio_backend))


def test_the_agent_keeps_to_the_model(anyio_backend):
    run_state_machine_as_test(lambda: agent_machine(anyio_backend))
