"""What the page of ACP v2 shows and says beyond that of v1, in Chromium."""

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from acp_turn_model import protocols
from acp_turn_tools.cli.explore import command
from support.explorer_page import (
    STORED,
    WORKING,
    counterexample,
    follow,
    lit,
    path_of,
    play_to_the_end,
    take,
)

READ, RESPONSE = "client_reads_news", "client_reads_response"


@pytest.fixture
def page(visit, shipped_v2):
    return visit(file=shipped_v2)


def awaited(page):
    return page.locator("[data-variable=awaited]")


def test_every_story_ends_with_its_point_and_an_outcome_in_plain_words(page):
    for story in protocols.stories(2):
        page.select_option("#story", story.name)
        play_to_the_end(page)
        assert path_of(page) == ",".join(story.path)
        assert story.point.replace("`", "") in page.inner_text(".point")
        # A value that has no words is shown by name, as "verdict: unknown".
        told = page.locator("[data-variable]").evaluate_all(
            "(all) => all.map((e) => [e.dataset.variable, e.textContent])"
        )
        assert [words for name, words in told if words.startswith(f"{name}:")] == []


def test_a_prompt_is_held_and_then_its_response_has_a_wire_of_its_own(page):
    take(page, *WORKING.split(","))
    expect(page.locator(".held li")).to_have_text(["prompt"])
    expect(awaited(page)).to_have_text("The prompt's response.")

    take(page, "insert:now")
    expect(page.locator(".held li")).to_have_count(0)
    expect(page.locator(".to_client li")).to_have_text(["echo", "running"])
    expect(page.locator(".responses li")).to_have_text(["acknowledgement"])

    take(page, READ, READ, "engine_stops:done", "flush", READ)
    expect(awaited(page)).to_contain_text("It has noted an echo, and an idle behind it.")
    expect(page.locator(".rule .id")).to_have_text(["C-early-ending"])
    expect(page.locator(".brief")).to_contain_text("C-update, C-idle, C-early-ending")

    take(page, RESPONSE)
    expect(page.locator(".arrow").last).to_contain_text("the acknowledgement")
    expect(page.locator("[data-variable=answer]")).to_have_text("The answer is the idle end_turn.")
    expect(awaited(page)).to_have_text("Nothing.")


def test_a_prompt_that_is_kept_back_is_shown_until_the_agents_own_work_ends(page):
    take(page, "work_unasked")
    expect(page.locator(".to_client li")).to_have_text(["running"])
    take(page, READ, "submit:wall")
    expect(page.locator(".queue li")).to_have_text(["prompt, kept back"])
    expect(awaited(page)).to_contain_text("keeps its prompt back")
    take(page, "engine_stops:done", "flush", READ)
    expect(page.locator(".queue li")).to_have_text(["prompt"])


def test_a_client_that_has_lost_its_agent_awaits_nothing(page):
    take(page, *WORKING.split(","), "output_ends")
    expect(awaited(page)).to_have_text("Nothing.")


def test_each_counterexample_breaks_its_design_and_not_the_one_beside_it(page):
    gaps = [each.name for each in protocols.shelf(2).folder("gaps")]
    for name, story in STORED["v2"].items():
        follow(page, counterexample(name, 2))
        beside = f"{name}-mended" if name in gaps else "intended"
        expect(page.locator(".summary b")).to_have_text([name, beside])
        verdict = page.inner_text("#verdict")
        assert f"breaks {story['name']}." in verdict
        assert protocols.rejected_points(2)[name].replace("`", "") in verdict
        assert "took(" not in verdict
        assert "The designs part at step" in page.inner_text(".comparison")
        assert page.locator(".run.intended .breach").count() == 0


def test_a_mend_plays_the_story_of_its_gap_and_is_not_blamed_for_it(page):
    page.select_option("#design", "no-state-mended")
    play_to_the_end(page)
    expect(page.locator("#verdict")).to_contain_text("In no-state: ")
    expect(page.locator("#verdict")).to_contain_text("No property is broken")
    take(page, READ, "agent_grace_expires", READ)
    expect(awaited(page).first).to_have_text("Nothing.")


def test_a_link_names_its_protocol_and_the_other_page_says_so(visit, page, shipped_v2):
    take(page, *WORKING.split(","), "insert:now")
    link = page.evaluate("location.hash")
    assert lit(visit(link, file=shipped_v2)) == ["prompting", "working"]
    expect(page.locator("#problem")).to_be_empty()
    expect(visit(link).locator("#problem")).to_contain_text("for version “2” of ACP")
    visit(f"#path={WORKING}", file=shipped_v2)
    expect(page.locator("#problem")).to_contain_text("for version “1” of ACP")


def test_a_file_for_v2_is_checked_and_stands_beside_v2(visit, design_file):
    text = 'version = 2\nprotocol = 2\nreplace.C-ack.outputs = ["raise_answer noted"]'
    page = visit(file=design_file(text)[1])
    play_to_the_end(page)
    expect(page.locator("#verdict")).to_contain_text("breaks own-ending")
    expect(page.locator(".summary").last).to_contain_text("SPEC-v2.md")


@pytest.mark.parametrize(
    ("arguments", "opening"),
    [(["--protocol", "2"], "intended"), (["--design", "no-state-mended"], "no-state-mended")],
)
def test_the_command_writes_the_page_of_v2(tmp_path, arguments, opening):
    CliRunner().invoke(command, [*arguments, "--output", tmp_path / "page.html"])
    html = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "How an ACP v2 turn ends" in html
    assert f'"opening": "{opening}"' in html
