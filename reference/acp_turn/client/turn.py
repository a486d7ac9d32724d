"""How the client ends a turn. The comments give the ids of SPEC.md's rules.

    ready -> prompting -> cancel_sent -> grace -> draining -> done

A trigger (wall, idle or user) queues one cancel and starts the grace clock, and nothing waits for
that write. The seal closes the evidence, and only then are the turn's tasks stopped. The fence
keeps the session busy until the agent has answered, even after the turn is done.

`run` and its waits are the only code here that sleeps. Everything else is a plain method that
the reader, the writer or the caller runs to its end, so no two events ever interleave. Timers,
writes and answers are bound to their own turn, so none can act on the next (C-stale-write).
"""

import anyio
from anyio.lowlevel import checkpoint

from acp_turn.client.callbacks import Callbacks, PhaseCallback, UpdateCallback
from acp_turn.client.deadlines import Deadlines, Timers
from acp_turn.client.evidence import Evidence
from acp_turn.client.late import LateEvidence
from acp_turn.client.link import Link, Listener
from acp_turn.client.open_requests import OpenRequests
from acp_turn.client.outcome import Outcome
from acp_turn.rpc.framing import Json
from acp_turn.rpc.tasks import Bell
from acp_turn.wire.common import AnswerFacts, Counts
from acp_turn_model.common.vocabulary import Phase, Trigger

TRIGGERED = ("cancel_sent", "grace")
WAITING = ("prompting", *TRIGGERED)


