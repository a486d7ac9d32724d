"""The explorer's buttons, keys, history and links, in Chromium."""

from playwright.sync_api import expect

from acp_turn_model.v1.designs import SHELF
from support.explorer_page import (
    TRIGGERED,
    WORKING,
    follow,
    lit,
    path_of,
    press,
    take,
)


def test_undo_back_and_a_link_all_lead_to_the_same_moment(visit):
    page = visit("#design=intended")
    for step in TRIGGERED.split(","):
        page.click(f'[data-step="{step}"]')
    link, shown = page.evaluate("location.hash"), page.inner_html("#pictures")

    take(page, "end_prompt:written")
    page.click("#undo")
    assert page.inner_html("#pictures") == shown
    page.click("#next")
    assert path_of(page) == f"{TRIGGERED},end_prompt:written"
    page.go_back()
    expect(page.locator("#caption")).to_contain_text("The wall deadline passes.")
    assert page.inner_html("#pictures") == shown
    assert visit(link).inner_html("#pictures") == shown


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
    expect(page.locator(".summary b")).to_have_text([SHELF.rejected()[0].name, "intended"])
    expect(page.locator(".sequence").last).to_be_visible()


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


def test_a_link_is_followed_past_a_part_that_is_wrong(visit):
    page = visit()
    for address, message in [
        (f"#v=2&utm_source=chat&path={TRIGGERED}", "“utm_source” is not a part"),
        (f"#v=2&story=timed-uot&path={TRIGGERED}", "no story “timed-uot”"),
        (f"#v=2&path={TRIGGERED},end_pro", "“end_pro”, is not a step"),
        (f"#path={TRIGGERED}&stor", "“stor” is not a part"),
        (f"#v=3&path={TRIGGERED}", "does not know its format"),
    ]:
        follow(page, address)
        expect(page.locator("#problem")).to_contain_text(message)
        assert lit(page)[0] == "cancel_sent"


def test_down_after_a_menu_goes_to_the_steps(visit):
    page = visit()
    page.focus("#story")
    page.select_option("#story", "limit")
    press(page, "ArrowRight", "ArrowDown", "Enter")
    assert "story=limit" in page.url
    assert path_of(page) == "submit:wall,start_prompt"


def test_back_after_play_returns_to_where_play_began(visit):
    page = visit()
    page.clock.install()
    page.click("#play")
    page.clock.run_for(5000)
    assert path_of(page).startswith("submit:wall,start_prompt,")
    page.go_back()
    expect(page.locator("#caption")).to_contain_text("0 of 15")


def test_a_double_click_takes_one_step_but_next_counts_each_click(visit):
    page = visit("#story=timed-out&path=submit:wall")
    page.dblclick("[data-step=start_prompt]")
    assert path_of(page) == "submit:wall,start_prompt"
    page.dblclick("#next")
    assert path_of(page) == WORKING


def test_next_after_undo_redoes_the_learners_own_steps(visit):
    page = visit()
    take(page, "submit:wall", "start_prompt", "user_cancels", "grace_expires")
    press(page, *["ArrowLeft"] * 3, "ArrowRight")
    expect(page.locator("#next")).to_contain_text("Redo")
    press(page, "ArrowRight", "ArrowRight")
    assert path_of(page) == "submit:wall,start_prompt,user_cancels,grace_expires"
    press(page, "Home", *["ArrowRight"] * 4)
    assert path_of(page) == WORKING


def test_v_does_nothing_with_one_design(visit):
    page = visit()
    press(page, "v")
    page.select_option("#design", "hard-cancel")
    expect(page.locator(".stage").first).to_be_visible()
