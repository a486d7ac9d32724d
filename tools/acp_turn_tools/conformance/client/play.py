"""Plays one case: each input at its time, but never before what the client owes ahead of it."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

import anyio

from acp_turn.rpc.framing import Json
from acp_turn.rpc.tasks import Bell
from acp_turn_model.timed import script
from acp_turn_tools.conformance.client.adapter import Adapter, open_adapter
from acp_turn_tools.conformance.client.cases import Case, Due, DueFrame, Quirk
from acp_turn_tools.conformance.client.scripted_agent import Heard, ScriptedAgent, open_agent
from acp_turn_tools.conformance.results import Frame

PATIENCE_MS = 3000  # how long past its time a frame or an outcome is waited for
LINGER_MS = 300  # how long a case goes on listening for a frame that must not come
LONGEST_CLOSE_S = 8  # for the two short waits of P-close
PADDING = " " * 2**20  # more than a pipe, a socket pair or a stream's buffer takes unread


class Play:
    def __init__(self, adapter: Adapter, agent: ScriptedAgent, bell: Bell, timeout: float) -> None:
        self.adapter, self.agent = adapter, agent
        self.zero = self.ended = anyio.current_time()
        self.overdue: Due | None = None  # what never came, and so cut the case short
        self.heard: list[Heard] = []  # up to the end of the case
        self.left_a_process = False
        self._bell, self._timeout = bell, timeout
        self._turns = 0
        self._padding = ""

    def ms(self, time: float) -> int:
        """A time on the script's clock."""
        return round(1000 * (time - self.zero))

    @property
    def trace(self) -> tuple[Frame, ...]:
        """Its times are the script's too, so the handshake's are negative."""
        return tuple((time - self.zero, who, line) for time, who, line in self.agent.traffic)

    async def start(self, handler: str) -> list[str]:
        """Have the adapter open a session. Returns its features."""
        await self._tell({"do": "start", "agent": self.agent.command, "handler": handler})
        deadline = anyio.current_time() + self._timeout
        await self._wait(lambda: self.adapter.features is not None, deadline)
        if self.adapter.features is None:
            raise self.adapter.failure(f"the adapter printed no features in {self._timeout:g} s")
        if not self.agent.has_session:
            raise self.adapter.failure("the adapter printed its features before it had a session")
        return self.adapter.features

    async def run(self, case: Case) -> None:
        self.zero = anyio.current_time()
        try:
            for step in case.inputs:
                if not await self._reach(step.at, case.dues):
                    return
                await self._give(step)
            await self._reach(case.ends_at + LINGER_MS, case.dues)
        finally:
            self.ended, self.heard = anyio.current_time(), list(self.agent.heard)

    async def close(self) -> None:
        """Have the adapter close its connection, and print its outcomes again."""
        self.agent.exit_if_not_reading()
        await self.adapter.close_input()
        if self.agent.quirk == "stubborn":
            deadline = anyio.current_time() + LONGEST_CLOSE_S
            if not await self._wait(lambda: self.agent.is_gone, deadline):
                self.left_a_process = True
                return
        if not await self._wait(
            lambda: bool(self.adapter.ending), anyio.current_time() + self._timeout
        ):
            raise self.adapter.failure(
                f"the adapter had not exited {self._timeout:g} s after the end of its input"
            )
        if missing := self.adapter.reports.keys() - self.adapter.final_reports.keys():
            raise self.adapter.failure(
                f"turn {min(missing)} was not printed again after the close: {self.adapter.ending}"
            )

    async def _reach(self, at: int, dues: Sequence[Due]) -> bool:
        """Wait for all that is due before this time, and then for the time itself."""
        for due in (each for each in dues if each.at < at):
            if not await self._wait_for(due):
                self.overdue = due
                return False
        await self._wait(lambda: False, self.zero + at / 1000)
        return True

    async def _wait_for(self, due: Due) -> bool:
        def has_come() -> bool:
            if isinstance(due, DueFrame):
                return due.index < len(self.agent.heard)
            return due.number in self.adapter.reports

        start = max(anyio.current_time(), self.zero + due.at / 1000)
        return await self._wait(has_come, start + PATIENCE_MS / 1000)

    async def _wait(self, condition: Callable[[], bool], deadline: float) -> bool:
        with anyio.CancelScope(deadline=deadline):
            while not (condition() or self.adapter.fault):
                await self._bell.wait()
        if self.adapter.fault:
            raise self.adapter.failure(self.adapter.fault)
        return condition()

    async def _tell(self, command: Json) -> None:
        with anyio.move_on_after(self._timeout):
            return await self.adapter.tell(command)
        raise self.adapter.failure("the adapter stopped reading its input")

    async def _give(self, step: script.ClientInput) -> None:
        match step:
            case script.Receive():
                await self.agent.write(step.frames, PATIENCE_MS / 1000)
            case script.EndOutput():
                await self.agent.end_output()
            case script.Writes(mode="fail"):
                self.agent.close_input()
                self._padding = ""
            case script.Writes():
                self.agent.stop_reading()
                self._padding = PADDING
            case script.Submit():
                self._turns += 1
                prompt = f"turn {self._turns}{self._padding}"
                deadlines = {"wall": step.wall, "idle": step.idle, "cleanup": step.cleanup}
                await self._tell(
                    {"do": "submit", "turn": self._turns, "prompt": prompt, **deadlines}
                )
            case script.Cancel():
                await self._tell({"do": "cancel", "turn": step.turn})
            case script.Decide():
                await self._tell({"do": "decide", "option": step.option})
            case script.Abort():
                await self._tell({"do": "abort", "turn": self._turns})


@asynccontextmanager
async def open_play(
    argv: Sequence[str], timeout: float, quirk: Quirk = "none"
) -> AsyncIterator[Play]:
    bell = Bell()
    async with open_agent(quirk, bell.ring) as agent, open_adapter(argv, bell.ring) as adapter:
        yield Play(adapter, agent, bell, timeout)
