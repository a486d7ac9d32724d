"""Event loops on a virtual clock, which ordinary code runs one job at a time.

Nothing runs between jobs, and time passes only when a job says so.
"""

import asyncio
import selectors
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Awaitable, Callable
from math import ceil, inf
from typing import Any

import anyio
import trio
import trio.testing
from anyio.lowlevel import checkpoint

# A millisecond, rounded to a binary fraction so that sums of times are exact and ties are real.
TICK_S = ceil(2**36 / 1000) / 2**36
# The reference's own constants, such as 0.25 s, miss a tick by less than this.
SLACK_S = 1e-6
CLOSING_MS = 60_000

Job = Callable[[], Awaitable[object]]


class Stuck(Exception):
    """Every task waits, and nothing will wake one."""


class VirtualLoop(ABC):
    def __init__(self) -> None:
        self.now = 0.0
        self._job: Job | None = None
        self._failure: Exception | None = None
        self._closing = False

    @property
    def now_ms(self) -> int:
        return round(self.now / TICK_S)

    def run(self, job: Job) -> None:
        """Run a job to its end. If it or any task raised an exception, raise that."""
        self._job = job
        self._resume()
        if failure := self._failure:
            self._failure = None
            raise failure

    def close(self) -> None:
        """Cancel the tasks, and give them time to end."""

        async def wind_up() -> None:
            self._tasks.cancel_scope.cancel()
            await self.advance(self.now_ms + CLOSING_MS)

        self._closing = True
        self.run(wind_up)

    def start_task(self, job: Job) -> None:
        self._tasks.start_soon(self._guarded, job)

    def jump(self, to_ms: int) -> None:
        """Move the clock as a blocked loop sees it move: nothing runs meanwhile."""
        self.now = to_ms * TICK_S

    async def advance(self, to_ms: int) -> None:
        """Fire each timer at its own time, and return at `to_ms` with every task waiting."""
        while (due := await self._until_idle() + self.now) <= to_ms * TICK_S + SLACK_S:
            self.now = max(self.now, due)
        self.jump(to_ms)

    async def _main(self) -> None:
        async with anyio.create_task_group() as self._tasks:
            with anyio.CancelScope(shield=True):
                while True:
                    while self._job is None:
                        await checkpoint()
                    await self._guarded(self._job)
                    if self._closing:
                        return
                    self._job = None
                    self._pause()

    async def _guarded(self, job: Job) -> None:
        try:
            await job()
        except Exception as error:
            self._failure = self._failure or error

    @abstractmethod
    def _resume(self) -> None:
        """Run the loop until `_pause`, or until `_main` has returned."""

    @abstractmethod
    def _pause(self) -> None: ...

    @abstractmethod
    async def _until_idle(self) -> float:
        """Wait until no other task can run, and return the seconds to the next timer."""


class AsyncioLoop(VirtualLoop):
    """asyncio asks its selector to sleep only when it has nothing to run: that is the idle test.

    anyio's `wait_all_tasks_blocked` will not do, as it polls with sleeps of its own.
    """

    def __init__(self) -> None:
        super().__init__()
        self._idle: asyncio.Future[float] | None = None
        outer = self

        class Selector(selectors.SelectSelector):
            def select(self, timeout: float | None = None) -> list[Any]:
                if timeout != 0:
                    outer._report_idle(inf if timeout is None else timeout)
                return []

        class Loop(asyncio.SelectorEventLoop):
            def time(self) -> float:
                return outer.now

        self._loop = Loop(Selector())
        self._task = self._loop.create_task(self._main())

    def _resume(self) -> None:
        if self._closing:
            self._loop.run_until_complete(self._task)
            self._loop.close()
        else:
            self._loop.run_forever()

    def _pause(self) -> None:
        self._loop.stop()

    async def _until_idle(self) -> float:
        self._idle = self._loop.create_future()
        return await self._idle

    def _report_idle(self, seconds: float) -> None:
        if self._idle is None or self._idle.done():
            raise Stuck
        self._idle.set_result(seconds)


class TrioLoop(VirtualLoop, trio.abc.Clock):
    """trio runs as a guest, whose host is a queue of callbacks."""

    def __init__(self) -> None:
        super().__init__()
        self._callbacks: deque[Callable[[], object]] = deque()
        self._running = False
        trio.lowlevel.start_guest_run(
            self._main,
            run_sync_soon_threadsafe=self._callbacks.append,
            done_callback=self._finish,
            host_uses_signal_set_wakeup_fd=True,
            clock=self,
        )

    def _resume(self) -> None:
        self._running = True
        while self._running:
            if not self._callbacks:
                raise Stuck
            self._callbacks.popleft()()

    def _pause(self) -> None:
        self._running = False

    def _finish(self, outcome: Any) -> None:
        self._pause()
        outcome.unwrap()

    async def _until_idle(self) -> float:
        await trio.testing.wait_all_tasks_blocked()
        return trio.lowlevel.current_statistics().seconds_to_next_deadline

    def start_clock(self) -> None:
        pass

    def current_time(self) -> float:
        return self.now

    def deadline_to_sleep_time(self, deadline: float) -> float:
        return 0 if deadline <= self.now else inf


LOOPS: dict[str, Callable[[], VirtualLoop]] = {"asyncio": AsyncioLoop, "trio": TrioLoop}
