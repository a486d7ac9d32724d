"""Every id that holds in v2, for the tools that cite them."""

from acp_turn_model.language.rules import Clause, Rule
from acp_turn_model.v2.agent import AGENT
from acp_turn_model.v2.clauses import CLAUSES
from acp_turn_model.v2.client import CLIENT

REGISTER: dict[str, Rule | Clause] = {
    **{rule.id: rule for rule in (*CLIENT.rules, *AGENT.rules)},
    **CLAUSES,
}
