"""Every complaint that the observer can make is drawn from it by a planted fault."""

import ast
import inspect

import pytest

from acp_turn_model.checker.search import Search
from acp_turn_model.common.world import observer
from acp_turn_model.language.spec import Bounds
from acp_turn_model.v1.designs import rejected_designs
from support.designs import design_from

PLANTED = {
    "The turn needs no further cancel, but one is queued.":
        '[replace.C-cancel-failed]\noutputs = ["queue_cancel"]',
    "The turn was triggered, and no cancel is queued.":
        '[replace.C-trigger]\noutputs = ["arm grace"]',
    "A turn begins before the last one is done.":
        '[replace.C-busy]\noutputs = ["queue_prompt"]',
    "A request is answered twice.":
        '[replace.C-late-decision]\noutputs = ["answer_permission cancelled"]',
    "A prompt displaces one that has not been answered.":
        '[replace.A-busy]\noutputs = ["start_engine"]\n'
        '[replace.C-fence]\noutputs = ["queue_prompt"]',
    "The cancel of another turn reaches this one.":
        '[replace.A-busy]\noutputs = []\n'
        '[replace.C-fence]\noutputs = ["queue_prompt", "queue_cancel"]',
    "The snapshot does not name the limit that was reached.":
        '[replace.A-cause-max-total-tokens]\nassign = { cause = "done" }',
    "The agent answers `cancelled` with no cancel read.":
        '[replace.A-cause-done]\ndest = "map_cancelled"',
    "The outcome has an answer that was not read.":
        '[replace.C-grace-expired]\nassign = { answer = "cancelled" }',
    "The answer that was read is not in the outcome.":
        '[replace.C-answer]\nassign = { prompt = "settled", usage = "response" }',
    "A tool update that was read is not in the outcome.":
        "[replace.C-tool-open]\nassign = {}",
    "An update that was read is not added to the evidence.":
        "[replace.C-tool-open]\noutputs = []",
    "An update is added to evidence that was sealed.":
        '[replace.C-late-update]\noutputs = ["deliver"]',
    "The outcome changes after the caller has it.":
        '[replace.C-disconnect]\nassign = { link = "lost", stop_condition = "connection_lost" }',
    "A limit stopped the engine, but the answer names none.":
        '[replace.A-cause-max-total-tokens]\ndest = "map_refusal"',
    "The engine did not finish, but the answer is `end_turn`.":
        '[replace.A-cause-error]\ndest = "map_end_turn"',
    "The turn is done, and has no verdict.":
        "[replace.M-user]\nassign = {}",
    "The agent has read a cancel, and lets its engine run on.":
        "[replace.A-cancel]\noutputs = []",
    "The agent answers with a tool call still open.":
        "[replace.A-cause-done]\noutputs = []",
}  # fmt: skip


def complaints(design):
    found = set()

    class Listening(Search):
        def _note(self, key, effect):
            found.update(breach.how for breach in effect.breaches)

    Listening(design, Bounds(slots=1)).run(40_000, lambda search: None)
    return found


@pytest.mark.parametrize(("complaint", "fault"), PLANTED.items(), ids=list(PLANTED))
def test_a_planted_fault_draws_its_complaint(complaint, fault, tmp_path):
    assert complaint in complaints(design_from(tmp_path, fault))


def test_the_rejected_designs_draw_all_the_other_complaints():
    calls = (n for n in ast.walk(ast.parse(inspect.getsource(observer))) if isinstance(n, ast.Call))
    possible = {call.args[1].value for call in calls if ast.unparse(call.func) == "self.breaks"}
    assert set().union(*map(complaints, rejected_designs()), PLANTED) >= possible
