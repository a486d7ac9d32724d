"""What it takes to run either side of the reference on a script, through real JSON-RPC bytes."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import closing
from functools import partial

from acp_turn_model.common.caps import Caps
from acp_turn_model.timed import script
from acp_turn_model.timed.script import Json
from acp_turn_tools.lockstep.caps import handed
from acp_turn_tools.lockstep.loops import CLOSING_MS, LOOPS, Job
from acp_turn_tools.lockstep.port import Command, Read
from acp_turn_tools.lockstep.streams import ScriptedInput, ScriptedOutput

LOGGERS = [logging.getLogger(name) for name in ("acp_turn", "acp_turn.agent")]


class ScriptedFailure(Exception):
    """What user code raises when the script says so."""


class Reference(ABC):
    """A driver in this process. It has a method `_on_NAME` for each command."""

    def __init__(self, backend: str, caps: Caps | None) -> None:
        self._caps = caps or {}
        self.loop = LOOPS[backend]()
        self.incoming = ScriptedInput()
        self.outgoing = ScriptedOutput(self._begin_write)
        self.writes: list[Json] = []
        self.logged: list[object] = []
        self._run(self._start)

    def close(self) -> None:
        async def let_go() -> None:
            self._let_go()
            await self.loop.advance(self.loop.now_ms + CLOSING_MS)

        with closing(self.loop):
            self._run(let_go)

    def obey(self, command: Command) -> Json:
        self._run(partial(self._obey, command))
        return {"writes": self.writes, **self._view()} | self._caps_view

    @abstractmethod
    def _view(self) -> Json: ...

    @abstractmethod
    async def _start(self) -> None:
        """Start the reference on the two streams."""

    @abstractmethod
    def _let_go(self) -> None:
        """Release the tasks that resist cancellation."""

    def _run(self, job: Job) -> None:
        """The reference logs what user code raises. Any but a scripted failure is a fault."""
        for logger in LOGGERS:
            logger.addFilter(self._keep_from_log)
        try:
            with handed(self._caps) as in_force:
                self._caps_view = {"caps": in_force} if in_force else {}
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

    async def _obey(self, command: Command) -> None:
        if isinstance(command, Read) and command.stalled:
            self.loop.jump(command.at)
        else:
            await self.loop.advance(command.at)
        if not isinstance(command, script.Wait):
            getattr(self, f"_on_{command.do}")(command)
        await self.loop.advance(command.at)

    def _on_writes(self, step: script.Writes) -> None:
        self.outgoing.set_mode(step.mode)

    def _on_end_output(self, _: script.EndOutput) -> None:
        self.incoming.put(b"")

    def _on_read(self, command: Read) -> None:
        if command.hex:
            self.incoming.put(bytes.fromhex(command.hex))

    def _begin_write(self, data: bytes) -> Callable[[], None]:
        write: Json = {"line": data.decode(), "at": None}
        self.writes.append(write)
        return lambda: write.update(at=self.loop.now_ms)
