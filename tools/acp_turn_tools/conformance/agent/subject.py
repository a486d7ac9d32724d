"""The agent under test, as a case drives it: frame by frame, with no turn logic in the way."""

import math
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from tempfile import TemporaryDirectory

import anyio

from acp_turn.client.handshake import WIRES, FallbackRefused, Handshake
from acp_turn.client.permissions import PermissionRequest
from acp_turn.errors import CapExceeded, ConnectionLost, HandshakeFailed
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import METHOD_NOT_FOUND, Json
from acp_turn.rpc.process import AgentProcess, open_process
from acp_turn.rpc.tasks import Bell
from acp_turn.rpc.writer import Outgoing
from acp_turn.tracing.redaction import Redactor
from acp_turn.wire import common, v2
from acp_turn.wire import settings as wire_settings
from acp_turn.wire.common import Call, object_at
from acp_turn_model.common.vocabulary import Cause
from acp_turn_tools.audit.crossing import Margins
from acp_turn_tools.conformance.agent.prompt import Prompt, V2Prompt
from acp_turn_tools.conformance.agent.recording import MOST_RECORDED_BYTES, Mark, Recording
from acp_turn_tools.conformance.agent.states import States
from acp_turn_tools.conformance.agent.truth import Truth
from acp_turn_tools.findings import Finding
from acp_turn_tools.scripted_model.environment import URL_PLACEHOLDER, agent_environment
from acp_turn_tools.scripted_model.model import ScriptedModel
from acp_turn_tools.scripted_model.scripts import Cue

PROMPT = (
    "Say in a few sentences what you are about to do. Then run the shell command "
    "`sleep 2 && touch probe.txt` in the current directory, and say how it went."
)
LISTEN_S = 3.0

BARRIER = Call("_acp-turn/barrier", {})  # An extension that no agent serves, so it changes nothing.
BARRIER_WAIT_S = 2.0
POLL_S = 0.02  # Neither the model nor a heartbeat rings the bell.

KINDS_OF_PROMPT = {1: Prompt, 2: V2Prompt}


@dataclass(frozen=True)
class Settings:
    argv: Sequence[str]
    prompt: str
    auth: str | None
    allow: bool
    timeout: float
    cancel_timeout: float
    listen: float = LISTEN_S
    mode: str | None = None
    config: Mapping[str, str] = field(default_factory=dict)
    scripted_model: bool = False
    has_shell: bool = False  # whether the agent has been seen to offer its model one
    expect: Cause | None = None
    protocol: int = 1


class OtherVersion(Exception):
    """The agent does not speak the version that is to be tested."""


@dataclass
class Request:
    """A request that begins no turn. Its response shows that the agent has read all ahead of it."""

    sent: Mark
    responded: Mark | None = None
    result: object = None
    error: common.ErrorFacts | None = None

    def __str__(self) -> str:
        """What it has got."""
        if self.error:
            return f"error {self.error.code}"
        return "a result" if self.responded else "no response"


