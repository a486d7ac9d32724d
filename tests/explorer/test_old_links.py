"""Links of format 1, as its page made them, with the outcome that they showed there."""

import pytest
from playwright.sync_api import expect

from support.explorer_page import WORKING

ANSWERED = f"{WORKING},engine_stops:done,flush,client_reads"


def steps_of(page):
    return page.evaluate("place.path.join()")


@pytest.mark.parametrize(
    ("link", "verdict"),
    [
        (f"#design=intended&story=completed&path={ANSWERED},tasks_end,map,map,map", "completed"),
        (
            f"#design=intended&bounds=full&path={WORKING},stranger_answers:max_tokens:none,"
            "client_reads,tasks_end,map,map,map",
            "truncated",
        ),
        (
            f"#design=intended&bounds=frames&path={WORKING},update:spend,wall_expires,wait,"
            "grace_expires,drain_expires,map",
            "timed_out",
        ),
    ],
)
def test_a_link_that_no_change_bears_on_opens_as_it_is(visit, link, verdict):
    page = visit(link)
    assert steps_of(page) == link.partition("path=")[2]
    expect(page.locator("[data-variable=verdict]")).to_have_attribute("data-value", verdict)
    expect(page.locator("#problem, #migrated")).to_have_text(["", ""])


@pytest.mark.parametrize(
    ("link", "path", "note"),
    [
        (
            f"path={ANSWERED},tasks_end,map,late_update,map,map",
            f"{ANSWERED},tasks_end,map,map,map,late_update",
            "Mapping takes no time",
        ),
        (
            f"path={WORKING},ask,client_reads,engine_stops:done,flush,client_reads",
            f"{WORKING},ask,client_reads,give_up_request,engine_stops:done,flush,client_reads,"
            "client_reads",
            "withdraws a permission request",
        ),
        (
            f"path={WORKING},ask,engine_stops:done,client_reads",
            f"{WORKING},ask,give_up_request,engine_stops:done,client_reads",
            "hold more frames than usual",
        ),
        (
            f"path={WORKING},ask,client_reads,open_tool,client_reads,engine_stops:done,flush,"
            "client_reads,decide",
            f"{WORKING},ask,client_reads,open_tool,client_reads,give_up_request,engine_stops:done,"
            "flush,client_reads,client_reads,decide_late",
            "comes too late",
        ),
        (
            f"path={ANSWERED},user_cancels,submit:no,tasks_end,map,map,map",
            f"{ANSWERED},submit:no,tasks_end,map,map,map",
            "ends a drain that has no trigger",
        ),
        (f"path={ANSWERED},abort", f"{ANSWERED},abort", "ends a drain that has no trigger"),
        (
            f"bounds=frames&path={WORKING},user_cancels,write:written,agent_reads,"
            "stranger_answers:end_turn:none,stranger_cancels,client_reads",
            f"{WORKING},user_cancels,write:written,agent_reads,stranger_answers:end_turn:none,"
            "client_reads",
            "takes no further part",
        ),
        (
            f"design=stale-timer&path={ANSWERED},drain_expires,map,map,map,wall_expires,submit:no",
            f"{ANSWERED},drain_expires,map,map,map,submit:no",
            "stops the wall timer",
        ),
    ],
)
def test_a_link_is_fitted_to_a_changed_rule_and_the_page_says_so(visit, link, path, note):
    page = visit(f"#{link}")
    assert steps_of(page) == path
    expect(page.locator("#migrated")).to_contain_text(note)
    expect(page.locator("#problem")).to_be_empty()

    page.click("#undo")
    page.click("#next")
    page.reload()
    assert "#v=2&" in page.url
    assert steps_of(page) == path
    expect(page.locator("#problem, #migrated")).to_have_text(["", ""])


@pytest.mark.parametrize(
    ("design", "broken", "path"),
    [
        (
            "collect-after-disconnect",
            "evidence-kept",
            "engine_stops:done,flush,wall_expires,client_reads,tasks_end,map,output_ends",
        ),
        (
            "cancel-as-success",
            "timeout-stays",
            "engine_stops:done,wall_expires,write:written,agent_reads,flush,client_reads,"
            "tasks_end,map",
        ),
        ("limits-as-end-turn", "limits-told", "engine_stops:max_total_tokens,flush"),
        (
            "stale-timer",
            "turns-apart",
            "engine_stops:max_total_tokens,flush,client_reads,tasks_end,map,map,submit:wall,"
            "start_prompt,leftover_expires:wall",
        ),
    ],
)
def test_a_counterexample_that_is_told_otherwise_today_still_breaks(visit, design, broken, path):
    page = visit(f"#design={design}&story={broken}&path={WORKING},{path}")
    assert steps_of(page) == f"{WORKING},{path}"
    expect(page.locator("#verdict")).to_contain_text(f"breaks {broken}")


def test_a_link_of_format_2_is_never_migrated(visit):
    page = visit(f"#v=2&path={WORKING},ask,engine_stops:done")
    expect(page.locator("#problem")).to_contain_text("“engine_stops:done”, is not possible there")
