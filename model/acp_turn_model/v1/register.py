"""Every id that SPEC.md defines, for the tools that cite them."""

from acp_turn_model.language.rules import Clause, Rule
from acp_turn_model.v1.agent import AGENT
from acp_turn_model.v1.clauses import CLAUSES
from acp_turn_model.v1.client import CLIENT

REGISTER: dict[str, Rule | Clause] = {
    **{rule.id: rule for rule in (*CLIENT.rules, *AGENT.rules)},
    **CLAUSES,
}


def sentence(id: str) -> str:
    """What a finding quotes: a clause's own words, or the sentence that says why a rule is so."""
    entry = REGISTER[id]
    return entry.text if isinstance(entry, Clause) else entry.reason
