"""What a learner does on the explorer's page."""

import json
from pathlib import Path

from acp_turn_tools.explorer.data import COUNTEREXAMPLES

LAYOUT = Path(__file__).with_name("explorer_layout.js").read_text()
WORDS = "#caption, .rules, .outcome, #verdict"
STORED = json.loads(COUNTEREXAMPLES.read_bytes())
TRIGGERED = "submit:wall,start_prompt,wall_expires"
WORKING = "submit:wall,start_prompt,end_prompt:written,agent_reads"


def counterexample(name, protocol=1):
    story = STORED[f"v{protocol}"][name]
    path = ",".join(story["path"])
    return f"#v=2&protocol={protocol}&design={name}&story={story['name']}&path={path}"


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


def play_to_the_end(page):
    page.evaluate("() => { while (next) byId('next').click() }")
