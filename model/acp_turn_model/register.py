"""Every id that SPEC.md defines, for the tools that cite them."""

from acp_turn_model.agent import AGENT
from acp_turn_model.clauses import CLAUSES, Clause
from acp_turn_model.client import CLIENT
from acp_turn_model.rules import Rule

REGISTER: dict[str, Rule | Clause] = {
    **{rule.id: rule for rule in (*CLIENT.rules, *AGENT.rules)},
    **CLAUSES,
}
