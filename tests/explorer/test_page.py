"""The explorer as a learner uses it, in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from acp_turn_model.v1.designs import load_design, rejected_designs
from acp_turn_model.v1.spec import INTENDED
from acp_turn_model.v1.stories import STORIES
from acp_turn_tools.explorer.data import COUNTEREXAMPLES

STORED = json.loads(COUNTEREXAMPLES.read_bytes())
TRIGGERED = "submit:wall,start_prompt,wall_expires"
WORKING = "submit:wall,start_prompt,end_prompt:written,agent_reads"


def counterexample(name):
    return f"#v=2&design={name}&story={STORED[name]['name']}&path={','.join(STORED[name]['path'])}"


def follow(page, address):
    page.evaluate("(address) => { location.hash = address }", address)


def lit(page):
    return page.locator(".state.lit text").all_text_contents()


def take(page, *steps):
    for step in steps:
        page.locator(f'[data-step="{step}"]').press("Enter")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def path_of(page):
    return page.evaluate("location.hash").partition("path=")[2]


def test_a_step_shows_its_rule_the_states_the_frames_and_the_sequence(visit):
    page = visit()
    assert lit(page) == ["ready", "idle"]
    take(page, *WORKING.split(","), "open_tool", "wall_expires")

    assert lit(page) == ["cancel_sent", "working"]
    rule = next(rule for rule in INTENDED.client.rules if rule.id == "C-trigger")
    expect(page.locator(".rule .id")).to_have_text(rule.id)
    expect(page.locator(".rule .reason")).to_have_text(rule.reason)
    expect(page.locator(".edge.lit")).to_have_attribute("data-edge", "prompting cancel_sent")
    expect(page.locator(".queue li")).to_have_text(["cancel"])
    expect(page.locator(".to_client li")).to_have_text(["tool open"])
    expect(page.locator("[data-variable=tools]")).to_have_text("none")

    take(page, "client_reads", "write:failed")
    expect(page.locator("[data-variable=tools]")).to_have_text("open")
    expect(page.locator(".arrow")).to_contain_text(["the prompt", "a tool update", "failed"])


def test_every_story_plays_to_the_outcome_that_python_gives(visit):
    page = visit()
    for story in STORIES:
        page.select_option("#story", story.name)
        page.evaluate("(steps) => steps.forEach(() => byId('next').click())", story.path)
        assert path_of(page) == ",".join(story.path)
        verdict = story.moments()[-1].after["client.verdict"]
        expect(page.locator("[data-variable=verdict]")).to_have_text(verdict)
        expect(page.locator("#verdict")).to_contain_text("No property is broken")


def test_undo_back_and_a_link_all_lead_to_the_same_moment(visit):
    page = visit("#design=intended")
    for step in TRIGGERED.split(","):
        page.click(f'[data-step="{step}"]')
    link, shown = page.evaluate("location.hash"), page.inner_html("#runs")

    take(page, "end_prompt:written")
    page.click("#undo")
    assert page.inner_html("#runs") == shown
    page.click("#next")
    assert path_of(page) == f"{TRIGGERED},end_prompt:written"
    page.go_back()
    expect(page.locator("#caption")).to_contain_text("The wall deadline passes.")
    assert page.inner_html("#runs") == shown
    assert visit(link).inner_html("#runs") == shown


def test_the_keyboard_alone_is_enough(visit):
    page = visit("#design=intended")
    press(page, "ArrowDown", "ArrowDown", "Enter", "Enter", "Enter")
    assert path_of(page) == "submit:no,start_prompt,end_prompt:written"
    press(page, "ArrowLeft")
    assert path_of(page) == "submit:no,start_prompt"
    press(page, "Home")
    assert lit(page) == ["ready", "idle"]

    page = visit()
    press(page, "Tab", "ArrowDown", "v")
    expect(page.locator(".summary b")).to_have_text([rejected_designs()[0].name, "intended"])
    expect(page.locator(".sequence").last).to_be_visible()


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


@pytest.mark.parametrize("size", [(1280, 720), (1920, 1080)])
def test_each_counterexample_breaks_its_design_alone_and_fits_a_projector(visit, size):
    page = visit()
    page.set_viewport_size({"width": size[0], "height": size[1]})
    scrolling = """[...document.querySelectorAll("html, .summary, .rules, .wires, #verdict")]
        .filter((e) => e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > e.clientWidth + 1)
        .map((e) => e.className || e.id || e.tagName)"""
    for design in rejected_designs():
        follow(page, counterexample(design.name))
        expect(page.locator(".summary b").first).to_have_text(design.name)
        assert f"breaks {design.breaks}." in page.inner_text("#verdict")
        assert "The designs part at step" in page.inner_text(".comparison")
        assert page.locator(".run.intended .breach").count() == 0
        assert page.evaluate(scrolling) == [], design.name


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
    expect(page.locator(".run.changed .budget .fault")).to_have_text(faults)
    expect(page.locator(".run.intended .budget .fault")).to_have_count(0)


def test_the_full_cause_table_is_offered_folded(visit):
    page = visit()
    take(page, *WORKING.split(","))
    expect(page.locator('[data-step="engine_stops:token_budget"]')).to_be_hidden()
    page.click("summary:has-text('The engine stops')")
    take(page, "engine_stops:token_budget", "flush", "client_reads", "tasks_end", "map", "map")
    expect(page.locator("[data-variable=stop_condition]")).to_have_text("max_output_tokens")


def test_a_bad_link_says_what_is_wrong_and_shows_what_it_can(visit):
    page = visit()
    for address, message, state in [
        ("#design=constructor", "no design “constructor”", "ready"),
        ("#story=<b>x", "no story “<b>x”", "ready"),
        ("#slots=__proto__", "no slots “__proto__”", "ready"),
        ("#%E0%A4%A", "is not a part of a link", "ready"),
        (
            "#path=submit:wall,toString",
            "item 2 of its path, “toString”, is not a step",
            "prompting",
        ),
        ("#path=submit:wall,map,nothing", "“map”, is not possible there", "prompting"),
        ("#path=wait", "“wait”, is not possible there", "ready"),
        ("#path=" + "submit:wall," * 5000, "at most 1000 items", "prompting"),
    ]:
        follow(page, address)
        expect(page.locator("#problem")).to_contain_text(message)
        assert lit(page)[0] == state
    page.click("#restart")
    expect(page.locator("#problem")).to_be_empty()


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
    expect(page.locator(".reason").first).to_have_text(markup)
    expect(page.locator("img")).to_have_count(0)


def test_a_mended_file_stands_beside_the_rejected_design_of_its_name(visit, design_file):
    page = visit(file=design_file("durations.cleanup = 2", name="long-grace")[1])
    expect(page.locator("#verdict")).to_contain_text("every property holds")
    expect(page.locator(".budget").first).to_contain_text("grace 1.75 s")
    page.select_option("#design", "long-grace")
    expect(page.locator(".budget").first).to_contain_text("grace 60 s")


def test_a_missing_rule_is_shown(visit, design_file):
    page = visit(file=design_file('remove = ["C-prompt-started"]')[1])
    press(page, "ArrowRight", "ArrowRight")
    expect(page.locator(".rules").first).to_contain_text("no rule for prompt_started in prompting")
    expect(page.locator("#verdict")).to_contain_text("Step 2 breaks complete")
