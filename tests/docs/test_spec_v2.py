"""What is written by hand in SPEC-v2.md must agree with the code, and with SPEC.md."""

import json
import re
from pathlib import Path

from acp_turn_model.language.rules import Clause
from acp_turn_model.protocols import intended, register
from support.acp_schema import SCHEMA, assert_valid

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "SPEC-v2.md").read_text(encoding="utf-8")


def anchors(page):
    text = page.read_text(encoding="utf-8")
    headings = re.findall(r"^#+ (.+)", text, re.MULTILINE)
    named = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
    return {*named, *re.findall(r'<a id="(.+?)">', text)}


def test_the_page_defines_just_the_ids_that_differ_from_v1s():
    v1, v2 = (register(each) | intended(each).properties for each in (1, 2))
    differing = {id.lower() for id in v2 if v2[id] != v1.get(id)}
    assert {id.lower() for id in v2} & anchors(ROOT / "SPEC-v2.md") == differing


def test_it_names_each_id_of_v1_that_does_not_apply():
    (sentence,) = re.findall("These do not apply: .*", PAGE)
    assert set(re.findall(r"\[(.+?)\]", sentence)) == register(1).keys() - register(2).keys()


def test_every_link_leads_somewhere():
    for page in ROOT / "SPEC-v2.md", ROOT / "diagrams/v2/README.md":
        links = re.findall(r"\]\((?!https:)([^#)]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
        assert links
        for path, anchor in set(links):
            target = page.parent / path if path else page
            assert anchor in anchors(target) if anchor else target.exists(), (path, anchor)


def test_every_source_of_a_clause_has_an_address():
    clauses = [each for each in register(2).values() if isinstance(each, Clause)]
    sources = {each.reason.split(", `")[0] for each in clauses if each.level != "policy"}
    assert sources <= set(re.findall(r"^\[(.+)\]: https://", PAGE, re.MULTILINE))


def test_the_example_frames_fit_v2s_schemas(need):
    need(SCHEMA)
    found = re.findall(r"^// (\w+)\n(.+?)\n(?=//|```)", PAGE, re.MULTILINE | re.DOTALL)
    for side in "client", "agent":
        assert_valid([(sender, json.loads(frame)) for sender, frame in found], side=side)
