"""Judge the usage with which a turn ends (P-agent-usage)."""

from collections.abc import Iterator
from itertools import product

from acp_turn.wire.common import AnswerFacts, Counts
from acp_turn_tools.audit.faults import Fault
from acp_turn_tools.audit.turn import WireTurn

RULE = "P-agent-usage"

# Agents differ on whether input and output already hold these, so a total may add any of them.
EXTRAS = ("thought_tokens", "cached_read_tokens", "cached_write_tokens")


def faults_in(turn: WireTurn, answer: AnswerFacts, *, frames_lost: bool) -> Iterator[Fault]:
    usage, _ = turn.evidence.usage
    if turn.usage_was_sent and answer.usage is None:
        seen = "a malformed usage, which a client must ignore"
        yield Fault(RULE, "agent", seen, "counts that are whole numbers, zero or more")
    elif usage is None:
        if turn.cancel and not frames_lost and (turn.answered_cancelled or not turn.unordered):
            yield Fault(RULE, "agent", "no usage for a cancelled turn", "what it had spent so far")
    elif any(usage.values()):
        yield from _unexplained_total(usage)
    elif turn.has_output:
        # An agent can answer a slash command with text, and without calling its model.
        certain = bool(turn.cancel or turn.evidence.tools)
        allowed = "what the turn has spent, or no usage if that is unknown"
        yield Fault(RULE, "agent", "a usage of zero, for a turn that had output", allowed, certain)


def _unexplained_total(usage: Counts) -> Iterator[Fault]:
    try:
        total, least = usage["total_tokens"], usage["input_tokens"] + usage["output_tokens"]
    except KeyError:
        return
    if total == least:
        return
    extras = [usage[name] for name in EXTRAS if name in usage]
    if total - least not in map(sum, product(*((0, count) for count in extras))):
        most = least + sum(extras)
        parts = f"{least}" if least == most else f"{least} to {most}"
        seen = f"a total of {total} tokens, whose parts add up to {parts}"
        # A count that was not sent could make up what is lacking.
        certain = total < least or len(extras) == len(EXTRAS)
        yield Fault(RULE, "agent", seen, "a total that its parts explain", certain)
