"""What is written by hand in SPEC.md must agree with the code. `generate --check` has the rest."""

import json
import re
from pathlib import Path

from acp_turn.wire.common import USAGE_FIELDS, decode_answer
from acp_turn_model.common.vocabulary import HOUSEKEEPING_UPDATES
from acp_turn_model.protocols import register
from acp_turn_model.v1.properties import PROPERTIES
from support.acp_schema import SCHEMA, assert_valid

ROOT = Path(__file__).parents[2]
REGISTER = register(1)
SPEC = (ROOT / "SPEC.md").read_text(encoding="utf-8")
IDS = re.findall(r'<a id="(.+?)">', SPEC)
HEADINGS = [
    re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    for heading in re.findall(r"^#+ (.+)", SPEC, re.MULTILINE)
]
EXAMPLES = [
    (sender, json.loads(frame))
    for sender, frame in re.findall(r"^// (\w+)\n(.+?)\n(?=//|```)", SPEC, re.MULTILINE | re.DOTALL)
]


def test_every_id_has_one_anchor():
    assert {id.lower() for id in (*REGISTER, *PROPERTIES)} <= set(IDS)
    assert len({*IDS, *HEADINGS}) == len(IDS) + len(HEADINGS)


def test_every_link_leads_somewhere():
    for page in ROOT / "SPEC.md", ROOT / "diagrams/README.md":
        links = re.findall(r"\]\((?!https:)([^#)]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
        assert links
        assert [path for path, _ in links if not (page.parent / path).exists()] == []
        assert {anchor for _, anchor in links} - {"", *IDS, *HEADINGS} == set()


def test_every_source_of_a_clause_has_an_address():
    sources = {each.reason.split(", `")[0] for id, each in REGISTER.items() if id.startswith("ACP")}
    assert sources <= set(re.findall(r"^\[(.+)\]: https://", SPEC, re.MULTILINE))


def test_the_example_frames_fit_acps_schema(need):
    need(SCHEMA)
    for side in "client", "agent":
        assert_valid(EXAMPLES, side=side)


def test_the_example_answers_carry_usage_and_cause_where_the_reference_looks():
    answers = (decode_answer(frame) for _, frame in EXAMPLES if "_meta" in str(frame))
    assert [(each.answer, each.cause, each.usage["total_tokens"]) for each in answers] == [
        ("cancelled", "cancelled", 120),
        ("error", "error", 120),
        ("cancelled", "cancelled", 120),
    ]


def test_the_updates_that_are_not_activity_and_the_counts_are_the_codes():
    rows = re.findall(r"^\| (.+?) \| .+ \| no \|$", SPEC, re.MULTILINE)
    assert set(re.findall(r"\w+", " ".join(rows))) == HOUSEKEEPING_UPDATES
    assert set(re.findall(r"`(\w+Tokens)`", SPEC)) == set(USAGE_FIELDS)
