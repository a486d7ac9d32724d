"""Every normative sentence of SPEC.md and SPEC-v2.md has an id of its own, and a case."""

import re
from pathlib import Path

import pytest

from acp_turn_model.protocols import register
from acp_turn_model.v1.clauses import CLAUSES, POLICIES
from acp_turn_model.v2.agent import OTHER_AGENTS
from acp_turn_tools.conformance.client.cases import cases
from acp_turn_tools.conformance.client.dialogues import DIALOGUES
from support.vectors import CASES_OF

REGISTER = register(1)
TESTS = Path(__file__).parents[1]
SPEC = (TESTS.parent / "SPEC.md").read_text(encoding="utf-8")

# No script or case of `test-client` shows these, so the case is a test of the reference.
TESTED = {
    "ACP-stdout": "test_prints_and_children_touch_neither_side_of_the_protocol",
    "P-flood": "test_a_flood_of_short_lines_leaves_room_for_other_tasks",
}
TESTED_IN_V2 = {
    "ACP-stdout": TESTED["ACP-stdout"],
    "ACP-show-cancelled": "test_a_call_that_a_cancel_leaves_open_is_shown_as_cancelled",
    "ACP-version": "test_a_handshake_that_fails_says_why",
    "P-handshake-fails": "test_a_handshake_that_fails_says_why",
    "P-echoed-version": "test_an_agent_of_v1_gets_a_second_offer_with_our_opt_in",
    "P-early-state": "test_a_state_ahead_of_the_sessions_id_keeps_the_first_prompt_back",
    "P-history": "test_the_state_that_a_resume_reports_lifts_the_fence_and_counts_nothing",
    "P-resumed-idle": "test_the_state_that_a_resume_reports_lifts_the_fence_and_counts_nothing",
    "P-resumed-echoes": "test_the_echo_may_be_left_out_only_where_no_other_work_has_shown_itself",
    "P-noted-cap": "test_an_echo_past_the_cap_costs_the_answer_but_gives_no_wrong_one",
    "P-agent-held-cap": "test_held_prompts_and_keys_have_caps",
}
# These bind an agent where it does what ours never does.
NOT_OURS = {"ACP-custom-reason", "ACP-lost-sight", *(rule.id for rule in OTHER_AGENTS)}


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
    covered = {id for case in CASES_OF[1].values() for id in case.covers}
    covered |= {id for case in (*cases().values(), *DIALOGUES.values()) for id in case.shows}
    assert covered <= REGISTER.keys()
    assert REGISTER.keys() - covered == TESTED.keys()


def test_every_rule_and_sentence_that_v2_adds_or_changes_has_a_case():
    new = {id for id, entry in register(2).items() if entry != REGISTER.get(id)}
    covered = set()
    for case in CASES_OF[2].values():  # Behind a fallback, an id of v1 has v1's meaning.
        covered |= set(case.covers) - (REGISTER.keys() if case.falls_back else set())
    assert new - covered == TESTED_IN_V2.keys() | NOT_OURS


def test_the_tests_that_stand_for_a_case_exist():
    source = "".join(path.read_text(encoding="utf-8") for path in TESTS.rglob("test_*.py"))
    names = [*TESTED.values(), *TESTED_IN_V2.values()]
    assert [name for name in names if f"def {name}(" not in source] == []
