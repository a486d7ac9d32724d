"""One turn of the agent: run the engine, map its cause to an answer, flush, and answer once.

`cancel` is called by the reader, between any two awaits of `run`. The phase is all that they share.
The engine may never stop, so a cancel also starts a timer, which can answer in place of `run`.
The turn is the same in every version of ACP. Only the frame that carries its answer differs.
"""

from collections.abc import Callable
from functools import partial
from typing import cast

import anyio

from acp_turn.agent.failures import describe, failure_of, logger
from acp_turn.agent.run import Engine, Run, drive
from acp_turn.rpc.framing import Json
from acp_turn.rpc.tasks import Background
from acp_turn.wire.agent_v1 import TurnEnd
from acp_turn_model.common.stop_reasons import ANSWER_FOR_CAUSE
from acp_turn_model.common.vocabulary import SNAPSHOT_KEY, AgentPhase, Cause


class AgentTurn:
    def __init__(
        self,
        background: Background,
        engine: Engine,
        root: Run,
        grace: float,
        send_answer: Callable[[TurnEnd], object],
    ) -> None:
        # A-prompt: the reader itself makes the turn, so a cancel right behind the prompt counts.
        self.phase: AgentPhase = "working"
        self.answered = anyio.Event()
        self.failure: BaseException | None = None
        self._background = background
        self._engine = engine
        self._root, self._output, self._ledger = root, root._output, root._ledger
        self._grace = grace
        self._send_answer = send_answer
        self._engine_scope = anyio.CancelScope()
        self._grace_timer: anyio.CancelScope | None = None
        self._behind_answer: Callable[[], object] | None = None
        self._cause: Cause = "cancelled"

    def cancel(self) -> None:
        if self.phase == "working":  # A-cancel
            self.phase = "cancelling"
            self._engine_scope.cancel()
            abandon = partial(self._abandon_at, anyio.current_time() + self._grace)
            self._grace_timer = self._background.start(abandon)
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
        if self.phase == "cancelling":  # A-stopped
            self._map("cancelled")
        else:  # P-agent-limit-stands
            self._map(
                self._root._spent_limit or ("error" if self.failure is not None else self._cause)
            )
        self._close_output()
        await self._output.flush()  # P-agent-updates-first
        self._answer("answered")

    async def _run_engine(self) -> None:
        with self._engine_scope:
            self._cause = await drive(self._engine, self._root)

    async def _abandon_at(self, deadline: float) -> None:  # A-abandon, P-agent-in-grace
        await anyio.sleep_until(deadline)
        if self.phase == "cancelling":
            self._cause = "cancelled"
            self._close_output()
            self._answer("abandoned")
            logger.warning(
                "The engine still runs %g s after a cancel, and is abandoned", self._grace
            )

    def _close_output(self) -> None:
        self._output.withdraw_requests()
        self._output.close_tools("cancelled" if self._cause == "cancelled" else "failed")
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
        report: Json = {"_meta": {SNAPSHOT_KEY: snapshot}}
        if usage := self._ledger.usage():  # P-agent-usage, P-agent-no-usage
            report["usage"] = usage
        message = "The engine failed" if self.failure is None else describe(self.failure)
        # A-answer-end-turn, A-answer-max-tokens, A-answer-max-turn-requests, A-answer-refusal,
        # A-answer-cancelled, A-answer-error
        self._send_answer(TurnEnd(ANSWER_FOR_CAUSE[self._cause], report, message))
        self.phase = phase
        self.answered.set()
        if self._behind_answer:
            self._behind_answer()
