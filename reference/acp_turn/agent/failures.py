"""Turns whatever user code raises into something that can be answered.

asyncio treats `SystemExit` and `KeyboardInterrupt` in any task as the end of the event loop, before
the task's group or its parent hears of it. So a `sys.exit` in one of an engine's tasks would take
every session down, unanswered. A task factory wraps those two in an exception group, which asyncio
passes on like any other exception. trio needs no such help.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from traceback import format_exception_only
from typing import Any

import anyio
from anyio.lowlevel import checkpoint_if_cancelled

logger = logging.getLogger("acp_turn.agent")

_in_user_code = ContextVar("in_user_code", default=False)


async def failure_of(job: Callable[[], Awaitable[object]], name: str) -> BaseException | None:
    """Run user code. If it raises, log that and return the first exception."""
    _contain_exits()
    token = _in_user_code.set(True)
    try:
        await job()
    except BaseException as error:
        # On asyncio, code that awaits a cancelled task raises a cancellation that is not ours.
        if isinstance(error, anyio.get_cancelled_exc_class()):
            await checkpoint_if_cancelled()
        logger.exception("%s raised an exception", name)
        return first_in(error)
    finally:
        _in_user_code.reset(token)
    return None


def first_in(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def describe(error: BaseException) -> str:
    return "".join(format_exception_only(error)).strip()  # safe even if its `__str__` raises


def _contain_exits() -> None:
    """The factory stays, and changes no other task. A program's own factory is left in place."""
    if anyio.get_cancelled_exc_class() is asyncio.CancelledError:
        loop = asyncio.get_running_loop()
        if loop.get_task_factory() is None:
            loop.set_task_factory(_make_task)


def _make_task(loop: asyncio.AbstractEventLoop, work: Any, **options: Any) -> asyncio.Task[Any]:
    if not (_in_user_code.get() and asyncio.iscoroutine(work)):
        return asyncio.Task(work, loop=loop, **options)
    task = asyncio.Task(_wrap_exit(work), loop=loop, **options)
    task.add_done_callback(lambda _: work.close())  # It may be cancelled before `work` starts.
    return task


async def _wrap_exit(work: Awaitable[Any]) -> Any:
    try:
        return await work
    except (SystemExit, KeyboardInterrupt) as error:
        raise BaseExceptionGroup("A task tried to end the program", [error]) from None
