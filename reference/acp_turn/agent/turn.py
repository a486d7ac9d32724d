"""One turn of the agent: run the engine, map its cause to an answer, flush, and answer once.

`cancel` is called by the reader, between any two awaits of `run`. The phase is all that they share.
"""

import logging
from traceback import format_exception_only
from typing import cast

import anyio
from anyio.lowlevel import checkpoint_if_cancelled

from acp_turn.agent.limits import Ledger, Limits
from acp_turn.agent.output import Output
from acp_turn.agent.run import Engine, Run, Session, drive
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import INTERNAL_ERROR, Json
from acp_turn_model.common.stop_reasons import ANSWER_FOR_CAUSE
from acp_turn_model.common.vocabulary import SNAPSHOT_KEY, AgentPhase, Cause

logger = logging.getLogger("acp_turn.agent")


class Turn:
    def __init__(
        self, connection: Connection, request: Json, session: Session, limits: Limits
    ) -> None:
        # A-prompt: the reader itself makes the turn, so a cancel right behind the prompt counts.
        self.phase: AgentPhase = "working"
        self.request_id = request["id"]
        self.answered = anyio.Event()
        self._connection = connection
        self._engine_scope = anyio.CancelScope()
        self._output = Output(connection, session.id)
        self._ledger = Ledger(limits)
        self._root = Run(session, request["params"]["prompt"], self._output, self._ledger)
        self._failure = "The engine stopped with an error"

    def cancel(self) -> None:
        if self.phase == "working":  # A-cancel
            self.phase = "cancelling"
            self._engine_scope.cancel()  # P-agent-in-grace holds if the engine then stops in time.
        elif self.phase.startswith("map_"):  # A-late-cancel
            self._map("cancelled")
        # Otherwise nothing changes: A-cancel-again, A-idle-cancel.

    async def run(self, engine: Engine) -> None:
        cause = await self._run_engine(engine)
        self._output.close()
        self._map("cancelled" if self.phase == "cancelling" else cause)  # A-stopped
        await self._output.flush()  # P-agent-updates-first
        self._answer()

    async def _run_engine(self, engine: Engine) -> Cause:
        try:
            with self._engine_scope:
                return await drive(engine, self._root)
            return "cancelled"
        # On asyncio, an engine that awaits a cancelled task raises a cancellation that is not ours.
        except (Exception, SystemExit, anyio.get_cancelled_exc_class()) as error:
            if isinstance(error, anyio.get_cancelled_exc_class()):
                await checkpoint_if_cancelled()
            logger.exception("The engine raised an exception")
            self._failure = _describe(error)
            return "error"

    def _map(self, cause: Cause) -> None:
        # A-cause-done, A-cause-max-total-turns, A-cause-max-total-tokens, A-cause-token-budget,
        # A-cause-compaction-failed, A-cause-depth-limit, A-cause-refusal, A-cause-cancelled,
        # A-cause-error
        self._cause = cause
        self.phase = cast(AgentPhase, f"map_{ANSWER_FOR_CAUSE[cause]}")

    def _answer(self) -> None:
        snapshot = {"last_stop_reason": self._cause}  # P-agent-snapshot
        body: Json = {"_meta": {SNAPSHOT_KEY: snapshot}}
        if usage := self._ledger.usage():  # P-agent-usage
            body["usage"] = usage
        answer = ANSWER_FOR_CAUSE[self._cause]
        if answer == "error":  # A-answer-error
            self._connection.respond_error(self.request_id, INTERNAL_ERROR, self._failure, body)
        else:
            # A-answer-end-turn, A-answer-max-tokens, A-answer-max-turn-requests, A-answer-refusal,
            # A-answer-cancelled
            self._connection.respond(self.request_id, {"stopReason": answer, **body})
        self.phase = "answered"
        self.answered.set()


def _describe(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return "".join(format_exception_only(error)).strip()  # safe even if its `__str__` raises
