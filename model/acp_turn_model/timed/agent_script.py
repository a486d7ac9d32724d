"""The inputs that only an agent's script has. `script.py` says how a script is played."""

from dataclasses import dataclass
from typing import Literal

from acp_turn_model.common.vocabulary import Cause
from acp_turn_model.timed.script import EndOutput, Input, Json, Receive, Wait, Writes

# What the client does before the first input. It initializes and opens the session, and with
# `token_usage` it opts in to those updates. With `none`, it does nothing.
SetUp = Literal["plain", "token_usage", "none"]


@dataclass(frozen=True)
class Emit(Input):
    """The engine of this turn, or a task that outlived it, has a `session/update` to send."""

    turn: int
    update: Json
    do: Literal["emit"] = "emit"


@dataclass(frozen=True)
class Ask(Input):
    """As `emit`, for a permission request. The id `$request-N` stands for the Nth that is sent."""

    turn: int
    do: Literal["ask"] = "ask"


@dataclass(frozen=True)
class GiveUp(Input):
    """The task that made this request stops waiting for the response, as after its own timeout."""

    request: str
    do: Literal["give_up"] = "give_up"


@dataclass(frozen=True)
class Spend(Input):
    """The innermost running agent makes a model call that costs this much.

    If a limit forbids the call, that agent stops. With `goes_on`, it ignores the refusal.
    """

    input_tokens: int
    output_tokens: int
    cached_read_tokens: int | None = None
    cached_write_tokens: int | None = None
    thought_tokens: int | None = None
    goes_on: bool = False
    do: Literal["spend"] = "spend"


@dataclass(frozen=True)
class Delegate(Input):
    """The innermost running agent starts a child, and waits for it."""

    do: Literal["delegate"] = "delegate"


@dataclass(frozen=True)
class Stop(Input):
    """The innermost running agent stops. `error` is an exception, which stops its parents too.

    An engine that was told to stop goes on, as if cleaning up, until this input.
    """

    cause: Cause
    do: Literal["stop"] = "stop"


AgentInput = Wait | Receive | Writes | EndOutput | Emit | Ask | GiveUp | Spend | Delegate | Stop
