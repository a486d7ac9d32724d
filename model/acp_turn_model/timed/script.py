"""A script is a list of inputs, each at a time in whole milliseconds.

Before an input, every timer that is due by then fires. After it, everything happens that can happen
without more time. An input with nothing to act on, such as an abort with no turn, does nothing.

Here are the inputs that both sides take, and the client's own. `agent_script.py` has the agent's.
"""

import json
from dataclasses import dataclass, fields
from typing import Any, Literal

from acp_turn_model.common.vocabulary import DEFAULT_CLEANUP_MS

Json = dict[str, Any]


def brief(value: Any) -> str:
    """A value for a story. A frame loses the members that every frame has."""
    return (
        json.dumps(value)
        .replace('"jsonrpc": "2.0", ', "")
        .replace('"sessionId": "session-1", ', "")
    )


@dataclass(frozen=True)
class Input:
    at: int

    def __str__(self) -> str:
        values = vars(self)
        given = [field.name for field in fields(self)[1:] if values[field.name] != field.default]
        details = [f"{name}={brief(values[name])}" for name in given]
        return " ".join([f"{self.at:>6} ms ", values["do"], *details])


@dataclass(frozen=True)
class Wait(Input):
    """Only time passes."""

    do: Literal["wait"] = "wait"


@dataclass(frozen=True)
class Receive(Input):
    """The peer writes these frames in one piece. A string is a line that is not a frame.

    With `stalled`, the event loop has not run since the input before, so the frames are already
    waiting when the timers that fell due in between fire.

    The last `held` bytes of the last line, counting its line feed, stay on the way until the next
    `receive`, which may have no frames. If the output ends first, they never arrive.

    With the `encoding` latin-1, each character of a string is one byte, so it need not be UTF-8.
    """

    frames: tuple[Json | str, ...]
    stalled: bool = False
    held: int = 0
    encoding: Literal["utf-8", "latin-1"] = "utf-8"
    do: Literal["receive"] = "receive"


@dataclass(frozen=True)
class Writes(Input):
    """From now on our writes succeed (`flow`), block (`stall`) or fail (`fail`).

    That goes for a write that is blocked now, too. `finish_one` and `fail_one` end just that one.
    """

    mode: Literal["flow", "stall", "fail", "finish_one", "fail_one"]
    do: Literal["writes"] = "writes"


@dataclass(frozen=True)
class EndOutput(Input):
    """The peer closes its output."""

    do: Literal["end_output"] = "end_output"


@dataclass(frozen=True)
class Submit(Input):
    """The caller submits the prompt "turn N". Turns count from 1, refused ones included.

    `on_update` is what the update callback does. One that `blocks` waits for a `release` or its
    own cancellation, and one that `resists` waits for a `release` alone.
    """

    wall: int | None = None
    idle: int | None = None
    cleanup: int = DEFAULT_CLEANUP_MS
    on_update: Literal["absent", "returns", "raises", "blocks", "resists"] = "absent"
    do: Literal["submit"] = "submit"


@dataclass(frozen=True)
class Cancel(Input):
    """The user cancels this turn. If it has yet to be submitted, that happens as soon as it is."""

    turn: int
    do: Literal["cancel"] = "cancel"


@dataclass(frozen=True)
class Abort(Input):
    """The task that waits for the running turn is cancelled."""

    do: Literal["abort"] = "abort"


@dataclass(frozen=True)
class Decide(Input):
    """The permission handler for this request selects an option. With none, it raises.

    `request` is what the request has at `toolCall.rawInput.request`. If several running handlers
    have the same, the oldest decides.
    """

    request: str | int
    option: str | None
    do: Literal["decide"] = "decide"


@dataclass(frozen=True)
class Resist(Input):
    """The permission handler for this request will ignore cancellation, until it decides."""

    request: str | int
    do: Literal["resist"] = "resist"


@dataclass(frozen=True)
class Release(Input):
    """This turn's update callback returns, and returns at once from now on.

    With `once`, only the call that is under way returns.
    """

    turn: int
    once: bool = False
    do: Literal["release"] = "release"


ClientInput = (
    Wait | Receive | Writes | EndOutput | Submit | Cancel | Abort | Decide | Resist | Release
)
