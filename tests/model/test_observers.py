"""Every complaint that an observer can make is drawn from it by a planted fault."""

import pytest

from acp_turn_model.checker import Check
from acp_turn_model.language import nodes as n
from acp_turn_model.language.spec import Bounds
from acp_turn_model.v1.designs import SHELF
from acp_turn_model.v1.spec import INTENDED
from support.designs import design_from

# The start of a complaint, and the rules that draw it. Each is an id and its changed keys.
PLANTED = {
    "The submission is neither": "C-busy outputs = []",
    "Nothing is left to wait for": "C-abort outputs = ['queue_cancel']",
    "An update that was read is not added": "C-tool-open outputs = []",
    "A frame that came too late": "C-late-update outputs = []",
    "The permission request is not put": "C-ask outputs = []",
    "The user's choice is not sent": "C-decision outputs = []",
    "The agent has withdrawn": "C-withdrawal outputs = []",
    "The callback makes progress": "C-progress outputs = []",
    "The caller will wait no longer": "C-hurry dest = 'stay'",
    "A prompt is sent that no": "C-prompt-written outputs = ['queue_prompt']",
    "A turn begins before": "C-busy outputs = ['queue_prompt']",
    "A prompt is sent to an agent": "C-closed outputs = ['queue_prompt']",
    "A refusal is given": "C-prompt-written outputs = ['refuse']",
    "No turn runs and no answer": "C-late-answer assign = {}",
    "The turn needs no further cancel": "C-cancel-failed outputs = ['queue_cancel']",
    "A cancel is queued, though": "C-update outputs = ['deliver', 'queue_cancel']",
    "The prompt is withdrawn": "C-busy outputs = ['refuse', 'withdraw_prompt']",
    "An update is added to evidence": "C-late-update outputs = ['deliver']",
    "The callback is given an update": "C-update outputs = ['deliver', 'deliver']",
    "The user is asked, though": "C-late-ask outputs = ['ask_user']",
    "A request is answered twice": "C-late-decision outputs = ['answer_permission cancelled']",
    "A grant can be queued": "C-late-ask outputs = ['answer_permission chosen']",
    "A choice is sent": "C-ask outputs = ['answer_permission chosen']",
    "The agent is told `cancelled`": "C-decision outputs = ['answer_permission cancelled']",
    "The evidence is sealed while": "C-update outputs = ['deliver', 'seal']",
    "Updates are given up": "C-progress outputs = ['abandon_tasks']",
    "The turn finishes a second": "M-user outputs = ['finish', 'finish']",
    "The turn finishes before": "C-drain-expired outputs = ['disarm wall']",
    "The turn was triggered, and no cancel": "C-trigger outputs = ['arm grace']",
    "The caller set a wall": "C-submit outputs = ['queue_prompt', 'arm idle']",
    "The agent is at work": "C-submit outputs = ['queue_prompt', 'arm wall']",
    "The evidence is sealed, and no timer": "C-answer outputs = ['seal', 'stop_tasks']",
    "The evidence is sealed, and the turn": "C-answer outputs = ['seal', 'arm drain']",
    "The turn has ended, and its prompt": "C-output-ended outputs = ['SEAL']",
    "The turn is done, and has no": "M-user assign = {}",
    "The verdict is `completed`": "M-no-answer assign = { verdict = 'completed' }",
    "The agent finished its work": "M-end-turn assign = { verdict = 'failed' }",
    "The snapshot named a limit, and the outcome": "M-token-budget assign.verdict = 'truncated'",
    "`timed_out` is for": "M-user assign = { verdict = 'timed_out' }",
    "`truncated` is for": "M-user assign = { verdict = 'truncated' }",
    "`refused` is for": "M-user assign = { verdict = 'refused' }",
    "`cancelled` is for": "M-user assign = { verdict = 'unknown' }",
    "`failed` is for": "M-no-answer assign = { verdict = 'unknown' }",
    "The snapshot named a limit, and the verdict": "M-token-budget assign.verdict = 'failed'",
    "The outcome's trigger": "C-abort assign = { trigger = 'user' }",
    "The stop condition is not": "M-user assign = { verdict = 'cancelled' }",
    "The outcome has an answer": "C-grace-expired assign = { answer = 'cancelled' }",
    "The answer that was read": "C-answer assign = { prompt = 'settled', usage = 'response' }",
    "A tool update that was read": "C-tool-open assign = {}",
    "An update that is not activity": "C-occupancy outputs = ['deliver', 'arm idle']",
    "A tool call is reported as failed": "A-update outputs = ['send', 'close_tools']",
    "The agent has a prompt before it": "A-prompt outputs = []",
    "The agent has read a cancel, and lets": "A-cancel outputs = []",
    "The engine's update or request": "A-update outputs = []",
    "Nobody waits for the request": "A-withdraw outputs = []",
    "The engine has stopped, and": "A-answer-cancelled outputs = []",
    "The engine is started with no": "A-idle-cancel outputs = ['start_engine']",
    "A prompt is started while": "A-abandoned-prompt outputs = ['start_engine']",
    "The agent refuses a prompt that": "A-idle-cancel outputs = ['refuse']",
    "The agent has no work": "A-prompt outputs = ['refuse']",
    "The agent sends an update of an": "A-stale-update outputs = ['send']",
    "An update is sent twice": "A-update outputs = ['send', 'send']",
    "The agent withdraws a request": "A-cancel outputs = ['stop_engine', 'withdraw_request']",
    "The prompt is answered a second":
        "A-answer-end-turn outputs = ['send_answer end_turn', 'send_answer end_turn']",
    "The agent answers while": "A-cancel outputs = ['stop_engine', 'send_answer cancelled']",
    "The snapshot does not say": "A-stopped assign = {}",
    "The agent answers with a tool": "A-cause-refusal outputs = []",
    "The agent answers `cancelled` with": "A-cause-done dest = 'map_cancelled'",
    "The answer does not name the limit": "A-cause-max-total-turns dest = 'map_max_tokens'",
    "The engine finished, but": "A-cause-done dest = 'map_error'",
    "The engine did not finish": "A-cause-error dest = 'map_end_turn'",
    "The answer does not say why": "A-cause-error dest = 'map_refusal'",
    "The snapshot does not name the limit": "A-cause-token-budget assign = { cause = 'done' }",
    "The snapshot does not name the engine's": "A-cause-error assign = { cause = 'done' }",
    "The agent responds to a close": "A-idle-cancel outputs = ['answer_close']",
    "The close is answered ahead": "A-close outputs = ['answer_close']",
    "No prompt is open": "A-closed outputs = []",
}  # fmt: skip

