"""The caller's limits on a turn, and the arithmetic of when they expire. No I/O, and no clock."""

from collections import OrderedDict
from math import inf

from pydantic import BaseModel, ConfigDict, Field

from acp_turn.client.evidence import Tool
from acp_turn_model.common.vocabulary import (
    DEFAULT_CLEANUP_MS,
    LONGEST_DRAIN_MS,
    OPEN_TOOL_IDLE_PERIODS,
    Trigger,
)

ROUNDING_S = 1e-6  # Sums of decimal seconds that should be equal differ by less than this.


class Deadlines(BaseModel):
    """Limits on one turn, in seconds. `wall` and `idle` are off unless set."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    wall: float | None = Field(default=None, ge=0)
    idle: float | None = Field(default=None, gt=0)
    cleanup: float = Field(default=DEFAULT_CLEANUP_MS / 1000, ge=0)

    @property
    def drain(self) -> float:  # P-budget
        return min(LONGEST_DRAIN_MS / 1000, self.cleanup / 2)

    @property
    def grace(self) -> float:
        return self.cleanup - self.drain


class Timers:
    """When one turn's wall and idle deadlines fall. Only that turn reads them (C-stale-trigger)."""

    def __init__(self, deadlines: Deadlines, submitted_at: float) -> None:
        self.active_at = submitted_at
        self.wall_at = inf if deadlines.wall is None else submitted_at + deadlines.wall  # P-wall
        self._idle = inf if deadlines.idle is None else deadlines.idle
        self._open_tools: OrderedDict[str, float] = OrderedDict()  # by last update, oldest first

    def tool_updated(self, tool: Tool, now: float) -> None:
        self._open_tools.pop(tool.id, None)
        if tool.is_open:
            self._open_tools[tool.id] = now

    def next_expiry(self, now: float, *, owing_permission: bool) -> tuple[float, Trigger]:
        idle_at = self.active_at + self._idle  # P-idle
        if owing_permission:  # P-idle-permission
            idle_at = inf
        elif self._open_tools:  # P-idle-tool
            newest = next(reversed(self._open_tools.values()))
            idle_at = max(idle_at, newest + OPEN_TOOL_IDLE_PERIODS * self._idle)
        if self.wall_at <= max(idle_at, now) + ROUNDING_S:  # P-tie-wall
            return self.wall_at, "wall"
        return idle_at, "idle"
