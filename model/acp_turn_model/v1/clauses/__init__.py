"""Requirements that are sentences, not transitions: ACP's own, and our policy outside the tables.

They have ids so that SPEC.md, the tables, the vectors and every finding can cite the same thing.
"""

from acp_turn_model.v1.clauses import frames, turn
from acp_turn_model.v1.clauses.acp import ACP
from acp_turn_model.v1.clauses.agent import ANSWERING
from acp_turn_model.v1.clauses.client import EVIDENCE, TIME
from acp_turn_model.v1.clauses.connection import CONNECTION

__all__ = ["ACP", "ANSWERING", "CLAUSES", "CONNECTION", "EVIDENCE", "POLICIES", "TIME"]

# Our policy, by the name of the table in which SPEC.md prints it.
POLICIES = {
    "lines": frames.LINES,
    "handshake": frames.HANDSHAKE,
    "updates": frames.UPDATES,
    "permission": frames.PERMISSION,
    "withdrawal": frames.WITHDRAWAL,
    "answer": frames.ANSWER,
    "closing": frames.CLOSING,
    "stopping": turn.STOPPING,
    "writing": turn.WRITING,
    "handlers": turn.HANDLERS,
    "serving": turn.SERVING,
    "draining": turn.DRAINING,
    "time": TIME,
    "timers": turn.TIMERS,
    "evidence": EVIDENCE,
    "outcome": turn.OUTCOME,
    "mapping": turn.MAPPING,
    "answering": ANSWERING,
    "connection": CONNECTION,
}
CLAUSES = {clause.id: clause for group in (ACP, *POLICIES.values()) for clause in group}
