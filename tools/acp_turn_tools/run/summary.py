"""How a turn ended, in words for a person."""

from collections.abc import Iterator

from acp_turn import Outcome, Turn, Usage
from acp_turn.wire.common import Wire, update_of
from acp_turn_model.common.vocabulary import Phase
from acp_turn_tools.terminal import one_line

USAGE_WORDS = {
    "total_tokens": "total",
    "input_tokens": "input",
    "output_tokens": "output",
    "thought_tokens": "thought",
    "cached_read_tokens": "cache-read",
    "cached_write_tokens": "cache-write",
}
SOURCE_WORDS = {
    "token_usage": " (summed from updates)",
    "update_meta": " (summed from the _meta of updates)",
}
MOST_PENDING_NAMED = 5


def describe_seal(outcome: Outcome, turn: Turn, phases: list[Phase]) -> str:
    """`phases` are those that were announced. Under a flood, the last may be missing."""
    if outcome.trigger not in (None, "abort") and phases == ["prompting", "draining"]:  # C-withdraw
        return "the prompt was never sent"
    if turn.answered:
        return "the agent answered with an error" if outcome.error else "the agent answered"
    return "the connection failed" if outcome.error else "no answer came"


def summarise(outcome: Outcome, left_out: int) -> Iterator[tuple[str, str]]:
    """Rows of a label and a text. `left_out` counts the updates that the screen had no room for."""
    reason = "none" if outcome.stop_reason is None else str(outcome.stop_reason)
    cause = f" (cause: {outcome.cause})" if outcome.cause not in (None, reason) else ""
    yield "stop reason", one_line(reason + cause)
    if error := outcome.error:
        yield "error", error.message + ("" if error.code is None else f" ({error.code})")
    yield "usage", _describe_usage(outcome.usage) + SOURCE_WORDS.get(outcome.usage_source, "")
    if cost := outcome.cost:
        amount = f"{cost.amount:,.6f}".rstrip("0").rstrip(".")
        yield "cost", one_line(f"{amount} {cost.currency} for the session so far")
    yield "tool calls", _describe_tools(outcome)
    if not_shown := outcome.undelivered_updates + left_out:
        yield "not shown", f"{not_shown:,} updates"
    if outcome.dropped_tool_updates:
        yield "past the cap", f"{outcome.dropped_tool_updates:,} tool updates"


def describe_late(turn: Turn, wire: Wire) -> Iterator[str]:
    """What came too late for the outcome. Housekeeping, such as a new title, is normal then."""
    updates = (update_of(each) for each in turn.late.frames if "method" in each)
    if count := sum(map(wire.is_activity, updates)) + turn.late.dropped:
        end = "the answer" if turn.answered else "the end of the turn"
        yield f"updates that came behind {end}, outside the outcome: {count:,}"
    if turn.late.usage:
        yield f"the answer came late; its usage: {_describe_usage(turn.late.usage)}"


def _describe_usage(usage: Usage | None) -> str:
    sent = usage.model_dump(exclude_none=True) if usage else {}
    counts = ", ".join(f"{count:,} {USAGE_WORDS[name]}" for name, count in sent.items())
    return f"{counts} tokens" if counts else "unavailable"


def _describe_tools(outcome: Outcome) -> str:
    pending = outcome.pending_tool_call_ids
    if not pending:
        return f"{len(outcome.tool_calls):,}, none pending" if outcome.tool_calls else "none"
    names = ", ".join(pending[:MOST_PENDING_NAMED]) + ", ..." * (len(pending) > MOST_PENDING_NAMED)
    return one_line(f"{len(outcome.tool_calls):,}, with {len(pending):,} pending: {names}")
