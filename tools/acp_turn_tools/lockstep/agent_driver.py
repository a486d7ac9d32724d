"""Runs the reference agent on a script, with an engine that does as the script says."""

import logging
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial

import anyio

from acp_turn.agent import Agent, Limits, Run, Stop
from acp_turn.errors import ConnectionLost, RpcError
from acp_turn.rpc.tasks import Bell
from acp_turn_model.common.caps import Caps
from acp_turn_model.common.vocabulary import Cause
from acp_turn_model.timed import agent_script, frames
from acp_turn_model.timed.agent_script import SetUp
from acp_turn_model.timed.script import Json
from acp_turn_tools.lockstep.caps import handed
from acp_turn_tools.lockstep.driver import Reference, ScriptedFailure
from acp_turn_tools.lockstep.port import AgentPort, Request

Order = agent_script.Spend | agent_script.Delegate | agent_script.Stop


@dataclass
class Engine:
    root: Run
    orders: deque[Order] = field(default_factory=deque)
    news: Bell = field(default_factory=Bell)
    told_to_stop: bool = False
    torn_down: bool = False
    child_causes: list[str] = field(default_factory=list)

    async def work(self, run: Run) -> None:
        try:
            cause = await self._obey(run)
        except anyio.get_cancelled_exc_class():
            if self.torn_down:
                raise
            self.told_to_stop = True
            with anyio.CancelScope(shield=True):
                cause = await self._obey(run)
            if cause == "cancelled" and run is self.root:
                raise
        if cause == "error":
            raise ScriptedFailure
        if cause != "done":
            raise Stop(cause)

    async def _obey(self, run: Run) -> Cause:
        while True:
            while not self.orders:
                if self.torn_down and self.told_to_stop:
                    return "error"
                await self.news.wait()
            match self.orders.popleft():
                case agent_script.Stop(cause=cause):
                    return cause
                case agent_script.Delegate():
                    self.child_causes.append(await run.delegate(self.work, "a part of the work"))
                case agent_script.Spend() as order:
                    counts = {k: n for k, n in asdict(order).items() if k.endswith("_tokens")}
                    with suppress(*[Stop] if order.goes_on else []):
                        run.begin_model_call()
                        run.spend(**counts)


class ReferenceAgent(Reference):
    def __init__(
        self, backend: str, limits: Mapping[str, int] | None = None, caps: Caps | None = None
    ) -> None:
        with handed(caps or {}):
            self.agent = Agent(self._engine, Limits(**limits or {}))
        self.engines: list[Engine] = []
        self.replies: dict[str, str] = {}
        self._serving = True
        self._waits: dict[str, anyio.CancelScope] = {}  # by the request that each is for
        super().__init__(backend, caps)

    def _view(self) -> Json:
        return {
            "engines": [
                {"told_to_stop": engine.told_to_stop, "child_causes": engine.child_causes}
                for engine in self.engines
            ],
            "replies": self.replies,
            "failures_logged": len(self.logged),
            "serving": self._serving,
            "prompts": [engine.root.prompt for engine in self.engines],
        }

    async def _start(self) -> None:
        self.loop.start_task(self._serve)

    async def _serve(self) -> None:
        with anyio.CancelScope() as self._scope:
            await self.agent.serve(self.incoming, self.outgoing)
        self._serving = False

    def _let_go(self) -> None:
        self._scope.cancel()
        for engine in self.engines:
            engine.torn_down = True
            engine.news.ring()

    def _keep_from_log(self, record: logging.LogRecord) -> bool:
        """An abandoned engine draws warnings, which are no failures."""
        return record.levelno > logging.WARNING and super()._keep_from_log(record)

    async def _engine(self, run: Run) -> None:
        self.engines.append(engine := Engine(run))
        await engine.work(run)

    def _order(self, step: Order) -> None:
        for engine in self.engines[-1:]:
            engine.orders.append(step)
            engine.news.ring()

    _on_spend = _on_delegate = _on_stop = _order

    def _on_emit(self, step: agent_script.Emit) -> None:
        for engine in self.engines[step.turn - 1 : step.turn]:
            self.loop.start_task(partial(engine.root.update, step.update))

    def _on_request(self, command: Request) -> None:
        for engine in self.engines[command.turn - 1 : command.turn]:
            self.loop.start_task(partial(self._request, engine.root, command))

    def _on_give_up(self, step: agent_script.GiveUp) -> None:
        if wait := self._waits.get(step.request):
            wait.cancel()

    async def _request(self, run: Run, command: Request) -> None:
        name = command.request
        self.replies[name] = "waiting"
        try:
            with anyio.CancelScope() as wait:
                self._waits[name] = wait
                await run.request(command.method, command.params)
            self.replies[name] = "given up" if wait.cancelled_caught else "result"
        except Stop:  # The agent did not send it.
            del self.replies[name]
        except (RpcError, ConnectionLost) as error:
            self.replies[name] = "error" if isinstance(error, RpcError) else "lost"


class AgentDriver(AgentPort):
    """The reference agent as a port."""

    def __init__(
        self,
        backend: str,
        limits: Mapping[str, int] | None = None,
        set_up: SetUp = "plain",
        caps: Caps | None = None,
        protocol: int = 1,
        falls_back: bool = False,
    ) -> None:
        self._reference = ReferenceAgent(backend, limits, caps)
        super().__init__(self._reference, set_up, protocol, falls_back)

    def view(self) -> Json:
        view = super().view()
        for error in (each["frame"].get("error", {}) for each in view["frames"]):
            if error.get("code") == frames.INTERNAL_ERROR:
                assert ScriptedFailure.__name__ in error["message"], "it must name the exception"
        return view | {"phase": self._reference.agent.phase(self.session_id)}
