"""The reference takes the committed vectors, as a port would and in lockstep with the model."""

import pytest

from acp_turn_tools.lockstep.lockstep import Lockstep
from support.vectors import CASES_OF, passes, reference_for, timed_for

NAMES = [(protocol, name) for protocol, cases in CASES_OF.items() for name in cases]


@pytest.mark.parametrize(("protocol", "name"), NAMES)
def test_the_reference_passes(protocol, name, anyio_backend):
    case = CASES_OF[protocol][name]
    with reference_for(case, anyio_backend) as reference:
        Lockstep(timed_for(case), reference).run(case.inputs)
        assert passes(case, reference.view())
