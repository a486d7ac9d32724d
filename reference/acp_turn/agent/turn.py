"""One turn of the agent: run the engine, map its cause to an answer, flush, and answer once.

`cancel` is called by the reader, between any two awaits of `run`. The phase is all that they share.
The engine may never stop, so a cancel also starts a timer, which can answer in place of `run`.
"""

from collections.abc import Callable
from functools import partial
from typing import cast

import anyio

from acp_turn.agent.failures import describe, failure_of, logger
from acp_turn.agent.limits import Ledger, Limits
from acp_turn.agent.output import Output
from acp_turn.agent.run import Engine, Run, Session, drive
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import INTERNAL_ERROR, Json
from acp_turn_model.common.stop_reasons import ANSWER_FOR_CAUSE
from acp_turn_model.common.vocabulary import SNAPSHOT_KEY, AgentPhase, Cause


class AgentTurn:
    def __init__(
        self,
        connection: Connection,
        request: Json,
        session: Session,
        engine: Engine,
        limits: Limits,
        grace: float,
    ) -> None:
        # A-prompt: the reader itself makes the turn, so a cancel right behind the prompt counts.
        self.phase: AgentPhase = "working"
        self.request_id = request["id"]
        self.answered = anyio.Event()
        self.failure: BaseException | None = None
        self._connection = connection
        self._engine = engine
        self._grace = grace
        self._engine_scope = anyio.CancelScope()
        self._grace_timer: anyio.CancelScope | None = None
        self._behind_answer: Callable[[], object] | None = None
        self._cause: Cause = "cancelled"
        self._output = Output(connection, session.id, token_usage=session.wants_token_usage)
        self._ledger = Ledger(limits)
        self._root = Run(session, request["params"]["prompt"], self._output, self._ledger)

    def cancel(self) -> None:
        if self.phase == "working":  # A-cancel
            self.phase = "cancelling"
            self._engine_scope.cancel()
            abandon = partial(self._abandon_at, anyio.current_time() + self._grace)
            self._grace_timer = self._connection.background.start(abandon)
        elif self.phase.startswith("map_"):  # A-late-cancel
            self._map("cancelled")
        # Otherwise nothing changes: A-cancel-again, A-idle-cancel, A-abandoned-cancel.

    def behind_answer(self, action: Callable[[], object]) -> None:
        """Do this as soon as the answer is queued, which may be now."""
        if self.answered.is_set():
            action()
        else:
            self._behind_answer = action

    async def run(self) -> None:
        """Returns once the prompt is answered and the engine has stopped, in either order."""
        self.failure = await failure_of(self._run_engine, "The engine")
        if self._grace_timer:
            self._grace_timer.cancel()
        if self.phase == "abandoned":  # A-abandoned-stopped
            logger.warning("The abandoned engine has stopped, with usage %s", self._ledger.usage())
            self.phase = "answered"
            return
        self._close_output()
        if self.phase == "cancelling":  # A-stopped
            self._map("cancelled")
        else:  # P-agent-limit-stands
            self._map(
                self._root._spent_limit or ("error" if self.failure is not None else self._cause)
            )
        await self._output.flush()  # P-agent-updates-first
        self._answer("answered")

    async def _run_engine(self) -> None:
        with self._engine_scope:
            self._cause = await drive(self._engine, self._root)

    async def _abandon_at(self, deadline: float) -> None:  # A-abandon, P-agent-in-grace
        await anyio.sleep_until(deadline)
        if self.phase == "cancelling":
            self._close_output()
            self._cause = "cancelled"
            self._answer("abandoned")
            logger.warning(
                "The engine still runs %g s after a cancel, and is abandoned", self._grace
            )

    def _close_output(self) -> None:
        self._output.withdraw_requests()
        self._output.close_tools()
        self._output.report_usage(self._ledger, last=True)
        self._output.closed = True

    def _map(self, cause: Cause) -> None:
        # A-cause-done, A-cause-max-total-turns, A-cause-max-total-tokens, A-cause-token-budget,
        # A-cause-compaction-failed, A-cause-depth-limit, A-cause-refusal, A-cause-cancelled,
        # A-cause-error
        self._cause = cause
        self.phase = cast(AgentPhase, f"map_{ANSWER_FOR_CAUSE[cause]}")

    def _answer(self, phase: AgentPhase) -> None:
        snapshot: Json = {"last_stop_reason": self._cause}  # P-agent-snapshot
        if phase == "abandoned":  # P-agent-engine-running
            snapshot["engine_running"] = True
        body: Json = {"_meta": {SNAPSHOT_KEY: snapshot}}
        if usage := self._ledger.usage():  # P-agent-usage, P-agent-no-usage
            body["usage"] = usage
        answer = ANSWER_FOR_CAUSE[self._cause]
        if answer == "error":  # A-answer-error
            message = "The engine failed" if self.failure is None else describe(self.failure)
            self._connection.respond_error(self.request_id, INTERNAL_ERROR, message, body)
        else:
            # A-answer-end-turn, A-answer-max-tokens, A-answer-max-turn-requests, A-answer-refusal,
            # A-answer-cancelled
            self._connection.respond(self.request_id, {"stopReason": answer, **body})
        self.phase = phase
        self.answered.set()
        if self._behind_answer:
            self._behind_answer()
