"""Counterexamples are replayed on the reference, and the lockstep comparison has teeth."""

import random
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis.stateful import run_state_machine_as_test

from acp_turn import Deadlines
from acp_turn_model.checker import Check, Counterexample
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.interpreter import play, take
from acp_turn_model.language.spec import DEFAULT_BOUNDS
from acp_turn_model.protocols import load_design
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.timed.script import Submit, Wait
from acp_turn_model.v1.designs import SHELF
from acp_turn_model.v1.spec import INTENDED
from acp_turn_tools.lockstep.client_driver import ClientDriver
from acp_turn_tools.lockstep.counterexample import compare
from acp_turn_tools.lockstep.lockstep import Disagreement, Lockstep
from support.stateful import agent_machine

AGENTS_FAULTS = ("limits-as-end-turn", "abort-as-error", "sticky-cancel")
SENT = "submit:no start_prompt end_prompt:written"


def story(path, design=INTENDED):
    return Counterexample(design, DEFAULT_BOUNDS, "", play(model_of(design), path.split()), "")


@pytest.mark.parametrize("name", [design.name for design in SHELF.rejected()])
def test_the_reference_parts_from_a_rejected_design_on_the_side_at_fault(name):
    side = "agent" if name in AGENTS_FAULTS else "client"
    verdicts = [line for line in compare(SHELF.counterexamples[name]) if "differently" in line]
    assert verdicts == [f"The reference {side} behaves differently:"]


def test_the_coupled_supervisor_is_done_while_the_reference_is_still_in_its_grace():
    text = "\n".join(compare(SHELF.counterexamples["coupled-supervisor"]))
    assert 'writes mode="fail"' in text
    assert "C-cancel-failed" in text
    assert 'phase: "done" in this design, "grace" in the reference' in text


def random_run(seed):
    choose, model, path = random.Random(seed), model_of(INTENDED), []
    state = model.initial
    for _ in range(18):
        possible = [m for step in model.steps.values() if (m := take(model, step, state))]
        # Steps that move frames come up more often, or few runs would reach the agent.
        weights = [1 + 15 * moves_a_frame(moment.step) for moment in possible]
        for moment in choose.choices(possible, weights) if possible else ():
            path.append(moment.step.name)
            state = moment.after
    return " ".join(path)


def moves_a_frame(step):
    return step.arguments == ("written",) or bool(step.takes and not step.arguments)


def test_the_reference_keeps_to_any_run_of_the_intended_design():
    reports = [compare(story(random_run(seed))) for seed in range(12)]
    assert not [report for report in reports if "differently" in " ".join(report)]
    assert sum("cannot be replayed" in " ".join(report) for report in reports) <= 1


@pytest.mark.parametrize(
    "path",
    [
        "ask client_reads decide write:written agent_reads",
        "ask client_reads give_up_request client_reads decide_late",
        "open_tool client_reads report_progress close_tool",
        "user_cancels write:written agent_reads stranger_cancels agent_grace_expires "
        "stranger_prompts abandoned_engine_stops",
        "engine_stops:done flush client_reads tasks_end map map map "
        f"{SENT} agent_reads stale_update",
    ],
)
def test_steps_that_random_runs_seldom_reach_are_replayed(path):
    assert compare(story(f"{SENT} agent_reads {path}")) == [
        f"At the {side}, no difference from the reference shows in this story."
        for side in ("client", "agent")
    ]


def test_a_cancel_request_names_the_running_prompt_and_not_one_that_was_refused():
    path = f"{SENT} agent_reads stranger_prompts stranger_cancels_request"
    assert compare(story(path))[1].startswith("At the agent, no difference")


def test_a_step_that_no_clock_allows_is_named():
    """The checker lets idle expire while a permission answer is owed. The idle formula does not."""
    path = "submit:no start_prompt end_prompt:written agent_reads ask client_reads idle_expires"
    assert compare(story(path))[0].startswith(
        'The client\'s side cannot be replayed: step 7 ("The idle deadline passes.")'
    )


