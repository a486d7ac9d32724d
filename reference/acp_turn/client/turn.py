"""How the client ends a turn. The comments give the ids of SPEC.md's rules.

    ready -> prompting -> cancel_sent -> grace -> draining -> done

A trigger (wall, idle or user) queues one cancel and starts the grace clock, and nothing waits for
that write. The seal closes the evidence, and only then are the turn's tasks stopped. The fence
keeps the session busy until the agent has answered, even after the turn is done.

`Turn.run` and its waits are the only code here that sleeps. Everything else is a plain method that
the reader, the writer or the caller runs to its end, so no two events ever interleave. Timers,
writes and answers are bound to their own `Turn`, so none can act on the next (C-stale-write).
"""

from collections.abc import Sequence
from functools import partial

import anyio
from anyio.lowlevel import checkpoint

from acp_turn.client.callbacks import Callbacks, PhaseCallback, UpdateCallback
from acp_turn.client.deadlines import Deadlines, Timers
from acp_turn.client.evidence import Evidence
from acp_turn.client.late import LateEvidence
from acp_turn.client.outcome import Outcome
from acp_turn.client.permissions import PermissionHandler, PermissionRequest, permission_result
from acp_turn.errors import PromptRefused
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import METHOD_NOT_FOUND, Json
from acp_turn.rpc.tasks import Bell
from acp_turn.rpc.writer import Outgoing
from acp_turn.wire.v1 import decode_answer, object_at, update_name
from acp_turn_model.common.vocabulary import HOUSEKEEPING_UPDATES, Phase, Trigger

TRIGGERED = ("cancel_sent", "grace")
WAITING = ("prompting", *TRIGGERED)


