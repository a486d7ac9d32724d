"""Runs a turn's user code apart from the reader, where it can harm nothing (P-callbacks)."""

import logging
from collections import deque
from collections.abc import Awaitable, Callable
from inspect import isawaitable
from math import inf
from typing import Any, TypeVar

import anyio
from anyio.lowlevel import checkpoint

from acp_turn.client.link import Link
from acp_turn.rpc.framing import Json
from acp_turn.rpc.writer import FRAME_OVERHEAD_BYTES
from acp_turn_model.common.vocabulary import Phase

# Each may be a plain or an async function.
UpdateCallback = Callable[[Json], object]
PhaseCallback = Callable[[Phase], object]

Reply = TypeVar("Reply")

MAX_BACKLOG_BYTES = 64 * 2**20
LONGEST_SLICE_S = 0.025  # how long plain callbacks may keep the timers waiting

logger = logging.getLogger("acp_turn")


class Callbacks:
    """One turn's tasks. They live in the connection's group, so the turn can leave them behind."""

    def __init__(
        self,
        link: Link,
        on_update: UpdateCallback | None,
        on_phase: PhaseCallback | None,
        on_task_ended: Callable[[], None],
    ) -> None:
        self.running = 0
        self.undelivered = 0
        self.progressed_at = -inf  # when the latest call of `on_update` or `on_phase` ended
        self._link = link
        self._on_update, self._on_phase, self._on_task_ended = on_update, on_phase, on_task_ended
        self._backlog: deque[tuple[Callable[[Any], object], Json | Phase, int]] = deque()
        self._backlog_bytes = 0
        self._delivering: anyio.CancelScope | None = None
        self._has_raised = False

    @property
    def is_delivering(self) -> bool:
        return self._delivering is not None

    def deliver(self, update: Json, size: int) -> None:
        if self._on_update:
            self.undelivered += 1
            if self._backlog_bytes <= MAX_BACKLOG_BYTES:
                self._post(self._on_update, update, size + FRAME_OVERHEAD_BYTES)

    def announce(self, phase: Phase) -> None:
        if self._on_phase:
            self._post(self._on_phase, phase, 0)

    def ask(
        self,
        work: Callable[[], Awaitable[Reply]],
        otherwise: Callable[[BaseException], Reply],
        on_reply: Callable[[Reply], None],
    ) -> anyio.CancelScope:
        """Run a request's handler. If it raises, `otherwise` gives the reply."""

        async def run() -> None:
            if scope.cancel_called:  # It was answered before this task could start.
                return
            try:
                reply = await work()
            except BaseException as error:
                self._tolerate(error)
                reply = otherwise(error)
            on_reply(reply)

        scope = self._start(run)
        return scope

    def abandon(self) -> list[Json]:
        """Deliver nothing more, and return the updates that were still waiting.

        A callback that resists is left to the connection.
        """
        waiting = [news for _, news, _ in self._backlog if isinstance(news, dict)]
        self._backlog.clear()
        if self._delivering:
            self._delivering.cancel()
        return waiting

    def _post(self, callback: Callable[[Any], object], news: Json | Phase, size: int) -> None:
        self._backlog.append((callback, news, size))
        self._backlog_bytes += size
        if self._delivering is None:
            self._delivering = self._start(self._deliver_backlog)

    async def _deliver_backlog(self) -> None:
        slice_ends = anyio.current_time() + LONGEST_SLICE_S
        while self._backlog:
            callback, news, size = self._backlog.popleft()
            self._backlog_bytes -= size
            self.undelivered -= type(news) is dict
            try:
                result = callback(news)
                if result is not None and isawaitable(result):
                    await result
            except BaseException as error:
                self._tolerate(error)
            self.progressed_at = anyio.current_time()
            if self.progressed_at > slice_ends and self._backlog:
                await checkpoint()
                slice_ends = anyio.current_time() + LONGEST_SLICE_S
        self._delivering = None

    def _start(self, function: Callable[[], Awaitable[None]]) -> anyio.CancelScope:
        async def run() -> None:
            try:
                await function()
            finally:
                self.running -= 1
                self._on_task_ended()

        self.running += 1
        return self._link.background.start(run)

    def _tolerate(self, error: BaseException) -> None:
        """Log a turn's first failure. Our own cancellation, an interrupt and an exit go on."""
        # On asyncio, awaiting another, cancelled task raises a cancellation that is not ours.
        stray = (
            isinstance(error, anyio.get_cancelled_exc_class())
            and anyio.current_effective_deadline() != -inf
        )
        if not (isinstance(error, Exception) or stray):
            raise error
        if not self._has_raised:
            self._has_raised = True
            logger.error("A callback raised. The turn goes on.", exc_info=error)
