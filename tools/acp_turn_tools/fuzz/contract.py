"""What a driver prints. docs/porting.md has the contract, and `lockstep/port.py` the commands."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from acp_turn_model.timed.script import Json


class Reply(BaseModel):
    """A misspelt member is refused, since it would otherwise go unchecked."""

    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class Hello(Reply):
    features: list[str]


class Write(Reply):
    line: str
    at: float | None = None


class ClientView(Reply):
    writes: list[Write]
    outcomes: list[Json | Literal["refused"] | None]
    # Each of the others is compared only if the driver gives it.
    phase: str = ""
    answered: list[bool] = []
    phases_heard: list[list[str]] = []
    updates_delivered: list[int] = []
    callbacks_running: list[bool] = []
    handlers_running: list[Any] = []
    late_frames: list[int] = []
    late_dropped: list[int] = []
    late_usage: list[Json | None] = []
    undelivered: list[list[Json]] = []
    timers_left: int = 0
    caps: dict[str, float] = {}


class Engine(Reply):
    told_to_stop: bool
    child_causes: list[str]


class AgentView(Reply):
    writes: list[Write]
    engines: list[Engine]
    replies: dict[str, Literal["waiting", "result", "error", "lost", "given up"]]
    # Each of the others is compared only if the driver gives it.
    serving: bool = True
    failures_logged: int = 0
    timers_left: int = 0
    prompts: list[list[Json]] = []
    caps: dict[str, float] = {}