class TurnMachine:
    """The state of one turn. It speaks through a `Link`, and is told the news by a `Router`."""

    def __init__(
        self,
        link: Link,
        session_id: str,
        deadlines: Deadlines,
        on_update: UpdateCallback | None,
        on_phase: PhaseCallback | None,
    ) -> None:
        self._link, self._session_id, self._deadlines = link, session_id, deadlines
        self._watches_idle = deadlines.idle is not None
        self._changed = Bell()
        self._callbacks = Callbacks(link, on_update, on_phase, self._changed.ring)
        self._failure: str | None = None
        self._cancelled_early = False
        self._hurried = False
        self.phase: Phase = "ready"
        self.trigger: Trigger | None = None
        self.answer_owed = False  # the fence
        self.evidence = Evidence(link.wire)
        self.requests = OpenRequests(link, self._callbacks, self._request_answered)
        self.late = LateEvidence()
        self.undelivered: list[Json] = []
        self.outcome: Outcome | None = None

    # The caller

    def submit(self, blocks: list[Json]) -> None:  # C-submit
        listener = Listener(self._read_answer, self._read_early_usage, self._prompt_write_failed)
        self._withdraw_prompt = self._link.send_prompt(self._session_id, blocks, listener)
        self.answer_owed = True
        self._submitted_at = anyio.current_time()
        self._timers = Timers(self._deadlines, self._submitted_at)
        self._enter("prompting")
        if self._cancelled_early:
            self._stop("user")

    async def run(self) -> Outcome:
        try:
            await self._wait_while_prompting()
            await self._wait_out_grace()
            await self._drain()
        except (anyio.get_cancelled_exc_class(), KeyboardInterrupt):
            self._stop("abort")
            self._seal()  # C-abort-grace
            with anyio.CancelScope(shield=True):
                await self._drain()  # C-abort-draining
            raise
        finally:
            outcome = self._finish()
        return outcome

    def cancel(self) -> None:
        self._cancelled_early = self.phase == "ready"
        self._stop("user")

    async def wait_for_seal(self) -> None:
        while self.phase in WAITING:
            await self._changed.wait()

    # Waiting

    async def _wait_while_prompting(self) -> None:
        while self.phase == "prompting":
            due, _ = self._next_expiry(anyio.current_time())
            if await self._sleep_until(due):
                fired_at = anyio.current_time()
                await self._link.catch_up()  # P-tie-answer
                due, by = self._next_expiry(fired_at)  # Activity may have moved it.
                if due <= fired_at and self.phase == "prompting":  # The answer may have won.
                    self._stop(by)

    async def _wait_out_grace(self) -> None:
        while self.phase in TRIGGERED:
            if await self._sleep_until(self._grace_ends):
                await self._link.catch_up()  # P-tie-answer
                self._seal()  # C-grace-expired

    async def _drain(self) -> None:
        while self._callbacks.running:  # C-drained
            if await self._sleep_until(self._drain_ends()):
                await checkpoint()  # After a stall, a task may not have had its chance yet.
                if self._drain_ends() <= anyio.current_time():  # C-drain-expired
                    return

    def _drain_ends(self) -> float:
        if self.trigger:  # P-budget, C-progress-in-budget, C-hurry-in-budget
            return self._sealed_at + self._deadlines.drain
        if self._hurried:  # C-hurry
            return self._sealed_at
        # P-drain, C-progress. Only a permission handler that resists gets the short wait.
        since = max(self._sealed_at, self._callbacks.progressed_at)
        wait = self._deadlines.cleanup if self._callbacks.is_delivering else self._deadlines.drain
        return min(since + wait, self._timers.wall_at)

    def _next_expiry(self, now: float) -> tuple[float, Trigger]:
        return self._timers.next_expiry(now, owing_permission=self.requests.suspend_idle)

    async def _sleep_until(self, deadline: float) -> bool:
        """Sleep until the deadline, or until something changes. True if the deadline has come."""
        if anyio.current_time() < deadline:
            with anyio.CancelScope(deadline=deadline):
                await self._changed.wait()
        return anyio.current_time() >= deadline

    # Ending

    def _stop(self, by: Trigger) -> None:
        if self.phase == "draining":
            self._hurried = True
            self._changed.ring()
        if self.phase != "prompting":  # C-later-trigger
            return
        self.trigger = by
        if self._withdraw_prompt():  # C-withdraw, C-abort-withdraw
            self.give_up_on_answer()
            return
        self._link.send_cancel(self._session_id, self._cancel_write_ended)  # C-trigger, C-abort
        self.requests.cancel_all()
        self._grace_ends = anyio.current_time() + self._deadlines.grace
        if by != "abort":
            self._enter("cancel_sent")

    def give_up_on_answer(self, failure: str | None = None) -> None:
        self._withdraw_prompt()
        self.answer_owed = False
        if self.phase in WAITING:
            self._failure = failure
        self._seal()

    def _seal(self) -> None:
        if self.phase in WAITING:
            self.requests.cancel_all()
            self._sealed_at = anyio.current_time()
            self._enter("draining")

    def _finish(self) -> Outcome:
        self.undelivered = self._callbacks.abandon()
        self.outcome = Outcome.of(  # The three mapping steps take no time.
            self.evidence,
            self.trigger,
            self._failure,
            abandoned_tasks=self._callbacks.running,
            undelivered_updates=self._callbacks.undelivered,
            elapsed_s=round(anyio.current_time() - self._submitted_at, 6),
        )
        self.phase = "done"
        return self.outcome

    def _enter(self, phase: Phase) -> None:
        self.phase = phase
        self._callbacks.announce(phase)
        self._changed.ring()

    # The writer

    def _prompt_write_failed(self, why: str) -> None:  # C-prompt-failed, C-late-prompt-failed
        self.give_up_on_answer(f"the prompt could not be written: {why}")

    def _cancel_write_ended(self) -> None:
        if self.phase == "cancel_sent":  # else C-late-cancel-write
            self._enter("grace")  # C-cancel-written, C-cancel-failed

    # The reader

    def read_update(self, update: Json, size: int, now: float) -> None:
        if self._timers.active_at != now and self._link.wire.is_activity(
            update
        ):  # once for each read
            self._timers.active_at = now
        if (tool := self.evidence.add_update(update)) and self._watches_idle:
            self._timers.tool_updated(tool, now)
            self._changed.ring()  # A tool call that closes brings the idle deadline nearer.
        self._callbacks.deliver(update, size)

    def read_implied_update(self, update: Json, now: float) -> None:
        """Take in what a request says of a tool call. It is evidence, but not for `on_update`."""
        if tool := self.evidence.add_update(update):
            self._timers.tool_updated(tool, now)
            self._changed.ring()

    def _read_answer(self, answer: AnswerFacts, message: Json) -> None:
        self.answer_owed = False
        if self.phase in WAITING:  # C-answer, C-answer-no-usage
            self.evidence.answer = answer
            self._seal()
        else:  # C-late-answer
            self.late.keep_answer(answer, message)

    def _read_early_usage(self, usage: Counts | None) -> None:
        if self.phase in WAITING:
            self.evidence.early_usage = usage

    def read_request(self, now: float) -> None:  # P-idle
        self._timers.active_at = now

    def _request_answered(self) -> None:  # P-idle-permission
        self._timers.active_at = anyio.current_time()
        self._changed.ring()