class Turn:
    """One prompt and its ending. `Session.turn` makes one."""

    def __init__(
        self,
        session: "Session",
        prompt: list[Json],
        deadlines: Deadlines,
        on_update: UpdateCallback | None,
        on_phase: PhaseCallback | None,
    ) -> None:
        self.phase: Phase = "ready"
        self.trigger: Trigger | None = None
        self.outcome: Outcome | None = None
        self.late = LateEvidence()
        self._session, self._connection = session, session._connection
        self._content, self._deadlines = prompt, deadlines
        self._changed = Bell()
        self._callbacks = Callbacks(
            self._connection.background, on_update, on_phase, self._changed.ring
        )
        self._evidence = Evidence()
        self._failure: str | None = None
        self._answer_owed = False  # the fence
        self._cancelled_early = False
        self._open_requests: dict[object, tuple[Json, anyio.CancelScope]] = {}

    # The caller

    async def run(self) -> Outcome:
        """Submit the prompt, and return how the turn ended. Raises only `PromptRefused`.

        If the calling task is cancelled, that goes on after the drain, and `outcome` is still set.
        """
        self._submit()
        try:
            await self._wait_while_prompting()
            await self._wait_out_grace()
            await self._drain()
        except (anyio.get_cancelled_exc_class(), KeyboardInterrupt):
            self._abort()
            with anyio.CancelScope(shield=True):
                await self._drain()  # C-abort-draining
            raise
        finally:
            outcome = self._finish()
        return outcome

    def cancel(self) -> None:
        """Stop the turn for the user. If it has yet to be run, its prompt is never sent."""
        self._cancelled_early = self.phase == "ready"
        self._stop("user")

    @property
    def answered(self) -> bool:
        """Whether the agent's answer was read before the seal."""
        return self._evidence.answer is not None

    def _submit(self) -> None:  # C-submit
        if self.phase != "ready":
            raise PromptRefused("this turn was already submitted")
        self._session._admit()
        params = {"sessionId": self._session.id, "prompt": self._content}
        self._prompt = self._connection.request(
            "session/prompt", params, self._read_answer, self._prompt_write_changed
        )
        self._session._turn, self._session.late = self, self.late
        self._answer_owed = True
        self._submitted_at = anyio.current_time()
        self._timers = Timers(self._deadlines, self._submitted_at)
        self._enter("prompting")
        if self._cancelled_early:
            self._stop("user")

    # Waiting

    async def _wait_while_prompting(self) -> None:
        while self.phase == "prompting":
            due, _ = self._next_expiry(anyio.current_time())
            if await self._sleep_until(due):
                fired_at = anyio.current_time()
                await self._connection.catch_up()  # P-tie-answer
                due, by = self._next_expiry(fired_at)  # Activity may have moved it.
                if due <= fired_at:
                    self._stop(by)

    async def _wait_out_grace(self) -> None:
        while self.phase in TRIGGERED:
            if await self._sleep_until(self._grace_ends):
                await self._connection.catch_up()  # P-tie-answer
                self._seal()  # C-grace-expired

    async def _drain(self) -> None:
        while self._callbacks.running:  # C-drained
            if await self._sleep_until(self._drain_ends):  # C-drain-expired
                await checkpoint()  # After a stall, a task may not have had its chance yet.
                return

    def _next_expiry(self, now: float) -> tuple[float, Trigger]:
        return self._timers.next_expiry(now, owing_permission=bool(self._open_requests))

    async def _sleep_until(self, deadline: float) -> bool:
        """Sleep until the deadline, or until something changes. True if the deadline has come."""
        if anyio.current_time() < deadline:
            with anyio.CancelScope(deadline=deadline):
                await self._changed.wait()
        return anyio.current_time() >= deadline

    # Ending

    def _stop(self, by: Trigger) -> None:
        if self.phase != "prompting":  # C-later-trigger
            return
        self.trigger = by
        if self._prompt.state == "queued":  # C-withdraw, C-abort-withdraw
            self._give_up_on_answer()
            return
        # C-trigger, C-abort, ACP-cancel-notification
        params = {"sessionId": self._session.id}
        self._connection.notify("session/cancel", params, self._cancel_write_changed)
        self._cancel_permissions()
        self._grace_ends = anyio.current_time() + self._deadlines.grace
        if by != "abort":
            self._enter("cancel_sent")

    def _abort(self) -> None:
        self._stop("abort")
        self._seal()  # C-abort-grace

    def _give_up_on_answer(self, failure: str | None = None) -> None:
        self._connection.writer.withdraw(self._prompt)
        self._answer_owed = False
        if self.phase in WAITING:
            self._failure = failure
        self._seal()

    def _seal(self) -> None:
        if self.phase in WAITING:
            self._cancel_permissions()
            self._drain_ends = anyio.current_time() + self._deadlines.drain
            self._enter("draining")

    def _finish(self) -> Outcome:
        self._callbacks.abandon()
        self.outcome = Outcome.of(  # The three mapping steps take no time.
            self._evidence,
            self.trigger,
            self._failure,
            abandoned_tasks=self._callbacks.running,
            undelivered_updates=self._callbacks.undelivered,
            elapsed_s=round(anyio.current_time() - self._submitted_at, 6),
        )
        self.phase = "done"
        if not self._answer_owed:
            self._session._turn = None  # so that the evidence lives no longer than the caller wants
        return self.outcome

    def _enter(self, phase: Phase) -> None:
        self.phase = phase
        self._callbacks.announce(phase)
        self._changed.ring()

    # The writer

    def _prompt_write_changed(self, frame: Outgoing) -> None:
        # C-prompt-started and C-prompt-written change only the frame's own state.
        if frame.state == "failed":  # C-prompt-failed, C-late-prompt-failed
            self._give_up_on_answer(f"the prompt could not be written: {frame.failure}")

    def _cancel_write_changed(self, frame: Outgoing) -> None:
        if frame.state != "writing" and self.phase == "cancel_sent":  # else C-late-cancel-write
            self._enter("grace")  # C-cancel-written, C-cancel-failed

    # The reader

    def _read_update(self, update: Json, size: int) -> None:
        now = self._connection.read_at
        if update_name(update) not in HOUSEKEEPING_UPDATES:  # P-idle-housekeeping
            self._timers.active_at = now
        if tool := self._evidence.add_update(update):
            self._timers.tool_updated(tool, now)
            self._changed.ring()  # A tool call that closes brings the idle deadline nearer.
        self._callbacks.deliver(update, size)

    def _read_answer(self, response: Json, size: int) -> None:
        self._answer_owed = False
        if self.phase in WAITING:  # C-answer, C-answer-no-usage
            self._evidence.answer = decode_answer(response)
            self._seal()
        else:  # C-late-answer
            self.late.keep_answer(response)

    # Permissions

    def _ask(self, message: Json) -> None:  # C-ask
        request = PermissionRequest.decode(message["params"])
        if handler := self._session._on_permission:
            ticket = object()  # An agent may reuse a request's id.
            asking = self._callbacks.ask(handler, request, partial(self._decided, ticket))
            self._open_requests[ticket] = message, asking
        else:
            self._connection.respond(message["id"], permission_result(request.reject()))

    def _decided(self, ticket: object, option_id: str | None) -> None:
        if ticket in self._open_requests:  # C-decision, else C-late-decision
            message, _ = self._open_requests.pop(ticket)
            self._connection.respond(message["id"], permission_result(option_id))
            self._timers.active_at = anyio.current_time()
            self._changed.ring()

    def _cancel_permissions(self) -> None:  # ACP-permission-cancelled
        for message, asking in self._open_requests.values():
            self._connection.respond(message["id"], permission_result(None))
            asking.cancel()
        self._open_requests.clear()


