"""One turn and its requests, as far as the wire shows them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from acp_turn.client.evidence import Evidence
from acp_turn.rpc.framing import Json
from acp_turn.wire.common import AnswerFacts
from acp_turn.wire.observed import has_usage
from acp_turn_model.common.stop_reasons import ENDING_FOR_TRIGGER
from acp_turn_tools.audit.decisions import WirePhase
from acp_turn_tools.audit.timeline import Timeline

MOST_REMEMBERED = 10_000  # of each: sessions, and a turn's closed tool calls
VERDICTS_AFTER_CANCEL = sorted({ending.verdict for ending in ENDING_FOR_TRIGGER.values()})

CANCEL = "session/cancel"
CLOSE = "session/close"
RESUME = "session/resume"
PERMISSION = "session/request_permission"

# An agent sends these for the sake of the response, so it waits for that response.
BLOCKING = frozenset({PERMISSION, "fs/read_text_file", "elicitation/create"})

_FORGOTTEN = Evidence(keep_text=False)  # shared by the turns that have ended, and never added to


class Spot(NamedTuple):
    """Where and when a frame was seen. Frames count from 1."""

    frame: int
    line: int | None
    t: float | None

    def __str__(self) -> str:
        if self.line is None:
            return f"frame {self.frame}"
        shares_lines = self.line < self.frame
        return f"line {self.line}, frame {self.frame}" if shares_lines else f"line {self.line}"

    def since(self, earlier: "Spot | None") -> float | None:
        if earlier is None or earlier.t is None or self.t is None:
            return None
        return round(self.t - earlier.t, 6)


@dataclass(eq=False, slots=True)
class Request:
    method: str
    at: Spot
    session: str | None
    turn: "WireTurn | None" = None
    is_open: bool = True
    withdrawn: Spot | None = None  # by `$/cancel_request`
    refusals: tuple[str, ...] = ()  # the options of a permission request that reject it

    @property
    def holds_up_its_turn(self) -> bool:
        """An agent that withdrew the request, talked on or answered was not waiting."""
        turn = self.turn
        if not turn or turn.end or turn.unordered:
            return False
        return self.method in BLOCKING and not self.withdrawn and turn.last_chunk < self.at.frame


@dataclass(eq=False, slots=True)
class WireTurn:
    number: int
    session: str | None
    start: Spot
    prompt_seen: bool
    timeline: Timeline | None = None
    protocol: int = 1
    evidence: Evidence = field(default_factory=lambda: Evidence(keep_text=False))
    end: Spot | None = None  # the answer
    stop: Spot | None = None  # the client's first attempt to stop the turn, of any kind
    cancel: Spot | None = None  # the first that binds the agent
    cancel_method: str = CANCEL
    cancel_doubt: str | None = None  # why that cancel may not cover this turn
    barrier: Spot | None = None  # the first response to a request sent behind the cancel
    cancel_read: str | None = None  # why the answer cannot have crossed the cancel
    waited_on: Request | None = None  # what the client answered only behind the cancel
    held_s: float = 0  # how long the client kept the agent waiting, behind the cancel
    has_output: bool = False  # content, a tool update or a request
    last_chunk: int = 0  # the last frame before the cancel that shows the model at work
    withdrawal: Spot | None = None  # `$/cancel_request` for the prompt
    idle_cancel: Spot | None = None  # a cancel between the last turn and this one
    next_prompt: Spot | None = None
    earlier_stop: Spot | None = None  # what stopped the session's last turn
    may_give_up: bool = False  # The client refused a permission, or tried to close the session.
    answered_cancelled: bool = False
    usage_was_sent: bool = False  # in the answer, though perhaps malformed
    cause: str | None = None  # why the agent says that it stopped
    waits_on: Request | None = None  # what holds it up as the log ends
    unordered: bool = False  # The log does not show how the two sides' frames lie to each other.
    mixed_with_replay: bool = False  # Some of its output may have been taken for history.
    frames_missing: bool = False
    started_by_agent: bool = False
    shares_ending_with: int | None = None  # the turn that the same idle ended, and has its usage
    cited: set[tuple[str, str, bool]] = field(default_factory=set)
    forgotten_tools: int = 0
    _kept_tools: int = 0

    @property
    def phase(self) -> WirePhase:
        return "cancel_sent" if self.cancel else "prompting"

    @property
    def witness(self) -> str | None:
        """What shows, by the order of frames, that the agent has read the cancel."""
        if not self.cancel_read and (request := self.waited_on) and not request.withdrawn:
            return f"the agent was waiting on {request.method}, answered behind the cancel"
        return self.cancel_read

    def add_update(self, update: Json) -> None:
        evidence = self.evidence
        tool = evidence.add_update(update)
        if tool and len(evidence.tools) > 2 * self._kept_tools + MOST_REMEMBERED:
            for id in [id for id, each in evidence.tools.items() if not each.is_open]:
                evidence.forget_tool(id)
                self.forgotten_tools += 1
            self._kept_tools = len(evidence.tools)

    def add_answer(self, answer: AnswerFacts, at: Spot, holder: Json) -> None:
        """`holder` is the result or the idle."""
        self.usage_was_sent = has_usage(holder)
        self.end, self.evidence.answer = at, answer
        self.answered_cancelled, self.cause = answer.answer == "cancelled", self.evidence.cause

    def forget_evidence(self) -> None:
        """The turn is reported. A session keeps it only to place the frames that trail it."""
        self.evidence = _FORGOTTEN

    def as_json(self) -> dict[str, Any]:
        """The outcome. A cancel does not say why it was sent, so it leaves two verdicts open."""
        answer = self.evidence.answer
        usage, usage_source = self.evidence.usage
        verdict, stop_condition = self.evidence.ending(None) if answer else ("unknown", None)
        possible = [verdict] if answer else []
        if self.stop and self.unordered and answer and not self.answered_cancelled:
            # The cancel may have come behind the answer, where it means nothing.
            possible = sorted({verdict, *VERDICTS_AFTER_CANCEL})
            verdict, stop_condition = "unknown", None
        elif self.stop:
            verdict, stop_condition = ENDING_FOR_TRIGGER["user"].verdict, None
            possible = [*VERDICTS_AFTER_CANCEL]
        error = answer and answer.error
        return {
            "turn": self.number,
            "protocol": self.protocol,
            "session": self.session,
            "place": str(self.start),
            "verdict": verdict,
            "possible_verdicts": possible,
            "stop_condition": stop_condition,
            "prompt_seen": self.prompt_seen,
            "started_by_agent": self.started_by_agent,
            "shares_ending_with": self.shares_ending_with,
            "frames_missing": self.frames_missing,
            "cancel_sent": self.stop is not None,
            "answered": answer is not None,
            "stop_reason": answer and answer.stop_reason,
            "cause": self.cause,
            "error": error and {"code": error.code, "message": error.message},
            "usage": usage,
            "usage_source": usage_source,
            "cost": self.evidence.cost and self.evidence.cost._asdict(),
            "tool_call_count": len(self.evidence.tools) + self.forgotten_tools,
            "pending_tool_call_ids": self.evidence.pending_tool_call_ids,
            "elapsed_s": self.end.since(self.start) if self.end and self.prompt_seen else None,
            "cancel_to_answer_s": self.end and self.end.since(self.stop),
        }
