"""What it takes to run either side of the reference on a script, through real JSON-RPC bytes."""

import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Self

from acp_turn_model.timed import frames, script
from acp_turn_model.timed.script import Json
from acp_turn_tools.replay.loops import LOOPS
from acp_turn_tools.replay.streams import Incoming, Outgoing


class ScriptedFailure(Exception):
    """What user code raises when the script says so. The reference's log leaves it out."""


def _is_unscripted(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], ScriptedFailure))


for name in ("acp_turn", "acp_turn.agent"):
    logging.getLogger(name).addFilter(_is_unscripted)


class Driver(ABC):
    """Like a timed machine, it has `apply` and `view`, and a method `_on_NAME` for each input."""

    def __init__(self, backend: str, **options: Any) -> None:
        self.arguments = {"backend": backend, **options}  # enough to make another like it
        self.loop = LOOPS[backend]()
        self.incoming = Incoming()
        self.outgoing = Outgoing(self._begin_write)
        self.written: list[Json] = []
        self.session_id = frames.SESSION
        self._real_ids: dict[str, Any] = {}  # by the placeholder that scripts use for each
        self.loop.run(self._set_up)
        self.written.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.loop.run(self._let_go)
        self.loop.close()

    def apply(self, step: script.ClientInput | script.AgentInput) -> None:
        self.loop.run(partial(self._apply, step))

    @abstractmethod
    def view(self) -> Json: ...

    @abstractmethod
    async def _set_up(self) -> None:
        """Start the reference, and open a session."""

    @abstractmethod
    async def _let_go(self) -> None:
        """Release the tasks that resist cancellation."""

    @abstractmethod
    def _placeholder(self, request: Json) -> str:
        """The id by which scripts know a request that the reference is sending."""

    async def _apply(self, step: script.ClientInput | script.AgentInput) -> None:
        if isinstance(step, script.Receive) and step.stalled:
            self.loop.jump(step.at)
        else:
            await self.loop.advance(step.at)
        if not isinstance(step, script.Wait):
            getattr(self, f"_on_{step.do}")(step)
        await self.loop.advance(step.at)

    async def _exchange(self, frame: Json) -> None:
        await self._apply(script.Receive(0, (frame,)))

    def _on_writes(self, step: script.Writes) -> None:
        self.outgoing.set_mode(step.mode)

    def _on_end_output(self, _: script.EndOutput) -> None:
        self.incoming.put(b"")

    def _on_receive(self, step: script.Receive) -> None:
        self.incoming.put("".join(f"{self._line(frame)}\n" for frame in step.frames).encode())

    def _line(self, frame: Json | str) -> str:
        if isinstance(frame, str):
            return frame
        if "method" not in frame:
            frame = frame | {"id": self._real_ids.get(frame["id"], frame["id"])}
        return json.dumps(frame).replace(frames.SESSION, self.session_id)

    def _begin_write(self, data: bytes) -> Callable[[], None]:
        frame = json.loads(data.decode().replace(self.session_id, frames.SESSION))
        if "method" in frame and "id" in frame:
            placeholder = self._placeholder(frame)
            self._real_ids[placeholder], frame["id"] = frame["id"], placeholder
        if error := frame.get("error"):
            assert isinstance(error["code"], int), f"an error needs a code: {frame}"
            assert isinstance(error["message"], str), f"an error needs a message: {frame}"
        return lambda: self.written.append({"at": self.loop.now_ms, "frame": frame})
