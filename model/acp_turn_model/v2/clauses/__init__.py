"""Requirements of v2 that are sentences, not transitions."""

from acp_turn_model.v1.clauses import POLICIES as V1_POLICIES
from acp_turn_model.v2.clauses.acp import ACP
from acp_turn_model.v2.clauses.policy import POLICIES, REMOVED

CLAUSES = {
    clause.id: clause
    for group in (ACP, *V1_POLICIES.values(), *POLICIES.values())
    for clause in group
    if clause.id not in REMOVED
}
