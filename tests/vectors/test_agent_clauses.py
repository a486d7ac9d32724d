"""A port of the agent has a case for each of its clauses."""

from acp_turn_model.v1.clauses import ANSWERING
from acp_turn_tools.vectors import agent_vectors

# A port chooses its own caps, so no script can say where it must refuse.
WITHOUT_A_CASE = {"P-agent-caps"}
FROM_THE_ERRORS_PAGE = {"ACP-unknown-session", "ACP-close-unknown", "ACP-initialize-first"}


def test_every_clause_of_the_agent_has_a_vector():
    covered = {id for case in agent_vectors().cases for id in case.covers}
    wanted = {clause.id for clause in ANSWERING} | FROM_THE_ERRORS_PAGE
    assert wanted - covered == WITHOUT_A_CASE