@pytest.mark.parametrize(
    ("change", "property", "message"),
    [
        ('remove = ["C-later-trigger"]', "complete", "the client has no rule for trigger"),
        (
            '[replace.C-cancel-failed]\ndest = "stay"\noutputs = ["queue_cancel"]',
            "one-cancel",
            "behaves differently",
        ),
        ('[replace.C-trigger]\noutputs = ["deliver"]', "one-cancel", "nothing for it to act on"),
    ],
)
def test_a_proposal_that_cannot_go_on_gets_a_message(tmp_path, change, property, message):
    (file := tmp_path / "idea.toml").write_text(f'summary = "An idea."\n{change}')
    assert message in "\n".join(compare(Check(load_design(file)).first_story(property)))


def test_a_second_reader_is_caught(anyio_backend):
    with ClientDriver(anyio_backend) as port:
        port.apply(Wait(0))
        reference = port.driver

        async def read_too():
            reference.loop.start_task(reference.incoming.receive)
            await reference.loop.advance(0)

        with pytest.raises(AssertionError, match="P-one-reader"):
            reference.loop.run(read_too)


def test_a_grace_that_is_one_millisecond_short_is_caught(monkeypatch, anyio_backend):
    monkeypatch.setattr(Deadlines, "grace", property(lambda d: d.cleanup - d.drain - 0.001))
    with ClientDriver(anyio_backend) as reference, pytest.raises(Disagreement, match="P-budget"):
        Lockstep(TimedClient(), reference).run([Submit(0, wall=100), Wait(9000)])


def test_a_failure_shrinks_to_a_short_story_that_names_the_rule():
    command = [sys.executable, Path(__file__).parents[1] / "find_bug.py", "hard-cancel"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert 2 <= output.count(" ms  ") <= 5  # Two is the least, and shrinking may stop short of it.
    assert "C-trigger" in output.rpartition(" ms  ")[2]


@pytest.mark.parametrize("name", AGENTS_FAULTS)
def test_random_scripts_tell_the_reference_from_a_faulty_agent(name):
    design = load_design(name)
    with pytest.raises(Disagreement):
        run_state_machine_as_test(
            lambda: agent_machine("trio", design),
            settings=settings(
                max_examples=2000, phases=[Phase.generate], report_multiple_bugs=False
            ),
        )


@pytest.mark.parametrize(
    ("change", "path"),
    [
        (  # The second cancel is only queued when the story ends.
            '[replace.C-later-trigger]\noutputs = ["queue_cancel"]',
            "submit:wall start_prompt wall_expires user_cancels",
        ),
        (  # The story ends before the wall deadline that this design has lost.
            '[replace.C-submit]\noutputs = ["queue_prompt", "arm idle"]',
            "submit:wall",
        ),
    ],
)
def test_a_fault_that_shows_only_after_the_story_is_played_out(tmp_path, change, path):
    (file := tmp_path / "idea.toml").write_text(f'summary = "An idea."\n{change}')
    assert compare(story(path, load_design(file)))[0] == "The reference client behaves differently:"


PING = 'frames.ping.from = "client"\n'


@pytest.mark.parametrize(
    ("change", "path", "message"),
    [
        (
            'wire.drops = "both"',
            f"{SENT} drop_to_agent",
            'Step 4 ("The link loses the prompt.") cannot be replayed: the design adds this step',
        ),
        (
            f'{PING}replace.C-submit.outputs = ["...", "send ping"]',
            "submit:no",
            "cannot be replayed: C-submit has the new output `send_ping`",
        ),
        (  # The story ends before the new output, and the script plays on to it.
            f'{PING}replace.C-answer.outputs = ["...", "send ping"]',
            SENT,
            "At the client, no difference shows until C-answer has the new output `send_ping`",
        ),
        (
            'frames.cancel.names_turn = true\nreplace.A-cancel.guard."event.turn" = "current"',
            f"{SENT} agent_reads user_cancels write:written agent_reads",
            "cannot be replayed: A-cancel reads the new field `event.turn`",
        ),
        (
            'states.client.sent.like = "prompting"\nreplace.C-prompt-started.dest = "sent"',
            SENT,
            'phase: "sent" in this design, "prompting" in the reference',
        ),
    ],
)
def test_a_replay_says_where_a_proposal_leaves_the_reference_behind(
    tmp_path, change, path, message
):
    (file := tmp_path / "idea.toml").write_text(f"version = 2\n{change}")
    assert message in "\n".join(compare(story(path, load_design(file))))
