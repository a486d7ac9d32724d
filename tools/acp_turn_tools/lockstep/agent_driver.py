"""Runs the reference agent on a script, with an engine that does as the script says."""

import json
import logging
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial

import anyio

from acp_turn.agent import Agent, Limits, Run, Stop
from acp_turn.errors import ConnectionLost, RpcError
from acp_turn.rpc.tasks import Bell
from acp_turn_model.common.vocabulary import Cause
from acp_turn_model.timed import agent_script, frames
from acp_turn_model.timed.agent_script import SetUp
from acp_turn_model.timed.script import Json
from acp_turn_tools.lockstep.driver import Driver, ScriptedFailure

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


class AgentDriver(Driver):
    def __init__(
        self, backend: str, limits: Mapping[str, int] | None = None, set_up: SetUp = "plain"
    ) -> None:
        self.agent = Agent(self._engine, Limits(**limits or {}))
        self.engines: list[Engine] = []
        self.replies: dict[str, str] = {}
        self._serving = True
        self._requests_made = 0
        self._requests_begun = 0
        self._waits: dict[str, anyio.CancelScope] = {}  # by the request that each is for
        self._opening = set_up
        super().__init__(backend, limits=limits, set_up=set_up)

    def view(self) -> Json:
        for error in (each["frame"].get("error", {}) for each in self.written):
            if error.get("code") == frames.INTERNAL_ERROR:
                assert ScriptedFailure.__name__ in error["message"], "it must name the exception"
        return {
            "phase": self.agent.phase(self.session_id),
            "frames": self.written,
            "engines": [
                {"told_to_stop": engine.told_to_stop, "child_causes": engine.child_causes}
                for engine in self.engines
            ],
            "replies": self.replies,
            "failures_logged": len(self.logged),
            "serving": self._serving,
        }

    async def _set_up(self) -> None:
        self.loop.start_task(self._serve)
        if self._opening == "none":
            await self.loop.advance(0)
            return
        capabilities: Json = {"session": {"tokenUsage": {}}} if self._opening != "plain" else {}
        params = {"protocolVersion": 1, "clientCapabilities": capabilities}
        call: Json = {"jsonrpc": "2.0", "id": "set-up"}
        await self._exchange(call | {"method": "initialize", "params": params})
        await self._exchange(
            call | {"method": "session/new", "params": {"cwd": "/", "mcpServers": []}}
        )
        self.session_id = self.written[-1]["frame"]["result"]["sessionId"]

    async def _serve(self) -> None:
        with anyio.CancelScope() as self._scope:
            await self.agent.serve(self.incoming, self.outgoing)
        self._serving = False

    def _let_go(self) -> None:
        self._scope.cancel()
        for engine in self.engines:
            engine.torn_down = True
            engine.news.ring()

    def _placeholder(self, request: Json) -> str:
        self._requests_begun += 1
        return frames.request_id(self._requests_begun)

    def _begin_write(self, data: bytes) -> Callable[[], None]:
        frame = json.loads(data)
        if frame.get("method") == "$/cancel_request":
            placeholders = {real: placeholder for placeholder, real in self._real_ids.items()}
            frame["params"]["requestId"] = placeholders[frame["params"]["requestId"]]
        return super()._begin_write(json.dumps(frame).encode())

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

    def _on_ask(self, step: agent_script.Ask) -> None:
        for engine in self.engines[step.turn - 1 : step.turn]:
            self.loop.start_task(partial(self._ask, engine.root))

    def _on_give_up(self, step: agent_script.GiveUp) -> None:
        if wait := self._waits.get(step.request):
            wait.cancel()

    async def _ask(self, run: Run) -> None:
        self._requests_made += 1
        request = frames.permission_request(frames.request_id(self._requests_made))
        params = {key: request["params"][key] for key in ("toolCall", "options")}
        try:
            with anyio.CancelScope() as wait:
                self._waits[request["id"]] = wait
                await run.request(request["method"], params)
            self.replies[request["id"]] = "given up" if wait.cancelled_caught else "result"
        except Stop:  # it was dropped, and so takes no number
            self._requests_made -= 1
        except (RpcError, ConnectionLost) as error:
            self.replies[request["id"]] = "error" if isinstance(error, RpcError) else "lost"