class Session:
    """One conversation, with one turn at a time. `Agent.new_session` makes one."""

    def __init__(self, connection: Connection, session_id: str) -> None:
        self.id = session_id
        self.late = LateEvidence()  # the latest turn's, or what came before the first
        self._connection = connection
        self._on_permission: PermissionHandler | None = None
        self._turn: Turn | None = None

    def turn(
        self,
        prompt: str | Sequence[Json],
        deadlines: Deadlines | None = None,
        *,
        on_update: UpdateCallback | None = None,
        on_phase: PhaseCallback | None = None,
    ) -> Turn:
        """Prepare a turn, from text or from ACP content blocks. Nothing is sent until `run`."""
        blocks = [{"type": "text", "text": prompt}] if isinstance(prompt, str) else list(prompt)
        return Turn(self, blocks, deadlines or Deadlines(), on_update, on_phase)

    def _admit(self) -> None:
        if self._turn and self._turn.phase != "done":  # C-busy
            raise PromptRefused(f"the session is busy: its turn is in phase {self._turn.phase}")
        if self._connection.lost:  # C-closed
            raise PromptRefused(f"the connection is lost: {self._connection.lost}")
        if self._turn and self._turn._answer_owed:  # C-fence
            raise PromptRefused("the session is busy: the agent has not answered the last prompt")

    def _read_update(self, message: Json, size: int) -> None:
        if self._turn and self._turn.phase in WAITING:  # C-update, ACP-accept-updates
            self._turn._read_update(object_at(message["params"], "update"), size)
        else:  # C-late-update
            self.late.keep_update(message, size)

    def _read_request(self, message: Json) -> None:
        if self._turn and self._turn.phase == "prompting":
            self._turn._timers.active_at = self._connection.read_at
            if message["method"] == "session/request_permission":
                return self._turn._ask(message)
        return decline(self._connection, message)

    def _output_ended(self, reason: str) -> None:  # C-output-ended, C-disconnect
        if self._turn:
            self._turn._give_up_on_answer(reason)


def decline(connection: Connection, request: Json) -> None:
    """Answer a request that no turn will put to its user (ACP-respond)."""
    if request["method"] == "session/request_permission":  # C-late-ask
        connection.respond(request["id"], permission_result(None))
    else:  # P-unknown-request, ACP-unknown-method
        connection.respond_error(request["id"], METHOD_NOT_FOUND, "Method not found")