# One turn is quicker to search, and is enough for the rest.
NEEDS_TWO_TURNS = (
    "The submission is neither",
    "A turn begins before",
    "No turn runs and no answer",
    "The prompt is withdrawn",
    "The agent sends an update of an",
)

BODIES = [statement for each in INTENDED.procedures.values() for statement in each.body]
COMPLAINTS = {node for node in n.walk(*BODIES) if isinstance(node, n.Breaks)}


def complaint_that_begins(words):
    (found,) = (each for each in COMPLAINTS if each.how.startswith(words))
    return found


@pytest.mark.parametrize(("words", "fault"), PLANTED.items(), ids=list(PLANTED))
def test_a_planted_fault_draws_its_complaint(words, fault, tmp_path):
    changes = (each.split(" ", 1) for each in fault.split("; "))
    design = design_from(tmp_path, "\n".join(f"[replace.{id}]\n{keys}" for id, keys in changes))
    bounds = Bounds(turns=2 if words in NEEDS_TWO_TURNS else 1, slots=1)
    search, complaint = Check(design, bounds).search, complaint_that_begins(words)
    marks = [search.state_marks, *(move.marks for move in search.moves)]
    while not any(search.reaches(each[complaint]) for each in marks if complaint in each):
        assert not search.finished
        search.advance()


def test_the_rejected_designs_draw_all_the_other_complaints():
    drawn = {
        each for story in SHELF.counterexamples.values() for each in story.moments[-1].breaches
    }
    assert COMPLAINTS - drawn - set(map(complaint_that_begins, PLANTED)) == set()
