"""Says which rules and clauses an expectation rests on."""

from collections.abc import Iterable
from fnmatch import filter as matching

from acp_turn_model.timed.base import Timed
from acp_turn_tools.vectors.schema import ExpectedFrame


def among(used: list[str], patterns: Iterable[str]) -> list[str]:
    """The used ids that fit a pattern, in the order of the patterns."""
    return list(dict.fromkeys(id for pattern in patterns for id in matching(used, pattern)))


def expected_frames(model: Timed) -> list[ExpectedFrame]:
    return [
        ExpectedFrame(at=at, frame=each.frame, rests_on=each.rests_on) for at, each in model.written
    ]
