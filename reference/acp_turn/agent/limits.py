"""What a turn may spend, and what it has spent."""

from collections import Counter
from dataclasses import dataclass, fields
from threading import Lock

from acp_turn_model.common.stop_reasons import ANSWER_FOR_CAUSE
from acp_turn_model.common.vocabulary import Cause


class Stop(Exception):
    """Ends an engine with a cause other than `done`, as in `raise Stop("refusal")`."""

    def __init__(self, cause: Cause) -> None:
        if cause not in ANSWER_FOR_CAUSE:
            raise ValueError(f"{cause!r} is not one of the causes: {', '.join(ANSWER_FOR_CAUSE)}")
        super().__init__(cause)
        self.cause: Cause = cause


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The limits of each turn. `None` is no limit."""

    max_total_turns: int | None = None  # model calls, by a root and its children together
    max_total_tokens: int | None = None  # input and output, by a root and its children together
    token_budget: int | None = None  # output tokens, by each agent alone
    max_depth: int | None = None  # levels of children below the root

    def __post_init__(self) -> None:
        for field in fields(self):
            if (limit := getattr(self, field.name)) is not None:
                _check_count(field.name, limit)


class Ledger:
    """One turn's account, which a root shares with its children (P-agent-limits)."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.stopped_by: Cause | None = None  # the shared limit that refused a model call
        self._model_calls = 0
        self._tokens: Counter[str] = Counter()
        self._lock = Lock()  # An engine may spend from a worker thread.

    def admit_model_call(self) -> None:  # P-agent-limit-check, P-agent-limit-order
        if reached(self._model_calls, self.limits.max_total_turns):
            self.stopped_by = self.stopped_by or "max_total_turns"
        if reached(self._tokens["totalTokens"], self.limits.max_total_tokens):
            self.stopped_by = self.stopped_by or "max_total_tokens"
        if self.stopped_by:
            raise Stop(self.stopped_by)
        self._model_calls += 1

    def add(self, counts: dict[str, int]) -> None:
        for name, count in counts.items():
            _check_count(name, count)
        total = counts["inputTokens"] + counts["outputTokens"]  # P-agent-total
        with self._lock:
            self._tokens.update(counts, totalTokens=total)  # P-agent-optional-counts

    def usage(self) -> dict[str, int]:
        """ACP's `Usage`. It is empty if the engine reported nothing: unknown is not zero."""
        with self._lock:
            return dict(self._tokens)


def reached(spent: int, limit: int | None) -> bool:
    return limit is not None and spent >= limit


def _check_count(name: str, count: object) -> None:
    if type(count) is not int or count < 0:
        raise ValueError(f"{name} must be a whole number of zero or more, not {count!r}")
