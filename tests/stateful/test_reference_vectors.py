"""The reference takes the committed vectors, as a port would and in lockstep with the model."""

import pytest

from acp_turn_tools.lockstep.lockstep import Lockstep
from support.vectors import CASES, passes, reference_for, timed_for


@pytest.mark.parametrize("name", CASES)
def test_the_reference_passes(name, anyio_backend):
    case = CASES[name]
    with reference_for(case, anyio_backend) as reference:
        Lockstep(timed_for(case), reference).run(case.inputs)
        assert passes(case, reference.view())
