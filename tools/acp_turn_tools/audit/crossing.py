"""Did the agent have the cancel before it answered, or did the two cross on the wire?

A cancel is never acknowledged, so an answer other than `cancelled` proves nothing by itself: the
turn may have ended while the cancel was on its way. The audit and `test-agent` both ask here.

A barrier is a request that the client sent behind the cancel. Its response shows that the agent's
reader is past the cancel, but not that the handler has run. SDKs start a task for each message, so
an answer just behind that response may have been decided first. Only one well behind it counts.
"""

from typing import NamedTuple, Self

from acp_turn.wire.common import AnswerFacts


class Margins(NamedTuple):
    """The seconds by which an honest answer may trail the cancel, and a barrier's response."""

    crossing: float
    overtaking: float

    @classmethod
    def for_round_trip(cls, seconds: float) -> Self:
        """For a link that was measured, and whose frames were timed as they passed."""
        return cls(crossing=0.5 + 2 * seconds, overtaking=0.25 + 2 * seconds)


# A log does not say how slow its link or its logger was, so a cancel gets longer to arrive. The
# barrier's response and the answer take the same way, so that delay does not come between them.
IN_A_LOG = Margins.for_round_trip(0)._replace(crossing=2.0)


def why_not_crossed(
    answer: AnswerFacts | None,
    margins: Margins,
    *,
    after_cancel: float | None,
    after_barrier: float | None,
    witness: str | None = None,
) -> str | None:
    """What shows that the agent had the cancel first, or None if the two may have crossed.

    The answer came `after_cancel` seconds behind the cancel, and `after_barrier` seconds behind a
    barrier's response. None stands for a time that is unknown. `witness` is a proof that the caller
    has from the order of frames alone.
    """
    if answer and answer.answer == "error_cancelled":
        return "this error itself says that the request was cancelled"
    if after_barrier is not None and after_barrier > margins.overtaking:
        return f"it had responded to a request behind the cancel {after_barrier:.2f} s earlier"
    if not witness and after_cancel is not None and after_cancel > margins.crossing:
        return f"it came {after_cancel:.2f} s later, too late to have crossed the cancel"
    return witness
