"""The model of ACP v2: the intended design, its stories, the rejected designs and the gaps."""

import pytest

from acp_turn_model import protocols
from acp_turn_model.checker import Check, check
from acp_turn_model.language import nodes as n
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.interpreter import take
from acp_turn_model.language.typecheck import typecheck
from acp_turn_model.v1.stories import CANCEL, PROMPT
from acp_turn_model.v2.spec import INTENDED
from acp_turn_model.v2.stories import READ, RESPONSE, STARTED, STORIES
from support.designs import SMALLEST, design_from

PATHS = {story.name: story.path for story in STORIES}
GAPS = ["background-spend", "merged-work", "next-stretch", "no-state"]


def test_the_intended_design_keeps_every_property():
    report = check(INTENDED)
    assert report.holds
    assert (report.states, len(report.results)) == (209_712_940, 37)


def test_the_stories_end_as_they_say():
    ends = {story.name: story.moments(INTENDED)[-1].after for story in STORIES}
    assert {name: (end["client.verdict"], end["client.usage"]) for name, end in ends.items()} == {
        "timed-out": ("timed_out", "response"),
        "completed": ("completed", "response"),
        "idle-first": ("completed", "response"),
        "repeated-idle": ("completed", "response"),
        "kept-back": ("completed", "response"),
        "lost-sight": ("unknown", "unavailable"),
        "cancel-held": ("cancelled", "unavailable"),
        "cancel-idle-error": ("cancelled", "response"),
        "cancel-error-idle": ("cancelled", "response"),
        "cancel-inserted": ("cancelled", "response"),
        "cancel-too-late": ("cancelled", "response"),
        "cancel-no-state": ("cancelled", "unavailable"),
    }
    assert [name for name, end in ends.items() if end["answer_owed"]] == ["cancel-no-state"]


def test_taking_the_first_idle_ends_a_turn_that_the_agent_has_not_even_read():
    story = Check(protocols.load_design("first-idle"), SMALLEST).first_story()
    assert (story.property, story.path[-2:]) == ("own-ending", ["repeat_idle", READ])
    assert "agent_reads" not in story.path


@pytest.mark.parametrize("gap", GAPS)
def test_a_small_change_closes_each_gap(gap):
    """`check_proposals.py` shows the same within the default bounds."""
    assert check(protocols.load_design(f"{gap}-mended"), SMALLEST._replace(slots=2)).holds


@pytest.mark.parametrize("protocol", protocols.PROTOCOLS)
def test_every_design_that_ships_is_well_typed_and_knows_its_version(protocol):
    for name in protocols.shelf(protocol).shipped:
        design = protocols.load_design(name)
        typecheck(model_of(design))
        assert design.protocol == protocol


# The start of a complaint, a run, and the change to a rule that draws that complaint in it.
PLANTED = {
    "Nothing more is owed": ("completed", "C-ending outputs = []"),
    "The idle's stop reason": ("completed", "C-idle outputs = ['raise_ending doubted']"),
    "An idle is believed": ("lost-sight", "C-doubted-idle outputs = ['raise_ending as_sent']"),
    "An idle is taken before": ("idle-first", "C-early-ending outputs = ['raise_answer ending']"),
    "The client takes for its answer": ("repeated-idle", "C-ack outputs = ['raise_answer noted']"),
    "The prompt is sent into work": ("kept-back", "C-keep-back outputs = ['queue_prompt']"),
    "The session is idle, and": ("kept-back", "C-other-ending outputs = []"),
    "The agent turns to a prompt": ("completed", "A-prompt outputs = ['start_engine']"),
    "The client is not told": ("completed", "A-prompt outputs = ['insert', 'start_engine']"),
    "The state that the agent": ("completed", "A-prompt outputs = ['...', 'report idle']"),
    "A prompt that was cancelled": ("cancel-held", "A-idle-cancel outputs = []"),
    "A prompt is given up": ("completed", "A-hold outputs = ['hold', 'drop_held all']"),
    "A prompt is neither held": ("completed", "A-hold outputs = ['hold', 'hold']"),
    "The session is resumed": ("close_session finish_close resume_session", "A-resume assign = {}"),
}


def complaints(spec):
    bodies = [statement for each in spec.procedures.values() for statement in each.body]
    return {node.how for node in n.walk(*bodies) if isinstance(node, n.Breaks)}


def first_breaches(design, path):
    model = model_of(design)
    state = model.initial
    for name in path:
        moment = take(model, model.steps[name], state)
        if moment.breaches:
            return [breach.how for breach in moment.breaches]
        state = moment.after
    return []


@pytest.mark.parametrize("words", PLANTED)
def test_a_planted_fault_draws_its_complaint(words, tmp_path):
    run, fault = PLANTED[words]
    design = design_from(tmp_path, "protocol = 2\n[replace.{}]\n{}".format(*fault.split(" ", 1)))
    found = first_breaches(design, PATHS.get(run, run.split()))
    assert [how for how in found if how.startswith(words)]


def test_a_fault_is_planted_for_every_complaint_that_v2_adds():
    added = complaints(INTENDED) - complaints(protocols.intended(1))
    assert [how for how in added if not how.startswith(tuple(PLANTED))] == []


def test_a_cancel_withdraws_the_agents_open_permission_request():
    path = f"{STARTED} ask user_cancels {CANCEL} engine_stops:done"
    story = STORIES[0]._replace(path=path.split())
    sent = [frame.kind for frame in story.moments(INTENDED)[-1].after["to_client"]]
    assert sent == ["permission_request", "withdrawal"]


def test_a_link_that_breaks_holds_up_responses_too(tmp_path):
    wire = "version = 2\nprotocol = 2\n[wire]\nbreaks = 'to_client'\nreplays = true"
    model = model_of(design_from(tmp_path, wire))
    state = model.initial
    for name in f"{PROMPT} insert:now link_goes_down".split():
        state = take(model, model.steps[name], state).after
    assert [take(model, model.steps[name], state) for name in (READ, RESPONSE)] == [None, None]
