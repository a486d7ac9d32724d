"""A lesson from start to end in Firefox, driven through Marionette."""

import warnings

import pytest

from acp_turn_model.v1.stories import STORIES
from support.explorer_page import LAYOUT, STORED, WORDS, WORKING

# Marionette's client imports `telnetlib`, which Python has deprecated.
with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    from marionette_driver import Wait
    from marionette_driver.keys import Keys
    from marionette_driver.marionette import Marionette

# It also leaves a socket unclosed each time that it finds Firefox not yet listening.
pytestmark = pytest.mark.filterwarnings("ignore:unclosed <socket:ResourceWarning")

# Marionette's own profile turns off most background traffic. With no DNS, the rest goes nowhere.
QUIET = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.safebrowsing.update.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
}


@pytest.fixture
def firefox(need, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    driver = Marionette(
        bin=need("firefox-esr"),
        app="fxdesktop",
        port=0,
        headless=True,
        prefs=QUIET,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "gecko.log"),
    )
    try:
        driver.start_session()
        driver.timeout.script = 100
        yield driver
    finally:
        driver.cleanup()
        driver.instance = None  # It holds a spare profile, which fails to tidy up at exit.


def test_a_lesson_in_firefox(firefox, shipped, shipped_v2):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def press(*keys):
        firefox.actions.sequence("key", "keys").send_keys("".join(keys)).perform()

    def run(script):
        return firefox.execute_script(f"return {script}", sandbox=None)

    firefox.navigate(shipped.as_uri())
    frame = run("[outerWidth - innerWidth, outerHeight - innerHeight]")
    firefox.set_window_rect(width=1280 + frame[0], height=720 + frame[1])
    assert run("[innerWidth, innerHeight]") == [1280, 720]

    press(*[Keys.ARROW_RIGHT] * len(STORIES[0].path))
    assert "The turn timed out." in find(".outcome").text
    assert STORIES[0].point in find("#verdict").text
    firefox.go_back()
    Wait(firefox, 30).until(lambda _: "None yet." in find(".outcome").text)

    run("location.hash = '#design=coupled-supervisor&story=failed-cancel'")
    Wait(firefox, 30).until(lambda _: "0 of 11" in find("#caption").text)
    find("#story option[value=grace-kept]").click()
    press(Keys.ARROW_DOWN, *[Keys.ENTER] * 5)
    assert "Step 5 breaks grace-kept" in find("#verdict").text
    find("#list-changes").click()
    assert "goes to draining, not to grace" in find("#changes").text
    press(Keys.ESCAPE)

    run(f"location.hash = '#bounds=frames&path={WORKING},ask,engine_stops:done'")
    Wait(firefox, 30).until(lambda _: "withdraws a permission request" in find("#migrated").text)
    assert find("#problem").text == ""

    assert run(f"(\n{LAYOUT})('{WORDS}, .budget, nav')") == []

    firefox.navigate(shipped_v2.as_uri() + "#protocol=2&design=next-stretch&story=own-ending")
    press(*[Keys.ARROW_RIGHT] * len(STORED["v2"]["next-stretch"]["path"]))
    assert "breaks own-ending" in find("#verdict").text
    assert "Client awaits: The idle that ends the work." in find(".intended .outcome").text
