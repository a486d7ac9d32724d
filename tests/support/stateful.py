"""What the two Hypothesis machines share. Each drives the reference and the model in lockstep."""

from typing import get_args

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from acp_turn_model.common.vocabulary import Cause
from acp_turn_model.timed import frames as f
from acp_turn_model.timed import script
from acp_turn_model.v1.spec import INTENDED


def changed_durations(design):
    return None if design.durations == INTENDED.durations else design.durations._asdict()


def one_of(*values):
    return st.sampled_from(values)


CAUSES = one_of(*get_args(Cause))
WRITE_MODES = one_of("stall", "flow", "fail", "finish_one", "fail_one")
AGES = one_of(0, 0, 1, 2)  # how many turns back

TOOL_UPDATES = st.builds(
    lambda make, id, members: make(id, **members),
    one_of(f.tool_call, f.tool_update),
    one_of("t1", "t2"),
    one_of({}, {"kind": "read"})
    | one_of("in_progress", "pending", "completed", "failed", "cancelled").map(
        lambda status: {"status": status}
    ),
)


class InLockstep(RuleBasedStateMachine):
    lockstep = None

    def __init__(self, backend, design=INTENDED):
        super().__init__()
        self.backend, self.design = backend, design

    @property
    def model(self):
        return self.lockstep.model

    def do_step(self, step):
        self.lockstep.apply(step)

    def do(self, kind, *arguments, **options):
        self.do_step(kind(self.model.now, *arguments, **options))

    def teardown(self):
        if self.lockstep:
            self.lockstep.reference.close()

    @rule(mode=WRITE_MODES)
    def change_writes(self, mode):
        self.do(script.Writes, mode)

    # Little can happen after it, so it waits until something has.
    @precondition(lambda self: len(self.lockstep.story) > 10 and self.model.output_open)
    @rule()
    def end_output(self):
        self.do(script.EndOutput)
