"""A search for a rule's id finds its model, its reference code, a test case and its diagram."""

import re
from pathlib import Path

import pytest

from acp_turn_model.language.rules import Rule
from acp_turn_model.protocols import register
from acp_turn_model.v1.clauses import ANSWERING, CLAUSES, CONNECTION, EVIDENCE, TIME
from acp_turn_model.v1.clauses.paragraphs import paragraphs
from acp_turn_model.v2.agent import OTHER_AGENTS

ROOT = Path(__file__).parents[2]
REGISTER, V2 = register(1), register(2)
RULES = REGISTER.keys() - CLAUSES.keys()
# The code that keeps a paragraph cites its first sentence. These three span many lines of code.
DIFFUSE = {"P-close-ends-turn", "P-cap-ends-output", "P-agent-answer"}
POLICIES = {
    first.id for first, *_ in paragraphs((*TIME, *EVIDENCE, *CONNECTION, *ANSWERING))
} - DIFFUSE
# The reference looks these up in the model's stop-reason tables.
MAPPING = {id for id in RULES if id.startswith("M-")}
V2_RULES = {id for id, each in V2.items() if isinstance(each, Rule)}


def ids_in(pattern):
    text = "\n".join(path.read_text(encoding="utf-8") for path in ROOT.glob(pattern))
    return set(re.findall(r"\b(?:ACP|[CMAP])-[a-z]+(?:-[a-z]+)*", text))


@pytest.mark.parametrize(
    ("pattern", "wanted"),
    [
        ("model/acp_turn_model/**/*.py", REGISTER.keys() | V2.keys()),
        ("reference/**/*.py", (RULES | V2_RULES | POLICIES) - MAPPING),
        ("vectors/*.json", RULES | V2_RULES - {rule.id for rule in OTHER_AGENTS}),
        ("diagrams/*.dot", RULES),
        ("diagrams/v2/*.dot", V2_RULES),
    ],
    ids=["model", "reference", "vectors", "diagrams", "diagrams of v2"],
)
def test_every_id_is_found(pattern, wanted):
    assert wanted - ids_in(pattern) == set()


@pytest.mark.parametrize("pattern", ["reference/**/*.py", "examples/javascript/*js"])
def test_no_comment_cites_an_id_that_does_not_exist(pattern):
    assert ids_in(pattern) - REGISTER.keys() - V2.keys() == set()