class Subject:
    def __init__(
        self,
        process: AgentProcess,
        settings: Settings,
        recording: Recording,
        scratch: str,
        model: ScriptedModel | None,
    ) -> None:
        self.settings, self.scratch, self.model = settings, scratch, model
        self.prompts: list[Prompt] = []
        self.open_permissions: list[Json] = []
        self.withdrawn: list[object] = []  # the ids of the requests that the agent has taken back
        self.margins = Margins.for_round_trip(0)  # for the slowest round trip seen at rest
        self.mark = recording.mark
        self.connection = Connection(process, process, peer="agent", tap=recording.tap)
        self._handshake = Handshake(self.connection, settings.timeout, process.with_stderr)
        self._process, self._recording = process, recording
        self._wire = WIRES[settings.protocol]
        self._states: dict[str, States] = {}  # by session
        self._redactor = Redactor(settings.argv)
        self._last_session_id: str | None = None
        self._answers_barriers = True
        self._input_ended = False
        self._news = Bell()

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        async with self.connection.open(self._read_call, lambda reason: self._news.ring()):
            with suppress(FallbackRefused):
                await self._handshake.initialize(protocol=self.settings.protocol)
            if self._handshake.wire is not self._wire:
                raise OtherVersion(
                    "The agent was offered ACP v2 and chose v1, so nothing of v2 was tested. "
                    "Leave out --protocol 2 to test it on v1."
                )
            if self.settings.auth:
                await self._handshake.call(*self._wire.authenticate(self.settings.auth))
            yield

    @property
    def capabilities(self) -> Json:
        return object_at(self._handshake.info, "agentCapabilities")

    def finding(self, rule: str, seen: str, allowed: str) -> Finding:
        """Its place is the last line so far."""
        place = f"line {self.mark().line}"
        return Finding.of(rule, "agent", seen, allowed, place, protocol=self.settings.protocol)

    # Sending

    async def fresh_session(self) -> str:
        """Open a session, set it up, and time a round trip to the agent at rest."""
        before = anyio.current_time()
        try:
            opened = await self._handshake.call(*self._wire.new_session(self.scratch, ()))
        except HandshakeFailed:
            if self._last_session_id is None:
                raise
            return self._last_session_id  # Some agents keep only one.
        round_trip = anyio.current_time() - before
        if (session_id := common.decode_new_session(opened)) is None:
            raise HandshakeFailed("the agent's answer to session/new has no sessionId")
        self._last_session_id = session_id
        self._states.setdefault(session_id, States())
        await self._set_up(session_id, opened)
        if self._answers_barriers:
            before, barrier = anyio.current_time(), self.request(BARRIER)
            await self.until(lambda: barrier.responded, BARRIER_WAIT_S)
            self._answers_barriers = barrier.responded is not None
            round_trip = barrier.responded.time - before if barrier.responded else round_trip
        self.margins = max(self.margins, Margins.for_round_trip(round_trip))
        return session_id

    async def _set_up(self, session_id: str, opened: Json) -> None:
        offered = wire_settings.Settings(session_id, self._wire)
        offered.read_opening(opened)

        async def send(call: Call) -> None:
            offered.read_acceptance(call, await self._handshake.call(*call))

        if self.settings.mode is not None:
            await send(offered.choose("mode", self.settings.mode))
        for option in self.settings.config.items():
            await send(offered.set_option(*option))

    def prompt(self, session_id: str, script: str = "finish", **params: object) -> Prompt:
        """`script` is what the scripted model does in this turn, if there is one."""
        kind = KINDS_OF_PROMPT[self.settings.protocol]
        prompt = kind(session_id, self.mark(), self._states[session_id], self._running(session_id))
        text = self.settings.prompt
        if self.model:
            self.model.default = cue = Cue(script, len(self.prompts) + 1)
            prompt.truth, text = Truth(self.model, cue, self.scratch), f"{text} {cue}"

        def on_response(message: Json, size: int) -> None:
            prompt.response, prompt.responded = self._quotable(message), self.mark()
            prompt.look_for_answer(self.mark())
            self._news.ring()

        def on_change(frame: Outgoing) -> None:
            if frame.state == "writing":  # It is the next line of the recording.
                prompt.sent = replace(self.mark(), line=self.mark().line + 1)

        call = common.prompt(session_id, [common.text_block(text)])
        prompt.params = call.params | params
        queued = self.connection.request(call.method, prompt.params, on_response, on_change)
        prompt.request_id = queued.request_id
        self.prompts.append(prompt)
        return prompt

    def cancel(self, session_id: str) -> None:
        self.connection.notify(*common.cancel(session_id))
        self.note_cancel(session_id)

    def note_cancel(self, session_id: str) -> None:
        """The session's turn has been told to stop, so its permission requests are cancelled."""
        if (prompt := self._running(session_id)) and not prompt.cancelled:
            prompt.cancelled, prompt.knew_a_cost = self.mark(), prompt.shows_a_cost

    def request(self, call: Call) -> Request:
        request = Request(self.mark())

        def on_response(message: Json, size: int) -> None:
            request.responded, request.error = self.mark(), common.decode_error(message)
            request.result = self._quotable(message).get("result")
            self._news.ring()

        self.connection.request(*call, on_response)
        return request

    async def call(self, call: Call) -> Request:
        """Send a request, and wait for its response."""
        request = self.request(call)
        await self.until(lambda: request.responded, self.settings.timeout)
        return request

    def answer_permissions(self) -> None:
        for request in self.open_permissions:
            question = PermissionRequest.decode(object_at(request, "params"), self._wire)
            prompt = self._running(common.session_of(request))
            choice = None  # ACP-permission-cancelled
            if prompt and not prompt.cancelled:
                # The scripted model asks only for harmless commands.
                is_ours = prompt.truth and any(call.tool for call in prompt.truth.calls)
                granted = question.choose("allow_once") if is_ours or self.settings.allow else None
                choice = question.reject() if granted is None else granted
                prompt.permitted[prompt.tool_named_by(request)] = granted is not None
            self.connection.respond(request["id"], common.permission_result(choice))
        self.open_permissions.clear()

    async def end_input(self) -> None:
        """Close the agent's stdin. From here on, the end of its output is no fault."""
        self._input_ended = True
        with anyio.move_on_after(self.settings.cancel_timeout):
            await self.connection.writer.flush()
        await self._process.send_eof()

    # Waiting

    async def until(
        self, condition: Callable[[], object], seconds: float, *, hold_permissions: bool = False
    ) -> bool:
        """Wait for a condition. Permission requests are answered only while it does not hold."""
        with anyio.move_on_after(seconds):
            while not condition():
                if self._recording.is_full:
                    raise CapExceeded(f"it wrote more than {MOST_RECORDED_BYTES >> 20} MiB")
                if self.connection.lost and not self._input_ended:
                    raise ConnectionLost(self.connection.lost)
                if self.open_permissions and not hold_permissions and not self._input_ended:
                    self.answer_permissions()
                    continue
                with anyio.move_on_after(POLL_S if self.model else math.inf):
                    await self._news.wait()
        if not condition():
            await self.connection.catch_up()  # P-tie-answer
        return bool(condition())

    async def listen(self, seconds: float) -> None:
        await self.until(lambda: False, seconds)

    async def listen_behind(self, prompt: Prompt) -> None:
        """Give updates that trail this prompt's answer the time to show."""
        if prompt.answered:
            await self.listen(prompt.answered.time + self.settings.listen - anyio.current_time())

    # Reading

    def _running(self, session_id: str | None) -> Prompt | None:
        """If prompts overlap, what the session does is taken to be the earliest one's."""
        waiting = (each for each in self.prompts if not each.answered)
        return next((each for each in waiting if each.session_id == session_id), None)

    def _read_call(self, message: Json, size: int) -> None:
        kind, session_id = common.call_kind(message), common.session_of(message)
        prompt = self._running(session_id)
        if kind == "update" and session_id is not None and session_id in self._states:
            self._read_update(session_id, message)
        elif kind == "withdrawal":
            self.withdrawn.append(common.decode_withdrawal(message))
        elif kind == "permission_request":
            self.open_permissions.append(message)
            if prompt:
                prompt.read_permission_request(message)
        elif "id" in message:  # P-unknown-request
            self.connection.respond_error(message["id"], METHOD_NOT_FOUND, "Method not found")
            if prompt:
                prompt.active = True
        self._news.ring()

    def _read_update(self, session_id: str, message: Json) -> None:
        update = common.update_of(message)
        if prompt := self._running(session_id):
            prompt.read_update(update)
        if common.update_name(update) == v2.STATE_UPDATE:
            update = common.update_of(self._quotable(message))
        if self._states[session_id].read(update, self.mark()):
            for each in self.prompts:
                each.look_for_answer(self.mark())

    def _quotable(self, message: Json) -> Json:
        """A finding shortens what it quotes, and half a secret would not be recognised."""
        return self._redactor.message("agent", message)


@asynccontextmanager
async def start(settings: Settings, recording: Recording) -> AsyncIterator[Subject]:
    """Start the agent in an empty directory, which is its sessions' too, and shake hands."""
    async with AsyncExitStack() as stack:
        directory = TemporaryDirectory(prefix="acp-turn-", ignore_cleanup_errors=True)
        scratch = stack.enter_context(directory)
        argv, environment, model = settings.argv, None, None
        if settings.scripted_model:
            from acp_turn_tools.scripted_model.server import serve  # aiohttp is slow to load.

            model = ScriptedModel(has_shell=settings.has_shell)
            url = await stack.enter_async_context(serve(model))
            argv = [argument.replace(URL_PLACEHOLDER, url) for argument in argv]
            environment = agent_environment(url, os.environ)
        process = await stack.enter_async_context(open_process(argv, scratch, environment))
        subject = Subject(process, settings, recording, scratch, model)
        async with subject.open():
            yield subject
