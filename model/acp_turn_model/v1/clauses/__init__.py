"""Requirements that are sentences, not transitions: ACP's own, and our policy outside the tables.

They have ids so that SPEC.md, the tables, the vectors and every finding can cite the same thing.
"""

from acp_turn_model.v1.clauses.acp import ACP
from acp_turn_model.v1.clauses.agent import ANSWERING
from acp_turn_model.v1.clauses.client import EVIDENCE, TIME
from acp_turn_model.v1.clauses.connection import CONNECTION

__all__ = ["ACP", "ANSWERING", "CLAUSES", "CONNECTION", "EVIDENCE", "TIME"]

CLAUSES = {clause.id: clause for clause in (*ACP, *TIME, *EVIDENCE, *CONNECTION, *ANSWERING)}
