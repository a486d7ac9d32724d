"""Any script can be saved and read back, wherever a failure cuts it short."""

from functools import partial

import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from acp_turn_tools.fuzz import saved
from acp_turn_tools.fuzz.sides import SIDES, Script


@pytest.mark.parametrize("side", SIDES.values(), ids=SIDES)
@pytest.mark.parametrize("protocol", [1, 2])
def test_a_script_that_stops_anywhere_comes_back_whole(side, tmp_path, protocol):
    class Saving(side.machines[protocol]):
        def open(self, options):
            super().open(options)
            self.script = Script(options)

        def do_step(self, step):
            super().do_step(step)
            self.script.inputs.append(step)

        def play_out(self):
            if inputs := self.script.inputs:
                [case] = saved.load(side, saved.save(side, self.script, tmp_path))
                assert case.inputs[: len(inputs)] == inputs

    machine = partial(Saving, lambda **options: side.reference(options))
    run_state_machine_as_test(machine, settings=settings(max_examples=10, stateful_step_count=10))
