"""What the timed client remembers of each turn and of each permission request."""

from collections import deque
from dataclasses import dataclass, field

from acp_turn_model.common.vocabulary import OPEN_TOOL_IDLE_PERIODS
from acp_turn_model.timed import script
from acp_turn_model.timed.evidence import Evidence, Usage
from acp_turn_model.timed.reading import member
from acp_turn_model.timed.script import Json


@dataclass(eq=False)
class TimedTurn:
    number: int
    options: script.Submit
    evidence: Evidence
    on_update: str
    last_activity: int = 0
    # What the callback has yet to get, with the size of each frame.
    unread: deque[tuple[Json, int]] = field(default_factory=deque)
    past_the_backlog: int = 0
    in_callback: bool = False
    delivered: int = 0
    undelivered: list[Json] = field(default_factory=list)
    late_usage: Usage | None = None
    sealed: bool = False
    tasks_stopped: bool = False
    connection_failed: bool = False
    abandoned_tasks: int = 0
    finished_at: float | None = None
    outcome: Json | None = None
    phases: list[str] = field(default_factory=list)

    @property
    def hears_phases(self) -> bool:
        return self.options.on_update == "returns"

    def idle_at(self, armed_at: float) -> float | None:
        """When the idle timer expires, unless something happens first."""
        idle, evidence = self.options.idle, self.evidence
        if idle is None:
            return None
        allowance = OPEN_TOOL_IDLE_PERIODS * idle
        tools = [evidence.updated_at[id] + allowance for id in evidence.open_tools]
        return max([max(armed_at, self.last_activity) + idle, *tools])


@dataclass(eq=False)
class Permission:
    request: Json
    tool_call: Json
    size: int
    turn: TimedTurn | None = None
    resists: bool = False

    @property
    def name(self) -> object:
        """How a script's inputs name its handler, which is not shown the request's id."""
        return member(self.tool_call.get("rawInput"), "request", object)

    @property
    def options(self) -> list[Json]:
        """Those that are on offer."""
        sent = member(self.request["params"], "options", list) or []
        return [each for each in sent if member(each, "optionId", str) is not None]

    @property
    def default_option(self) -> str | None:
        rejections = (
            option["optionId"]
            for kind in ("reject_once", "reject_always")
            for option in self.options
            if option.get("kind") == kind
        )
        return next(rejections, None)
