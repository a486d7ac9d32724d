"""Every normative sentence of SPEC.md has an id of its own, and a case."""

import re
from pathlib import Path

import pytest

from acp_turn_model.v1.clauses import CLAUSES, POLICIES
from acp_turn_model.v1.register import REGISTER
from acp_turn_tools.conformance.client.cases import cases
from acp_turn_tools.conformance.client.dialogues import DIALOGUES
from support.vectors import CASES as VECTORS

TESTS = Path(__file__).parents[1]
SPEC = (TESTS.parent / "SPEC.md").read_text(encoding="utf-8")

# No script or case of `test-client` shows these, so the case is a test of the reference.
TESTED = {
    "ACP-stdout": "test_prints_and_children_touch_neither_side_of_the_protocol",
    "P-flood": "test_a_flood_of_short_lines_leaves_room_for_other_tasks",
}


def prose_in(spec):
    """The lines of sections 3 to 9 that are written by hand, and are not marked as notes."""
    body = spec[spec.index("\n## 3. ") : spec.index("\n## 10. ")]
    body = re.sub(r"(?s)<!-- generated: .*?<!-- end -->|```.*?```", "", body)
    return [line for line in body.splitlines() if not re.match(r"$|#|> |\||!\[|</?details", line)]


def test_no_requirement_is_written_outside_a_clause():
    assert prose_in(SPEC) == []
    added = SPEC.replace("\n## 5. Time\n", "\n## 5. Time\n\nRound each time up.\n")
    assert prose_in(added) == ["Round each time up."]


def test_no_note_gives_an_order():
    notes = " ".join(re.findall(r"^> (.*)", SPEC, re.MULTILINE))
    assert re.findall(r"(?i)\b(?:must|should|shall|may|never|always|ignore)\b", notes) == []


@pytest.mark.parametrize("clause", CLAUSES.values(), ids=CLAUSES)
def test_a_clause_is_one_sentence(clause):
    assert re.findall(r"[.?!](?= |$)", clause.text) == ["."]


def test_no_two_sentences_share_an_id():
    ids = [clause.id for group in POLICIES.values() for clause in group]
    assert len(ids) == len(set(ids))


def test_every_rule_and_sentence_has_a_case():
    covered = {id for case in VECTORS.values() for id in case.covers}
    covered |= {id for case in (*cases().values(), *DIALOGUES.values()) for id in case.shows}
    assert covered <= REGISTER.keys()
    assert REGISTER.keys() - covered == TESTED.keys()


def test_the_tests_that_stand_for_a_case_exist():
    source = "".join(path.read_text(encoding="utf-8") for path in TESTS.rglob("test_*.py"))
    assert [name for name in TESTED.values() if f"def {name}(" not in source] == []
