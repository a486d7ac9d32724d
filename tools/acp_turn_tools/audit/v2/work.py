"""A session's prompts and its stretches of foreground work, as far as the wire shows them."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from acp_turn.client.evidence import Evidence
from acp_turn.wire.common import AnswerFacts
from acp_turn.wire.observed import Background
from acp_turn.wire.v2 import State
from acp_turn_tools.audit.faults import Fault
from acp_turn_tools.audit.sessions import Sessions, WireSession
from acp_turn_tools.audit.turn import Request, Spot, WireTurn


@dataclass(eq=False, slots=True)
class Work(WireTurn):
    """All that lies between two endings. It is a turn of its own only if no prompt claims it."""

    started: Spot | None = None  # its first active state, or the first sign of it in a partial log
    prompts: list["Prompt"] = field(default_factory=list)  # those that have claimed it
    answer: AnswerFacts | None = None  # Unlike the evidence, this outlasts the report.
    is_doubted: bool = False  # Its idle came straight behind `unknown`.
    open_tools: list[str] = field(default_factory=list)  # at its idle, and not in the background
    is_judged: bool = False
    owner: WireTurn | None = None  # the turn that has its usage and its findings, once it is judged
    faults: dict[tuple[str, bool], Fault] = field(default_factory=dict)  # Until then they wait.
    unclaimed_echoes: int = 0
    message_ids: dict[str | None, None] = field(default_factory=dict)  # the agent's latest
    last_begun: Spot | None = None  # the last time that it began a message or a tool call
    # A prompt that is inserted behind a cancel belongs to the work behind that cancel's idle.
    successor: "Work | None" = None
    predecessor: "Work | None" = None  # the other way, until the successor has started


@dataclass(eq=False, slots=True)
class Prompt(WireTurn):
    may_be_retry: bool = False
    sent_during_work: bool = False
    response: Spot | None = None
    message_id: str | None = None
    rejection: AnswerFacts | None = None
    echo: Spot | None = None
    guess: Work | None = None  # what ended first behind the ack, in case no echo comes


class Echo(NamedTuple):
    at: Spot
    work: Work
    first: Prompt | None = None  # the prompt whose ack was the first to name it


@dataclass(slots=True)
class WorkSession(WireSession):
    state: State | None = None  # None until the log shows it
    background: Background | None = None
    work: Work | None = None  # under way, or expected
    last: Work | None = None
    unjudged: deque[Work] = field(default_factory=deque)  # ended, but a prompt may yet claim them
    # These three are ordered sets, oldest first.
    running: dict[Prompt, None] = field(default_factory=dict)  # The client still waits on them.
    unplaced: dict[Prompt, None] = field(default_factory=dict)  # Their work is not known.
    unechoed: dict[Prompt, None] = field(default_factory=dict)  # unplaced, though acknowledged
    replay_is_complete: bool = False
    state_since_resume: bool = False  # A state has been reported behind the replay.
    closed: Spot | None = None  # the result of `session/close`
    close: Request | None = None  # that request, unless a resume has followed it

    @property
    def newest(self) -> Prompt | None:
        return next(reversed(self.running), None)

    @property
    def has_background(self) -> bool:
        return self.background is not None and not self.background.is_empty

    @property
    def is_busy(self) -> bool:
        return bool(self.work or self.unjudged or self.unplaced)


class WorkSessions(Sessions[WorkSession]):
    def _new(self, id: str | None) -> WorkSession:
        return WorkSession(id, state="idle" if self.from_the_start else None)

    def knows_state(self, session: WorkSession) -> bool:
        return session.state is not None and self.whole_since(session.seen_at)


def only_the_answer(answer: AnswerFacts | None) -> Evidence:
    """For a turn whose usage and tool calls are counted in another."""
    evidence = Evidence(keep_text=False)
    evidence.answer = answer and answer._replace(usage=None)
    return evidence
