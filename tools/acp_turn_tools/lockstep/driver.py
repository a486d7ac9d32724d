"""What it takes to run either side of the reference on a script, through real JSON-RPC bytes."""

import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any, Self

from acp_turn_model.timed import agent_script, frames, script
from acp_turn_model.timed.script import Json
from acp_turn_tools.lockstep.loops import CLOSING_MS, LOOPS, Job
from acp_turn_tools.lockstep.streams import ScriptedInput, ScriptedOutput

LOGGERS = [logging.getLogger(name) for name in ("acp_turn", "acp_turn.agent")]


class ScriptedFailure(Exception):
    """What user code raises when the script says so."""


class Driver(ABC):
    """Like a timed machine, it has `apply` and `view`, and a method `_on_NAME` for each input."""

    def __init__(self, backend: str, **options: Any) -> None:
        self.arguments = {"backend": backend, **options}  # enough to make another like it
        self.loop = LOOPS[backend]()
        self.incoming = ScriptedInput()
        self.outgoing = ScriptedOutput(self._begin_write)
        self.written: list[Json] = []
        self.logged: list[object] = []
        self.session_id = frames.SESSION
        self._real_ids: dict[str, Any] = {}  # by the placeholder that scripts use for each
        self.loop.run(self._set_up)
        self.written.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        async def let_go() -> None:
            self._let_go()
            await self.loop.advance(self.loop.now_ms + CLOSING_MS)

        with closing(self.loop):
            self._run(let_go)

    def apply(self, step: script.ClientInput | agent_script.AgentInput) -> None:
        self._run(partial(self._apply, step))

    @abstractmethod
    def view(self) -> Json: ...

    @abstractmethod
    async def _set_up(self) -> None:
        """Start the reference, and open a session."""

    @abstractmethod
    def _let_go(self) -> None:
        """Release the tasks that resist cancellation."""

    @abstractmethod
    def _placeholder(self, request: Json) -> str:
        """The id by which scripts know a request that the reference is sending."""

    def _run(self, job: Job) -> None:
        """The reference logs what user code raises. Any but a scripted failure is a fault."""
        for logger in LOGGERS:
            logger.addFilter(self._keep_from_log)
        try:
            self.loop.run(job)
        finally:
            for logger in LOGGERS:
                logger.removeFilter(self._keep_from_log)
        for error in self.logged:  # A `ValueError` is for a choice that is not on offer.
            assert isinstance(error, ScriptedFailure | ValueError), (
                f"the reference logged {error!r}"
            )

    def _keep_from_log(self, record: logging.LogRecord) -> bool:
        self.logged.append(record.exc_info[1] if record.exc_info else record.getMessage())
        return False

    async def _apply(self, step: script.ClientInput | agent_script.AgentInput) -> None:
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
