"""A clause is one sentence. Sentences that share a reason are written together, as a paragraph."""

from collections.abc import Iterable, Mapping
from itertools import groupby

from acp_turn_model.language.rules import Clause, Side


def policy(side: Side, sentences: Mapping[str, str], reason: str) -> list[Clause]:
    return [Clause(id, side, "policy", text, reason) for id, text in sentences.items()]


def paragraphs(clauses: Iterable[Clause]) -> list[list[Clause]]:
    return [list(group) for _, group in groupby(clauses, key=lambda clause: clause.reason)]
