"""The agent under test, as a probe drives it: frame by frame, with no turn logic in the way."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from tempfile import TemporaryDirectory
from typing import Literal

import anyio

from acp_turn.client.agent import Agent
from acp_turn.client.evidence import Evidence
from acp_turn.client.permissions import PermissionRequest
from acp_turn.errors import CapExceeded, ConnectionLost, HandshakeFailed
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import METHOD_NOT_FOUND, Json
from acp_turn.rpc.process import open_process
from acp_turn.rpc.tasks import Bell
from acp_turn.rpc.writer import Outgoing
from acp_turn.wire.v1 import (
    AnswerFacts,
    decode_answer,
    object_at,
    permission_result,
    string_at,
    update_name,
)
from acp_turn_model.common.vocabulary import HOUSEKEEPING_UPDATES
from acp_turn_tools.conformance.results import Frame

BARRIER = "_acp-turn/barrier"  # An extension that no agent serves, so it changes nothing.
BARRIER_WAIT_S = 2.0
MOST_RECORDED_BYTES = 32 * 2**20
RECORD_OVERHEAD_BYTES = 128


@dataclass(frozen=True)
class Settings:
    argv: Sequence[str]
    prompt: str
    auth: str | None
    allow: bool
    timeout: float
    cancel_timeout: float


@dataclass(frozen=True)
class Mark:
    """A point in the traffic."""

    line: int
    time: float
    bytes_read: int


@dataclass(eq=False)
class Prompt:
    session_id: str
    sent: Mark
    told: Evidence = field(default_factory=lambda: Evidence(keep_text=False))
    active: bool = False  # it has sent a request, or an update that is not housekeeping
    streaming: bool = False
    asked: bool = False
    cancelled: Mark | None = None
    answered: Mark | None = None

    @property
    def answer(self) -> AnswerFacts | None:
        return self.told.answer


@dataclass
class Barrier:
    """A request whose response shows that the agent has read every frame ahead of it."""

    passed: Mark | None = None


class Recording:
    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self._started = anyio.current_time()
        self._bytes_read = 0

    def tap(self, direction: Literal["received", "sent"], line: bytes) -> None:
        if direction == "received":
            self._bytes_read += len(line) + RECORD_OVERHEAD_BYTES
        if line.strip() and not self.is_full:
            sender: Literal["agent", "client"] = "agent" if direction == "received" else "client"
            self.frames.append((anyio.current_time() - self._started, sender, line))

    @property
    def is_full(self) -> bool:
        return self._bytes_read > MOST_RECORDED_BYTES

    def mark(self) -> Mark:
        return Mark(len(self.frames), anyio.current_time(), self._bytes_read)


class Subject(Agent):
    """The reference client's handshake, with the probe in charge of everything after it."""

    def __init__(
        self, connection: Connection, settings: Settings, recording: Recording, scratch: str
    ) -> None:
        super().__init__(connection, settings.timeout)
        self.settings = settings
        self.prompts: list[Prompt] = []
        self.open_permissions: list[Json] = []
        self.round_trip = 0.0  # the slowest seen with no turn running
        self.mark = recording.mark
        self._recording, self._scratch = recording, scratch
        self._answers_barriers = True
        self._news = Bell()

    async def fresh_session(self) -> str:
        """Open a session, and time a round trip to the agent at rest."""
        before = anyio.current_time()
        try:
            session_id = (await self.new_session(self._scratch)).id
        except HandshakeFailed:
            if not self.prompts:
                raise
            return self.prompts[-1].session_id  # Some agents keep only one.
        round_trip = anyio.current_time() - before
        if self._answers_barriers:
            before, barrier = anyio.current_time(), self.barrier()
            await self.until(lambda: barrier.passed, BARRIER_WAIT_S)
            self._answers_barriers = barrier.passed is not None
            round_trip = barrier.passed.time - before if barrier.passed else round_trip
        self.round_trip = max(self.round_trip, round_trip)
        return session_id

    def prompt(self, session_id: str) -> Prompt:
        prompt = Prompt(session_id, self.mark())

        def on_answer(message: Json, size: int) -> None:
            prompt.told.answer, prompt.answered = decode_answer(message), self.mark()
            self._news.ring()

        def on_change(frame: Outgoing) -> None:
            if frame.state == "writing":  # It is the next line of the recording.
                prompt.sent = replace(self.mark(), line=self.mark().line + 1)

        params = {
            "sessionId": session_id,
            "prompt": [{"type": "text", "text": self.settings.prompt}],
        }
        self._connection.request("session/prompt", params, on_answer, on_change)
        self.prompts.append(prompt)
        return prompt

    def cancel(self, session_id: str) -> Mark:
        self._connection.notify("session/cancel", {"sessionId": session_id})
        if (prompt := self._latest(session_id)) and not prompt.answered:
            prompt.cancelled = prompt.cancelled or self.mark()
        return self.mark()

    def barrier(self) -> Barrier:
        barrier = Barrier()

        def on_response(message: Json, size: int) -> None:
            barrier.passed = self.mark()
            self._news.ring()

        self._connection.request(BARRIER, {}, on_response)
        return barrier

    async def until(
        self, condition: Callable[[], object], seconds: float, *, hold_permissions: bool = False
    ) -> bool:
        """Wait for a condition. Permission requests are answered only while it does not hold."""
        with anyio.move_on_after(seconds):
            while not condition():
                if self._recording.is_full:
                    raise CapExceeded(f"it wrote more than {MOST_RECORDED_BYTES >> 20} MiB")
                if self._connection.lost:
                    raise ConnectionLost(self._connection.lost)
                if not hold_permissions:
                    self.answer_permissions()
                await self._news.wait()
        if not condition():
            await self._connection.catch_up()  # P-tie-answer
        return bool(condition())

    async def listen(self, seconds: float) -> None:
        await self.until(lambda: False, seconds)

    def answer_permissions(self) -> None:
        for request in self.open_permissions:
            params = object_at(request, "params")
            question = PermissionRequest.decode(params)
            prompt = self._latest(string_at(params, "sessionId"))
            choice = None  # ACP-permission-cancelled
            if prompt and not prompt.cancelled and not prompt.answered:
                granted = question.choose("allow_once") if self.settings.allow else None
                choice = question.reject() if granted is None else granted
            self._connection.respond(request["id"], permission_result(choice))
        self.open_permissions.clear()

    def _latest(self, session_id: str | None) -> Prompt | None:
        return next(
            (each for each in reversed(self.prompts) if each.session_id == session_id), None
        )

    def _read_call(self, message: Json, size: int) -> None:
        params = object_at(message, "params")
        update = object_at(params, "update")
        asks = "id" in message and message["method"] == "session/request_permission"
        if asks:
            self.open_permissions.append(message)
        elif "id" in message:  # P-unknown-request
            self._connection.respond_error(message["id"], METHOD_NOT_FOUND, "Method not found")
        if (prompt := self._latest(string_at(params, "sessionId"))) and not prompt.answered:
            name = update_name(update)
            prompt.told.add_update(update)
            prompt.active |= name not in HOUSEKEEPING_UPDATES
            prompt.streaming |= name in ("agent_message_chunk", "agent_thought_chunk")
            prompt.asked |= asks
        self._news.ring()

    def _output_ended(self, reason: str) -> None:
        self._news.ring()


@asynccontextmanager
async def start(settings: Settings, recording: Recording) -> AsyncIterator[Subject]:
    """Start the agent in an empty directory, which is its sessions' too, and shake hands."""
    with TemporaryDirectory(prefix="acp-turn-", ignore_cleanup_errors=True) as scratch:
        async with open_process(settings.argv, scratch, None) as process:
            connection = Connection(process, process, peer="agent", tap=recording.tap)
            subject = Subject(connection, settings, recording, scratch)
            try:
                async with connection.open(subject._read_call, subject._output_ended):
                    await subject._handshake.initialize()
                    if settings.auth:
                        await subject.authenticate(settings.auth)
                    yield subject
            except HandshakeFailed as error:
                error.args = (process.with_stderr(str(error)),)
                raise
