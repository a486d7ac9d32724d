"""An agent's process as a byte stream. Its failures say how it ended, and what it last logged."""

import os
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager

import anyio
from anyio.abc import ByteStream, Process

from acp_turn.errors import SpawnFailed
from acp_turn.rpc.guard import Guard
from acp_turn.rpc.pipes import PipeReceiver, PipeSender
from acp_turn.rpc.stderr import Stderr, StderrCallback
from acp_turn.rpc.tasks import open_background
from acp_turn.tracing.redaction import Redactor

OUTPUT_AFTER_EXIT_S = 0.25
EXIT_STATUS_WAIT_S = 0.1  # A process closes its pipes just before its status can be read.
WAIT_BEFORE_SIGTERM_S = 0.5
WAIT_BEFORE_SIGKILL_S = 1.0
STDERR_END_WAIT_S = 0.1  # A process that has left the group may hold the pipe open.
STDERR_SHOWN_CHARACTERS = 2000
STDERR_FOLLOWS = ". Its stderr ends:"


class AgentProcess(ByteStream):
    def __init__(
        self,
        process: Process,
        stdin: PipeSender,
        stdout: PipeReceiver,
        stderr: Stderr,
        guard: Guard,
        redactor: Redactor,
    ) -> None:
        self.pid = process.pid
        self._guard, self._redactor = guard, redactor
        self._process, self._stdin, self._stdout, self._stderr = process, stdin, stdout, stderr
        self._exited = anyio.Event()
        self._group_is_gone = False

    async def receive(self, max_bytes: int = 65536) -> bytes:
        try:
            return await self._stdout.receive(max_bytes)
        except (anyio.EndOfStream, anyio.ClosedResourceError):
            raise await self._failure("closed its output") from None

    async def send(self, item: bytes) -> None:
        try:
            await self._stdin.send(item)
        except BrokenPipeError:
            raise await self._failure("closed its input") from None

    async def send_eof(self) -> None:
        self._stdin.close()

    async def aclose(self) -> None:  # P-close
        with anyio.CancelScope(shield=True):
            try:
                await self.send_eof()
                with anyio.move_on_after(WAIT_BEFORE_SIGTERM_S):
                    await self._exited.wait()
                self._signal_group(signal.SIGTERM)
                with anyio.move_on_after(WAIT_BEFORE_SIGKILL_S):
                    await self._exited.wait()
                    while self._signal_group(0):  # noqa: ASYNC110 (no event tells of grandchildren)
                        await anyio.sleep(0.01)
            finally:  # No shield holds against asyncio's own `Task.cancel`.
                self._signal_group(signal.SIGKILL)
                self._forget_group()
                await self._process.wait()
            with anyio.move_on_after(STDERR_END_WAIT_S):
                await self._stderr.ended.wait()

    @property
    def stderr_tail(self) -> str:
        return self._redactor.text(self._stderr.tail.decode(errors="replace"))

    def with_stderr(self, message: str) -> str:
        tail = self.stderr_tail[-STDERR_SHOWN_CHARACTERS:].strip()
        if not tail or STDERR_FOLLOWS in message:
            return message
        return f"{message}{STDERR_FOLLOWS}\n{tail}"

    async def _failure(self, otherwise: str) -> anyio.BrokenResourceError:
        with anyio.move_on_after(EXIT_STATUS_WAIT_S):
            await self._exited.wait()
        status = self._process.returncode
        if status is None:
            what = otherwise
        elif status < 0:
            what = f"was ended by signal {-status} ({signal.strsignal(-status)})"
        else:
            what = f"exited with status {status}"
        return anyio.BrokenResourceError(self.with_stderr(f"the agent {what}"))

    def _signal_group(self, number: int) -> bool:
        """False once the group is empty. Its id may then be reused, so we never signal it again."""
        if not self._group_is_gone:
            try:
                os.killpg(self._process.pid, number)
            except (ProcessLookupError, PermissionError):
                self._forget_group()
        return not self._group_is_gone

    def _forget_group(self) -> None:
        self._group_is_gone = True
        self._guard.dismiss()

    async def _end_output_after_exit(self) -> None:  # P-output-end
        await self._process.wait()
        self._exited.set()
        self._signal_group(0)
        await anyio.sleep(OUTPUT_AFTER_EXIT_S)
        self._stdout.close()


@asynccontextmanager
async def open_process(
    argv: Sequence[str | os.PathLike[str]],
    cwd: str | os.PathLike[str] | None,
    env: Mapping[str, str] | None,
    on_stderr: StderrCallback | None = None,
) -> AsyncIterator[AgentProcess]:
    if isinstance(argv, str) or not argv:
        raise SpawnFailed(f"the agent's command must be a list of arguments, not {argv!r}")
    if os.name != "posix":
        raise SpawnFailed("starting an agent needs POSIX process groups; use `connect`, or WSL")
    redactor = Redactor([*map(os.fsdecode, argv)], env)
    with ExitStack() as ours:
        with ExitStack() as theirs:
            (their_stdin, to_stdin), (from_stdout, their_stdout), (from_stderr, their_stderr) = (
                os.pipe(), os.pipe(), os.pipe()
            )  # fmt: skip
            for fd in (their_stdin, their_stdout, their_stderr):
                theirs.callback(os.close, fd)
            pipes = PipeSender(to_stdin), PipeReceiver(from_stdout), PipeReceiver(from_stderr)
            for pipe in pipes:
                ours.callback(pipe.close)
            try:
                guard = Guard()
                ours.callback(guard.dismiss)
                started = await anyio.open_process(
                    argv,
                    stdin=their_stdin,
                    stdout=their_stdout,
                    stderr=their_stderr,
                    cwd=cwd,
                    env=env,
                    start_new_session=True,  # A group of its own, which Ctrl-C does not reach.
                )
            except OSError as error:
                place = error.filename or argv[0]
                raise SpawnFailed(f"cannot start the agent: {place}: {error.strerror}") from error
        guard.watch(started.pid)
        stderr = Stderr(pipes[2], on_stderr)
        process = AgentProcess(started, pipes[0], pipes[1], stderr, guard, redactor)
        async with open_background() as background, process:
            background.start(stderr.drain)
            background.start(process._end_output_after_exit)
            yield process
