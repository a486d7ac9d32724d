"""Stories of v2 are replayed on the reference, as far as our two peers can play them."""

import pytest

from acp_turn_model import protocols
from acp_turn_model.checker import Counterexample
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.interpreter import play
from acp_turn_model.language.spec import DEFAULT_BOUNDS
from acp_turn_tools.lockstep.counterexample import compare

INTENDED = protocols.intended(2)
SENT = "submit:no start_prompt end_prompt:written agent_reads"
AGREES = "At the {}, no difference from the reference shows in this story."


def replay(path, design=INTENDED):
    moments = play(model_of(design), path.split())
    return compare(Counterexample(design, DEFAULT_BOUNDS, "", moments, ""))


@pytest.mark.parametrize("story", protocols.stories(2), ids=lambda story: story.name)
def test_the_reference_client_keeps_to_each_story(story):
    told = Counterexample(INTENDED, DEFAULT_BOUNDS, "", story.moments(INTENDED), "")
    client, agent = compare(told)
    assert client == AGREES.format("client")
    assert agent == AGREES.format("agent") or "takes another make of agent" in agent


@pytest.mark.parametrize("path", ["stranger_prompts stranger_cancels_request", "resume_session"])
def test_the_reference_agent_takes_what_other_clients_send_as_the_story_does(path):
    assert replay(f"{SENT} insert:now client_reads_news {path}")[1] == AGREES.format("agent")


def test_a_step_that_only_other_agents_take_is_named():
    assert replay(f"{SENT} work_unasked")[1] == (
        "The agent's side cannot be replayed: step 5 (\"The agent starts work, with no prompt "
        'inserted.") takes another make of agent. Ours starts work only as it inserts a prompt.'
    )


def test_the_reference_waits_where_a_design_takes_the_first_idle():
    design = protocols.shelf(2).load("first-idle")
    lines = replay(f"{SENT} repeat_idle client_reads_news", design)
    assert lines[0] == "The reference client behaves differently:"
    assert '  phase: "done" in this design, "prompting" in the reference' in lines


def test_the_reference_agent_drops_a_held_prompt_that_a_design_keeps(tmp_path):
    file = tmp_path / "idea.toml"
    file.write_text('version = 2\nprotocol = 2\nreplace.A-cancel.outputs = ["stop_engine"]')
    path = f"{SENT} insert:now stranger_prompts user_cancels write:written agent_reads"
    lines = replay(path, protocols.shelf(2).load(file))
    assert "The reference agent behaves differently:" in lines
    assert "-32800" in lines[-1]
