"""What the explorer shows and says, in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from acp_turn_model.protocols import load_design
from acp_turn_model.v1.designs import SHELF
from acp_turn_model.v1.spec import INTENDED
from acp_turn_model.v1.stories import REJECTED_POINTS, STORIES
from support.explorer_page import (
    TRIGGERED,
    WORKING,
    counterexample,
    follow,
    lit,
    path_of,
    play_to_the_end,
    press,
    take,
)

EXERCISE = Path(__file__).parents[2] / "docs/course/exercises/2.toml"


def test_a_step_shows_its_rule_the_states_the_frames_and_the_sequence(visit):
    page = visit()
    assert lit(page) == ["ready", "idle"]
    take(page, *WORKING.split(","), "open_tool", "wall_expires")

    assert lit(page) == ["cancel_sent", "working"]
    rule = next(rule for rule in INTENDED.client.rules if rule.id == "C-trigger")
    expect(page.locator(".rule .id")).to_have_text(rule.id)
    expect(page.locator(".rule .reason")).to_have_text(rule.reason.replace("`", ""))
    expect(page.locator(".edge.lit")).to_have_attribute("data-edge", "prompting cancel_sent")
    expect(page.locator(".queue li")).to_have_text(["cancel"])
    expect(page.locator(".to_client li")).to_have_text(["tool open"])
    expect(page.locator("[data-variable=tools]")).to_be_empty()

    take(page, "client_reads", "write:failed")
    expect(page.locator("[data-variable=tools]")).to_have_text("A tool call is still open.")
    expect(page.locator(".arrow")).to_contain_text(["the prompt", "a tool update", "failed"])


def test_the_agents_timer_stands_on_the_agents_side(visit):
    page = visit(f"#path={WORKING},user_cancels,write:written,agent_reads,agent_grace_expires")
    expect(page.locator(".sequence .lit.agent .entered")).to_have_text("abandoned")


def test_every_story_plays_to_the_outcome_that_python_gives(visit):
    page = visit()
    for story in STORIES:
        page.select_option("#story", story.name)
        play_to_the_end(page)
        assert path_of(page) == ",".join(story.path)
        verdict = story.moments()[-1].after["client.verdict"]
        expect(page.locator("[data-variable=verdict]")).to_have_attribute("data-value", verdict)
        expect(page.locator(".point")).to_contain_text(story.point.replace("`", ""))
        expect(page.locator("#verdict")).to_contain_text("No property is broken")


def test_choosing_a_rejected_design_plays_it_up_to_the_breach(visit):
    page = visit()
    page.clock.install()
    page.select_option("#design", "coupled-supervisor")
    page.clock.run_for(60_000)
    assert lit(page) == ["draining", "idle", "grace", "idle"]
    expect(page.locator("#verdict")).to_contain_text("Step 5 breaks grace-kept")
    expect(page.locator(".comparison")).to_contain_text("The designs part at step 5")
    expect(page.locator(".rule .tag.fault")).to_have_text(["changed"])
    expect(page.locator("#play")).to_contain_text("Play")


def test_a_step_that_the_intended_design_cannot_take_is_named(visit):
    page = visit(counterexample("stale-timer"))
    expect(page.locator(".run.intended .rules")).to_contain_text("cannot happen in this design")


def test_the_budget_runs_down_and_cannot_pass_an_armed_timer(visit):
    page = visit(f"#path={TRIGGERED}")
    budget = page.locator(".budget")
    take(page, "wait", "wait")
    expect(budget).to_contain_text("3 s left")
    take(page, "wait", "wait", "wait")
    expect(budget).to_contain_text("grace (0 s to go)")
    expect(page.locator("[data-step=wait]")).to_have_count(0)
    assert lit(page)[0] == "cancel_sent"
    take(page, "grace_expires", "drain_expires")
    expect(budget).to_contain_text("0 s left")
    expect(page.locator(".overrun")).to_have_count(0)


@pytest.mark.parametrize(
    ("design", "path", "faults"),
    [
        ("long-grace", "grace_expires", ["60.25 s armed", "55 s over"]),
        ("restarted-grace", "wait,wait,user_cancels" + ",wait" * 4, ["9.5 s armed", "1 s over"]),
        ("await-cancel", "wait," * 7, ["✕ No timer bounds the wait", "2 s over"]),
    ],
)
def test_the_budget_shows_an_overrun_or_a_missing_timer(visit, design, path, faults):
    page = visit(f"#design={design}&path={TRIGGERED},{path}")
    expect(page.locator(".run.changed .budget .fault:not(.tag)")).to_have_text(faults)
    expect(page.locator(".run.intended .budget .fault:not(.tag)")).to_have_count(0)


def test_the_full_cause_table_is_offered_folded(visit):
    page = visit()
    take(page, *WORKING.split(","))
    expect(page.locator('[data-step="engine_stops:token_budget"]')).to_be_hidden()
    page.click("summary:has-text('The engine stops')")
    take(page, "engine_stops:token_budget", "flush", "client_reads", "tasks_end", "map", "map")
    expect(page.locator("[data-variable=stop_condition]")).to_contain_text("out of output tokens")


def test_the_diagrams_have_exactly_the_edges_of_the_tables(visit):
    for design in INTENDED, load_design("sticky-cancel"), load_design("generic-first"):
        run = visit(f"#design={design.name}").locator(".run").first
        for table in design.client, design.agent:
            drawn = run.locator(f".machine.{table.name} .edge")
            moves = {(s, r.dest) for r in table.rules for s in r.source if r.dest not in (None, s)}
            assert sorted(drawn.evaluate_all("(all) => all.map((e) => e.dataset.edge)")) == sorted(
                map(" ".join, moves)
            )
    expect(run.locator(".edge.changed")).to_have_attribute(
        "data-edge", "map_trigger map_stop_reason"
    )


def test_a_design_file_is_checked_and_its_text_stays_text(visit, design_file):
    markup = (
        "</script><script>throw 1</script><!-- <img src=x onerror=alert(1)> {{ 7 * 7 }} &lt; $&"
    )
    design = f"""
        summary = '{markup}'
        [replace.C-trigger]
        outputs = ["disarm wall idle", "arm grace"]
        reason = '{markup}'
    """
    page = visit(file=design_file(design, name="<i>&#+ é")[1])
    press(page, *["ArrowRight"] * 3)
    page.reload()
    expect(page.locator("#verdict")).to_contain_text("Step 3 breaks one-cancel")
    expect(page.locator(".summary").first).to_have_text(f"<i>&#+ é.toml {markup}")
    expect(page.locator(".reason").first).to_contain_text(markup)
    expect(page.locator("img")).to_have_count(0)


def test_a_file_stands_beside_the_rejected_design_of_its_name(visit, design_file):
    page = visit(file=design_file("durations.grace = 9", name="long-grace")[1])
    expect(page.locator("#verdict")).to_contain_text("The checker finds that this design breaks")
    expect(page.locator(".budget").first).to_contain_text("grace 9 s")
    page.select_option("#design", "long-grace")
    expect(page.locator(".budget").first).to_contain_text("grace 60 s")


def test_a_missing_rule_is_shown(visit, design_file):
    page = visit(file=design_file('remove = ["C-prompt-started"]')[1])
    expect(page.locator(".rules").first).to_have_text("C-prompt-started is removed.")
    expect(page.locator(".state.changed text")).to_have_text(["prompting"])
    press(page, "ArrowRight", "ArrowRight")
    expect(page.locator(".rules").first).to_contain_text("no rule for prompt_started in prompting")
    expect(page.locator("#verdict")).to_contain_text("Step 2 breaks complete")


def test_the_page_opens_on_the_timeout_and_says_what_to_do(visit):
    page = visit()
    expect(page.locator("#caption")).to_contain_text("Press Next")
    expect(page.locator("#story")).to_have_value("timed-out")
    play_to_the_end(page)
    expect(page.locator(".outcome p")).to_contain_text(["The turn timed out.", "usage is kept"])


def test_each_counterexample_breaks_its_design_alone_and_says_why_that_matters(visit):
    page = visit()
    for design in SHELF.rejected():
        follow(page, counterexample(design.name))
        expect(page.locator(".summary b").first).to_have_text(design.name)
        assert f"breaks {design.breaks}." in page.inner_text("#verdict")
        assert REJECTED_POINTS[design.name] in page.inner_text("#verdict")
        assert "The designs part at step" in page.inner_text(".comparison")
        assert page.locator(".run.intended .breach").count() == 0


def test_where_two_outcomes_differ_each_is_stated_as_it_is(visit):
    page = visit("#design=coupled-supervisor&story=failed-cancel")
    play_to_the_end(page)
    usage = page.locator("mark[data-variable=usage]")
    expect(usage).to_have_text(["No token usage.", "Token usage is kept, from the answer."])
    expect(page.locator("mark[data-variable=verdict]")).to_have_count(0)
    expect(page.locator(".point")).to_contain_text("In the intended design: ")
    assert "≠" not in page.inner_text("body")


def test_a_changed_rule_shows_its_change_and_not_the_old_reason(visit, design_file):
    page = visit(f"#path={TRIGGERED}", file=design_file(EXERCISE.read_text())[1])
    expect(page.locator(".changed .change")).to_have_text("Here it leaves out arm grace.")
    expect(page.locator(".changed .reason")).to_have_count(0)
    expect(page.locator(".intended .reason")).to_contain_text("An agent that is told to stop")


def test_a_changed_duration_is_listed_and_marked(visit):
    page = visit("#design=long-grace")
    expect(page.locator(".changed .rules")).to_have_text("grace is 60 s, not 4.75 s.")
    expect(page.locator(".budget .tag")).to_have_text(["changed"])
    page.click("text=1 change")
    expect(page.locator("#changes li:visible")).to_have_text(["grace is 60 s, not 4.75 s."])


def test_a_design_may_add_and_remove_states(visit, design_file):
    design = """
        version = 2
        remove = ["agent.map_refusal"]
        states.client.unheard = { like = "grace" }
        replace.C-cancel-failed.dest = "unheard"
        replace.A-cause-refusal.dest = "map_end_turn"
    """
    address = f"#v=2&path={WORKING},wall_expires,write:failed,engine_stops:refusal"
    page = visit(address, file=design_file(design)[1])
    assert lit(page) == ["unheard", "map_end_turn", "grace", "map_refusal"]
    expect(page.locator("#changes li b")).to_have_text(
        [
            "C-cancel-failed",
            "A-cause-refusal",
            "A-answer-refusal",
            "The client's state unheard",
            "The agent's state map_refusal",
            "These rules",
        ]
    )


def test_a_restarted_grace_can_expire_once_its_time_is_up(visit):
    page = visit(f"#design=restarted-grace&path={TRIGGERED},user_cancels" + ",wait" * 5)
    expect(page.locator(".budget").first).to_contain_text("grace (0 s to go)")
    page.click("nav >> text=The grace runs out")
    assert lit(page)[0] == "draining"
