"""Plays one case: each input at its time, but never before what the client owes ahead of it."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

import anyio

from acp_turn.rpc.framing import Json
from acp_turn.rpc.tasks import Bell
from acp_turn_model.common.caps import Caps
from acp_turn_model.timed import script
from acp_turn_tools.conformance.client.adapter import Adapter, open_adapter
from acp_turn_tools.conformance.client.case import Case, Due, DueFrame, Quirk, Response
from acp_turn_tools.conformance.client.scripted_agent import (
    HANDSHAKE,
    PADDING,
    Heard,
    ScriptedAgent,
    open_agent,
)
from acp_turn_tools.conformance.client.starvation import Starvation
from acp_turn_tools.conformance.results import Frame

PATIENCE_MS = 3000  # how long past its time a frame or an outcome is waited for
LINGER_MS = 300  # how long a case goes on listening for a frame that must not come
LONGEST_CLOSE_S = 8  # for the two short waits of P-close


class Play:
    def __init__(self, adapter: Adapter, agent: ScriptedAgent, bell: Bell, timeout: float) -> None:
        self.adapter, self.agent = adapter, agent
        self.zero = self.ended = anyio.current_time()
        self.overdue: Due | None = None  # what never came, and so cut the case short
        self.heard: list[Heard] = []  # up to the end of the case
        self.left_a_process = False
        self.closed_at = 0.0  # when the adapter was told to close
        self.was_slow_to_close = False
        self.lost_patience = False  # whether a wait for the client ran out
        self._starvation = Starvation(adapter.pid)  # until the client says which process it is
        self.lag = 0.0  # the longest that a command took to hand over
        self.submitted: dict[int, float] = {}  # when each turn was
        self._bell, self._timeout = bell, timeout
        self._padding = ""

    def ms(self, time: float) -> int:
        """A time on the script's clock."""
        return round(1000 * (time - self.zero))

    @property
    def trace(self) -> tuple[Frame, ...]:
        """Its times are the script's too, so the handshake's are negative."""
        return tuple((time - self.zero, who, line) for time, who, line in self.agent.traffic)

    async def start(self, handler: str, caps: Caps | None = None, **more: object) -> list[str]:
        """Have the adapter open a session. Returns its features."""
        await self._tell_to_start(handler, caps, **more)
        deadline = anyio.current_time() + self._timeout
        await self._wait(lambda: self.adapter.features is not None, deadline)
        if self.adapter.features is None:
            raise self.adapter.failure(f"the adapter printed no features in {self._timeout:g} s")
        if "session/new" not in self.agent.handshake:
            raise self.adapter.failure("the adapter printed its features before it had a session")
        return self.adapter.features

    async def start_case(self, case: Case) -> None:
        if case.vector.falls_back:
            self.agent.response_to_v2 = case.declining
        if case.speaks_early and isinstance(first := case.vector.inputs[0], script.Receive):
            self.agent.early_frames = first.frames
        await self.start(case.handler, case.vector.caps)

    async def start_badly(self, responses: Mapping[str, Response], caps: Caps) -> None:
        """Fail the handshake, and wait until the client has gone on or given up."""
        self.agent.responses, self.adapter.may_exit = HANDSHAKE | dict(responses), True
        if "initialize" in responses:
            self.agent.response_to_v2 = None
        await self._tell_to_start("none", caps)

        def has_begun() -> bool:
            # A client whose deadline is short may give up before its agent has read anything.
            has_given_up = bool(self.adapter.ending) and (bool(caps) or is_missing)
            return has_given_up or responses.keys() <= self.agent.handshake.keys()

        def has_ended() -> bool:
            is_gone = (self.agent.is_gone or not self.agent.client_pid) and bool(
                self.adapter.ending
            )
            return is_gone or self.adapter.features is not None

        is_missing = self.agent.quirk == "missing"
        if not await self._wait(has_begun, anyio.current_time() + self._timeout):
            method = next(iter(responses))
            raise self.adapter.failure(
                "the adapter has not exited" if is_missing else f"the client sent no {method}"
            )
        self._starvation = Starvation(self.agent.client_pid)
        await self._wait(has_ended, anyio.current_time() + LONGEST_CLOSE_S)

    async def _tell_to_start(self, handler: str, caps: Caps | None, **more: object) -> None:
        command = {"do": "start", "agent": self.agent.command, "handler": handler, **more}
        if self.agent.protocol != 1:  # An adapter of v1 need not know this member.
            command["protocol"] = self.agent.protocol
        await self.tell(command | ({"caps": caps} if caps else {}))

    async def starved(self) -> float:
        """For how many seconds of the case the machine has kept the client from running."""
        return await self._starvation.seconds()

    def begin(self) -> None:
        self.zero = anyio.current_time()
        self._starvation = Starvation(self.agent.client_pid)

    def end(self) -> None:
        self.ended, self.heard = anyio.current_time(), list(self.agent.heard)

    async def run(self, case: Case) -> None:
        self.begin()
        try:
            for step in case.inputs:
                if not await self._reach(step.at, case.dues):
                    return
                if step is case.inputs[-1] and case.closing in ("mid_turn", "early"):
                    await self.adapter.close_input()
                    if case.closing == "mid_turn":
                        break
                    if case.quirk == "last_words":
                        await self.wait_for(lambda: bool(self.agent.farewells))
                    else:  # The close must have begun.
                        await self.sleep_until(step.at + LINGER_MS)
                if isinstance(step, script.Decide) and "P-permission-declined" in case.shows:
                    await self.tell({"do": "decide", "request": step.request, "cancelled": True})
                else:
                    await self.give(step)
            await self._reach(case.ends_at + LINGER_MS, case.dues)
        finally:
            self.end()

    async def close(self, *, by_killing: bool = False, at_once: bool = False) -> None:
        """Have the adapter close its connection, and print its outcomes again."""
        await self.starved()
        self.closed_at = anyio.current_time()
        self.agent.exit_if_not_reading()
        if by_killing:
            self.adapter.may_exit = True
            await self.tell({"do": "die"})
        else:
            await self.adapter.close_input()
        if self.agent.quirk in ("stubborn", "orphan"):
            deadline = anyio.current_time() + LONGEST_CLOSE_S
            self.left_a_process = not await self._wait(lambda: self.agent.is_gone, deadline)
            if self.left_a_process or by_killing:
                return
        elif at_once:
            deadline = anyio.current_time() + LONGEST_CLOSE_S
            if not await self._wait(lambda: bool(self.adapter.ending), deadline):
                self.was_slow_to_close = True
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
        await self.sleep_until(at)
        return True

    async def sleep_until(self, at: int) -> None:
        await self._wait(lambda: False, self.zero + at / 1000, is_owed=False)

    async def wait_for(self, condition: Callable[[], bool]) -> bool:
        return await self._wait(condition, anyio.current_time() + PATIENCE_MS / 1000)

    async def _wait_for(self, due: Due) -> bool:
        def has_come() -> bool:
            if isinstance(due, DueFrame):
                return due.index < len(self.agent.heard)
            return due.number in self.adapter.reports

        start = max(anyio.current_time(), self.zero + due.at / 1000)
        return await self._wait(has_come, start + PATIENCE_MS / 1000)

    async def _wait(
        self, condition: Callable[[], bool], deadline: float, *, is_owed: bool = True
    ) -> bool:
        with anyio.CancelScope(deadline=deadline):
            while not (condition() or self.adapter.fault):
                await self._bell.wait()
        if self.adapter.fault:
            raise self.adapter.failure(self.adapter.fault)
        self.lost_patience |= is_owed and not condition()
        return condition()

    async def tell(self, command: Json) -> None:
        began = anyio.current_time()
        with anyio.move_on_after(self._timeout) as waiting:
            await self.adapter.tell(command)
        if waiting.cancelled_caught:
            raise self.adapter.failure("the adapter stopped reading its input")
        if self.submitted:
            self.lag = max(self.lag, anyio.current_time() - began)

    async def give(self, step: script.ClientInput) -> None:
        match step:
            case script.Receive(frames=(dict(request),)) if self._padding:
                long_request = request | {"id": request["id"] + self._take_padding()}
                await self.give(replace(step, frames=(long_request,)))
            case script.Receive():
                self.lost_patience |= not await self.agent.write(step, PATIENCE_MS / 1000)
            case script.EndOutput():
                await self.agent.end_output(self._timeout)
            case script.Writes(mode="fail"):
                self.agent.close_input()
            case script.Writes(mode="flow"):
                self.agent.resume_reading()
            case script.Writes():
                self.agent.stop_reading()
                self._padding = PADDING
            case script.Submit():
                await self._submit(step)
            case script.Cancel():
                await self.tell({"do": "cancel", "turn": step.turn})
            case script.Decide():
                is_named = "decisions" in (self.adapter.features or ())
                request = {"request": step.request} if is_named else {}
                await self.tell({"do": "decide", "option": step.option, **request})
            case script.Release():
                await self.tell({"do": "release", "turn": step.turn, "once": step.once})
            case script.Abort():
                reports = self.adapter.reports
                refused = {turn for turn, (_, line) in reports.items() if line["outcome"] is None}
                turn = max(self.submitted.keys() - refused, default=len(self.submitted))
                await self.tell({"do": "abort", "turn": turn})

    async def _submit(self, step: script.Submit) -> None:
        turn = len(self.submitted) + 1
        self.submitted[turn] = anyio.current_time()
        command = {"do": "submit", "turn": turn, "prompt": f"turn {turn}{self._take_padding()}"}
        command |= {"wall": step.wall, "idle": step.idle, "cleanup": step.cleanup}
        await self.tell(
            command | ({} if step.on_update == "absent" else {"on_update": step.on_update})
        )

    def _take_padding(self) -> str:
        """What makes the first frame after a stall so long that its write blocks."""
        padding, self._padding = self._padding, ""
        return padding


@asynccontextmanager
async def open_play(
    argv: Sequence[str], timeout: float, quirk: Quirk = "none", protocol: int = 1
) -> AsyncIterator[Play]:
    bell = Bell()
    async with (
        open_agent(quirk, protocol, bell.ring) as agent,
        open_adapter(argv, bell.ring) as adapter,
    ):
        yield Play(adapter, agent, bell, timeout)
