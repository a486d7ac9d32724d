"""The explorer on a projector, on a phone and under zoom, in Chromium."""

import pytest
from playwright.sync_api import expect

from support.explorer_page import LAYOUT, WORDS, WORKING, counterexample, path_of

PHONE = {"width": 390, "height": 664}


@pytest.fixture
def phone(visit):
    def phone(address):
        page = visit(address)
        page.set_viewport_size(PHONE)
        return page

    return phone


@pytest.fixture(params=["shipped", "shipped_v2"])
def either_page(request, visit):
    return visit(file=request.getfixturevalue(request.param))


def test_on_a_projector_everything_is_in_view_at_every_step(either_page):
    assert either_page.evaluate(LAYOUT, f"{WORDS}, .budget, nav") == []


def test_on_a_phone_the_rule_and_the_outcome_are_in_view_at_every_step(either_page):
    either_page.set_viewport_size(PHONE)
    assert either_page.evaluate(LAYOUT, WORDS) == []


def test_text_that_is_out_of_sight_is_noticed(visit):
    page = visit()
    page.add_style_tag(content=".rules { height: 1rem } #verdict { margin-top: 50rem }")
    page.evaluate("byId('design').lastChild.remove(); DESIGNS[0].stories.length = 1")
    assert "verdict,rules" in page.evaluate(LAYOUT, WORDS)[0]


def test_on_a_phone_a_step_from_the_list_brings_its_rule_into_view(phone):
    page = phone(f"#path={WORKING}")
    page.click("[data-step=output_ends]")
    expect(page.locator(".rule")).to_be_in_viewport(ratio=1)
    expect(page.locator(".outcome")).to_be_in_viewport(ratio=1)


def test_on_a_phone_play_leaves_the_page_where_the_reader_put_it(phone):
    page = phone("")
    page.clock.install()
    page.click("#play")
    page.locator(".budget").evaluate("(budget) => budget.scrollIntoView({ block: 'center' })")
    before = page.locator(".budget").bounding_box()["y"]
    page.clock.run_for(6000)
    assert path_of(page).startswith(WORKING)
    assert page.locator(".budget").bounding_box()["y"] == pytest.approx(before, abs=30)


def test_on_a_phone_each_target_is_large_enough_for_a_finger(phone):
    page = phone(counterexample("unanswered-permission"))
    sizes = page.locator("button:visible, select, summary:visible").evaluate_all(
        "(all) => all.map((e) => Math.min(e.offsetWidth, e.offsetHeight))"
    )
    assert min(sizes) >= 44


@pytest.mark.parametrize("screen", [(1280, 720), (1920, 1080)])
def test_each_step_of_zoom_enlarges_the_text(visit, screen):
    """Zoom gives the page fewer pixels, and draws each one larger."""
    page, sizes = visit(), []
    for zoom in 1, 1.1, 1.25, 1.5, 1.75, 2, 3:
        page.set_viewport_size({"width": int(screen[0] / zoom), "height": int(screen[1] / zoom)})
        size = page.evaluate("getComputedStyle(document.querySelector('.rules')).fontSize")
        sizes.append(zoom * float(size.removesuffix("px")))
    assert sizes == sorted(set(sizes))
    assert sizes[-2] > 1.3 * sizes[0]
