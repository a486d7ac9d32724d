"""The scripted engine of one turn: its agents, what they spend, and the limits that stop them."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from acp_turn_model.timed.agent_script import Spend

SHARED_LIMITS = ("max_total_turns", "max_total_tokens")


@dataclass
class Worker:
    """The root agent of a turn, or a child."""

    output_tokens: int = 0
    stopped_by: str | None = None  # its own limit, once that has refused a model call


class TimedEngine:
    def __init__(self, limits: Mapping[str, int], cite: Callable[..., None]) -> None:
        self.workers = [Worker()]  # The innermost is last, and a stopped engine has none.
        self.usage: Counter[str] = Counter()
        self.told_to_stop = False
        self.child_causes: list[str] = []
        self._limits = limits
        self._cite = cite
        self._model_calls = 0
        self._stopped_by: str | None = None  # the first shared limit that refused a model call

    def call_model(self, cost: Spend) -> bool:
        """Make the call and return True, unless a limit refuses it."""
        worker = self.workers[-1]
        spent = {
            "token_budget": worker.output_tokens,
            "max_total_turns": self._model_calls,
            "max_total_tokens": self.usage["totalTokens"],
        }
        if self._limits.keys() & spent.keys():
            self._cite("P-agent-limits", "P-agent-limit-check")
        reached = [name for name, amount in spent.items() if self._reached(name, amount)]
        if len(reached) > 1:
            self._cite("P-agent-limit-order")
        if not reached:
            self._add(cost)
        elif reached[0] in SHARED_LIMITS:
            self._stopped_by = self._stopped_by or reached[0]
        else:
            worker.stopped_by = reached[0]
        return not reached

    def delegate(self) -> None:
        if self._reached("max_depth", len(self.workers) - 1):
            self._cite("P-agent-depth")
            self.child_causes.append("depth_limit")
        else:
            self.workers.append(Worker())

    def stop_worker(self, cause: str | None) -> str | None:
        """Stop the innermost agent, and give the root's cause if that stops too.

        With no cause, it stops because a limit has refused its call.
        """
        if len(self.workers) > 1:
            self._cite("P-agent-limit-root" if self._stopped_by else "P-agent-child-cause")
        while cause == "error" and len(self.workers) > 1 and not self.workers[-1].stopped_by:
            self.workers.pop()  # The exception goes on to the parent.
        worker = self.workers.pop()
        limit = self._stopped_by or worker.stopped_by
        if limit and cause:
            self._cite("P-agent-limit-stands")
        cause = limit or cause
        assert cause
        if self.workers and not self._stopped_by:
            self.child_causes.append(cause)
            return None
        self.workers.clear()
        return cause

    def _reached(self, limit: str, spent: int) -> bool:
        return limit in self._limits and spent >= self._limits[limit]

    def _add(self, cost: Spend) -> None:
        parts = {
            "cachedReadTokens": cost.cached_read_tokens,
            "cachedWriteTokens": cost.cached_write_tokens,
            "thoughtTokens": cost.thought_tokens,
        }
        reported = {name: count for name, count in parts.items() if count is not None}
        self._cite("P-agent-total", *["P-agent-optional-counts"] if reported else [])
        self.usage.update(
            totalTokens=cost.input_tokens + cost.output_tokens,
            inputTokens=cost.input_tokens,
            outputTokens=cost.output_tokens,
            **reported,
        )
        self._model_calls += 1
        self.workers[-1].output_tokens += cost.output_tokens
