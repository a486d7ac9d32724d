"""The runner's end of the adapter's contract, which docs/test-client.md states."""

import json
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress

import anyio

from acp_turn.errors import CapExceeded, SpawnFailed
from acp_turn.rpc.framing import Json, LineSplitter, load_json
from acp_turn.rpc.process import STDERR_FOLLOWS, AgentProcess, open_process
from acp_turn.rpc.tasks import open_background
from acp_turn_tools.conformance.client.case import KNOWN_FEATURES


class AdapterFault(Exception):
    """The adapter did not keep to its contract, so nothing is known of the client."""


class Adapter:
    def __init__(self, process: AgentProcess, on_change: Callable[[], None]) -> None:
        self.pid = process.pid
        self.features: list[str] | None = None
        self.reports: dict[int, tuple[float, Json]] = {}  # by turn: when it came, and the line
        self.final_reports: dict[int, Json] = {}
        self.lines: list[object] = []
        self.caps: object = None  # those in force, if it shows them
        self.error: str | None = None  # why the handshake failed, if it says
        self.fault = ""
        self.ending = ""  # how its output ended, once it has
        self._process, self._on_change = process, on_change
        self._submitted = 0
        self._is_closing = False
        self.may_exit = False  # whether the end of its output is no fault

    async def tell(self, command: Json) -> None:
        self._submitted += command["do"] == "submit"
        with suppress(anyio.BrokenResourceError):  # The reader will say how it ended.
            await self._process.send(f"{json.dumps(command)}\n".encode())

    async def close_input(self) -> None:
        if not self._is_closing:
            self._is_closing = self.may_exit = True
            await self._process.send_eof()

    def with_stderr(self, what: str) -> str:
        return self._process.with_stderr(what)

    def failure(self, what: str) -> AdapterFault:
        return AdapterFault(self.with_stderr(what))

    async def read(self) -> None:
        splitter = LineSplitter()
        try:
            while not self.fault:
                for line in splitter.feed(await self._process.receive()):
                    self._take(line)
                self._on_change()
        except CapExceeded as error:
            self.fault = f"the adapter's output is unreadable: {error}"
        except anyio.BrokenResourceError as error:
            self._take(bytes(splitter.unfinished))
            self.ending = _about_the_adapter(error)
            if not self.may_exit:
                self.fault = self.fault or self.ending
        self._on_change()

    def _take(self, line: bytes) -> None:
        if line.strip() and not self.fault and (complaint := self._understand(load_json(line))):
            start = line.decode(errors="replace").strip()[:200]
            self.fault = f"the adapter printed `{start}`, but {complaint}"

    def _understand(self, line: object) -> str:
        """Keep what the line says, or return what is wrong with it."""
        self.lines.append(line)
        match line:
            case {"error": str(error)} if self.features is None and self.may_exit:
                self.error = error
            case {"error": str()} if self.features is None:
                return "its client must accept this handshake"
            case {"features": list(features), **rest} if self.features is None:
                if unknown := [each for each in features if each not in KNOWN_FEATURES]:
                    return f"{json.dumps(unknown[0])} is not one of {', '.join(KNOWN_FEATURES)}"
                self.features, self.caps = features, rest.get("caps")
            case _ if self.features is None:
                return 'its first line must be {"features": [...]}, and logs go to stderr'
            case {"history": list()}:
                pass
            case {"turn": int(turn), "outcome": dict() | None} if isinstance(line, dict):
                if not 0 < turn <= self._submitted:
                    return f"turn {turn} was not submitted"
                if turn not in self.reports:
                    self.reports[turn] = anyio.current_time(), line
                elif self._is_closing:
                    self.final_reports[turn] = line
                else:
                    return f"turn {turn} had already ended"
            case _:
                return 'each later line must be {"turn": N, "outcome": ...}, and logs go to stderr'
        return ""


@asynccontextmanager
async def open_adapter(
    argv: Sequence[str], on_change: Callable[[], None]
) -> AsyncIterator[Adapter]:
    """On leaving, end the adapter and its whole process group."""
    try:
        async with open_process(argv, None, None) as process, open_background() as background:
            adapter = Adapter(process, on_change)
            background.start(adapter.read)
            yield adapter
    except SpawnFailed as error:
        raise AdapterFault(_about_the_adapter(error)) from error


def _about_the_adapter(error: Exception) -> str:
    """`open_process` takes every process for an agent. The stderr is for `failure` to add."""
    return str(error).partition(STDERR_FOLLOWS)[0].replace("the agent", "the adapter", 1)
