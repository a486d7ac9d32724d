"""A story's picture shows its race and its fault, and the story has nothing beside the point."""

import json
import re

import pytest
from itf_py import trace_from_json

from acp_turn_model.checker import Check, Counterexample
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.expressions import parse
from acp_turn_model.language.interpreter import play
from acp_turn_model.language.spec import DEFAULT_BOUNDS, Bounds
from acp_turn_model.protocols import load_design
from acp_turn_model.v1.designs import SHELF
from acp_turn_model.v1.spec import INTENDED
from acp_turn_tools.diagrams.saving import save_story
from acp_turn_tools.diagrams.sequence import CHANNEL, to_dot, to_mermaid
from acp_turn_tools.diagrams.state_diagrams import DIAGRAMS
from acp_turn_tools.diagrams.story_diagram import counterexample_sequence
from acp_turn_tools.diagrams.storytelling import tell
from acp_turn_tools.terminal import BadInput

PROMPT = "submit:wall start_prompt end_prompt:written agent_reads"
CROSSING = f"{PROMPT} engine_stops:done flush user_cancels write:written agent_reads client_reads"
ENDLESS_WALL = 'version = 2\n[replace.C-update]\noutputs = ["...", "arm wall"]'
KEEP_ALIVE = """
version = 2
wire.drops = "both"
timers.alive.at = "client"
states.client.stalled.like = "prompting"
frames.ping.from = "client"
replace.C-prompt-written.outputs = ["...", "arm alive"]
[add.C-ping]
source = "prompting"
event = "alive_expired"
dest = "stalled"
outputs = "send ping"
"""


@pytest.fixture
def design(tmp_path):
    def load(text):
        (file := tmp_path / "idea.toml").write_text(text)
        return load_design(file)

    return load


@pytest.fixture(scope="module")
def check():
    """Routes from the start share their first steps, so one search serves them all."""
    return Check(INTENDED)


def story(path, design=INTENDED):
    moments = play(model_of(design), path.split())
    return Counterexample(design, DEFAULT_BOUNDS, "", moments, "It gets here.")


def arrows(story):
    """Each as its noun, the steps at its ends, and what becomes of it."""
    flights = counterexample_sequence(story).flights
    return [(f.text.split()[:2][-1], f.start + 1, f.end + 1, f.remark or f.fate) for f in flights]


def words(sequence):
    lines = [*sequence.legend, *(line for note in sequence.steps for line in note.details)]
    return "\n".join(line.text for line in lines)


def test_a_cancel_and_an_answer_cross_on_the_page():
    assert arrows(story(CROSSING))[1:] == [("answer", 6, 10, "read"), ("cancel", 7, 9, "read")]
    dot = to_dot(counterexample_sequence(story(CROSSING)))
    at = {n: (int(x), -int(y)) for n, x, y in re.findall(r'\t(n\d+) .*pos="(\S+),(\S+)"', dot)}
    _, answer, cancel = [(at[a], at[b]) for a, b in re.findall(r"(n\d+) -> (n\d+) .*=normal", dot)]
    assert [x for x, _ in (*answer, *cancel)] == [CHANNEL, 0, 0, CHANNEL]
    assert answer[0][1] < cancel[0][1] < cancel[1][1] < answer[1][1]


def test_in_mermaid_an_arrow_stands_where_it_is_read_and_names_the_step_that_sent_it():
    lines = to_mermaid(counterexample_sequence(story(CROSSING))).splitlines()
    place = lines.index("  a0->>a1: the cancel<br/>(from step 7)")
    assert lines[place + 1].startswith("  Note over a1: 9. The agent reads the cancel.")


@pytest.mark.parametrize(
    ("path", "fate"),
    [
        ("", "still queued"),
        ("start_prompt", "still being written"),
        ("start_prompt end_prompt:written", "still in flight"),
        ("start_prompt end_prompt:failed", "its write fails"),
        ("start_prompt end_prompt:written output_ends", "lost"),
        ("user_cancels", "never sent"),
    ],
)
def test_a_frame_that_is_not_read_is_drawn_with_what_became_of_it(path, fate):
    assert arrows(story(f"submit:no {path}")) == [("prompt", 1, 1 + len(path.split()), fate)]


def test_of_two_like_frames_the_first_is_read_first():
    path = f"{PROMPT} update:content update:content client_reads"
    assert arrows(story(path))[1:] == [
        ("message", 5, 7, "read"),
        ("message", 6, 7, "still in flight"),
    ]


@pytest.mark.parametrize("name", [each.name for each in SHELF.rejected()])
def test_a_rejected_design_is_numbered_as_it_is_told_and_shows_its_fault(name):
    found = SHELF.counterexamples[name]
    sequence = counterexample_sequence(found)
    told = [line.strip() for line in tell(found.design, found.moments) if line[3] == "."]
    assert [note.text for note in sequence.steps[:-1]] == told
    assert sequence.flights
    assert any(note.changed for note in sequence.steps)
    assert sequence.steps[-1].text.startswith(f"{found.design.breaks} is broken.")


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("long-grace", "arm grace: 60 s, not 4.75 s"),
        ("hard-cancel", "leaves out queue_cancel"),
        ("coupled-supervisor", "goes to draining, not to grace"),
        ("unfenced-session", "C-fence is removed"),
        ("cancel-as-success", "M-wall does not apply if answer is cancelled"),
        ("sticky-cancel", "sets flag = set"),
    ],
)
def test_a_picture_says_what_is_changed(name, fault):
    assert fault in words(counterexample_sequence(SHELF.counterexamples[name]))


