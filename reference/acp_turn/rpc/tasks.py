"""The two tools of concurrency that a connection is built from."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import anyio
from anyio.abc import TaskGroup


class Bell:
    """Wakes whoever is waiting now. A waiter loops on its own condition, so no ring is missed."""

    __slots__ = ("_event",)

    def __init__(self) -> None:
        self._event: anyio.Event | None = None

    def ring(self) -> None:
        if self._event is not None:
            self._event.set()
            self._event = None

    async def wait(self) -> None:
        if self._event is None:
            self._event = anyio.Event()
        await self._event.wait()


class Background:
    """Tasks that stop only when told to, or when their `open_background` block is left.

    They are shielded from the caller's cancellation. Otherwise an abort would stop the reader and
    look like a lost connection, and stop the writer before it had written the cancel.
    """

    def __init__(self, group: TaskGroup) -> None:
        self._group = group
        self._scopes: set[anyio.CancelScope] = set()

    def start(self, function: Callable[[], Awaitable[object]]) -> anyio.CancelScope:
        """Start a task, and return the scope that cancels it."""
        scope = anyio.CancelScope(shield=True)

        async def run() -> None:
            try:
                with scope:
                    await function()
            finally:
                self._scopes.discard(scope)

        self._scopes.add(scope)
        self._group.start_soon(run)
        return scope

    def cancel(self) -> None:
        for scope in self._scopes:
            scope.cancel()


@asynccontextmanager
async def open_background() -> AsyncIterator[Background]:
    """On leaving, cancel the tasks and wait for them. A lone exception is raised as itself."""
    try:
        async with anyio.create_task_group() as group:
            background = Background(group)
            try:
                yield background
            finally:
                background.cancel()
        return
    except BaseExceptionGroup as errors:
        if len(errors.exceptions) > 1:
            raise
        error = errors.exceptions[0]
    raise error