def test_a_deadline_that_is_put_off_for_ever_is_drawn_as_a_loop_with_its_cause(design, tmp_path):
    found = Check(design(ENDLESS_WALL), Bounds(turns=1, slots=1)).first_story("turn-ends")
    sequence = counterexample_sequence(found)
    assert "changed: adds arm wall" in words(sequence)
    inside = to_mermaid(sequence).partition("loop repeats for ever")[2]
    numbers = [int(each) for each in re.findall(r"a\d: (\d+)\. ", inside)]
    assert numbers == list(range(found.loop_from + 1, len(found.moments) + 1))
    assert "repeats for ever" in to_dot(sequence)
    assert "C-update adds arm wall" in DIAGRAMS["overview"](found.design).draw().dot

    save_story(found, file := tmp_path / "loop.itf.json")
    trace = trace_from_json(json.loads(file.read_text()))
    first, last = (trace.states[n].values | {"mbt::actionTaken": ""} for n in (trace.loop, -1))
    assert first == last
    assert trace.loop == found.loop_from


def test_a_story_that_was_asked_for_is_not_called_broken():
    sequence = counterexample_sequence(story(PROMPT))
    assert (sequence.steps[-1].text, sequence.steps[-1].marked) == ("It gets here.", False)
    assert "broken" not in to_dot(sequence) + to_mermaid(sequence)


def test_a_proposals_own_frames_states_and_faults_are_drawn(design):
    idea = design(KEEP_ALIVE)
    path = "submit:no start_prompt end_prompt:written alive_expires drop_to_agent write:written"
    assert arrows(story(path, idea)) == [
        ("prompt", 1, 5, "lost"),
        ("`ping`", 4, 6, "still in flight"),
    ]
    assert DIAGRAMS["overview"](idea).nodes["stalled"].heading == "stalled (new)"
    assert "new frames: ping" in [line.text for line in DIAGRAMS["overview"](idea).legend]
    # The rules that `stalled` takes over from `prompting` are not marked.
    assert set(re.findall(r"(\S+) \((?:added|changed)\)", DIAGRAMS["client"](idea).draw().dot)) == {
        "C-ping",
        "C-prompt-written",
    }
    notes = counterexample_sequence(story(path, idea)).steps
    assert [number for number, note in enumerate(notes, 1) if note.changed] == [3, 4, 5]


def test_another_library_reads_a_saved_trace(tmp_path):
    save_story(found := story(CROSSING), file := tmp_path / "race.itf.json")
    trace = trace_from_json(json.loads(file.read_text()))
    states = [state.values for state in trace.states]
    assert [each["mbt::actionTaken"] for each in states] == ["init", *found.path]
    assert all(list(each) == trace.vars for each in states)
    assert (states[8]["client"].state, states[8]["turn"], trace.loop) == ("grace", 1, None)
    assert states[8]["running"] == found.moments[7].after["running"] >= {"grace"}
    assert [(frame.kind, frame.answer) for frame in states[8]["to_client"]] == [
        ("answer", "end_turn")
    ]


def test_plain_json_is_the_saved_counterexample_and_other_names_are_refused(tmp_path):
    save_story(story(PROMPT), file := tmp_path / "run.json")
    assert [each["step"] for each in json.loads(file.read_text())["steps"]] == PROMPT.split()
    with pytest.raises(BadInput, match=r"\.itf\.json"):
        save_story(story(PROMPT), tmp_path / "run.png")


@pytest.mark.parametrize(
    ("goal", "plain", "odd"),
    [
        ("engine == 'running'", "submit:no", "submit:wall"),
        ("client.trigger == 'wall'", "submit:wall", "submit:no"),
        ("client.state == 'grace'", "write:written", "write:failed"),
        ("engine == 'stopped'", "engine_stops:done", "engine_stops:error"),
        ("len(to_client) > 0", "update:content", "stranger_answers:end_turn:none"),
    ],
)
def test_of_the_shortest_stories_a_plain_one_is_told(goal, plain, odd, check):
    path = [moment.step.name for moment in check.routes.to(check.search.where(parse(goal)))]
    assert plain in path
    assert odd not in path


def test_a_detour_is_avoided_even_if_it_comes_first_in_the_order_of_steps(check):
    """A failed write and a closed link both end the wait for the answer, in the third step."""
    goal = "client.state == 'draining' and client.trigger == 'none'"
    goal += " and (writing_prompt > 0 or connected)"
    route = check.routes.to(check.search.where(parse(goal)))
    assert [moment.step.name for moment in route] == ["submit:no", "start_prompt", "output_ends"]
