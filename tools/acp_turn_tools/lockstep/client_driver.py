"""Runs the reference client on a script, with callbacks that do as the script says."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import anyio

from acp_turn import Deadlines, PermissionRequest, PromptRefused, Session, Turn, connect
from acp_turn_model.common.caps import Caps
from acp_turn_model.timed import frames, script
from acp_turn_model.timed.reading import member
from acp_turn_model.timed.script import Json
from acp_turn_tools.lockstep.driver import Reference, ScriptedFailure
from acp_turn_tools.lockstep.loops import TICK_S
from acp_turn_tools.lockstep.port import ClientPort


@dataclass
class Call:
    """One submission: its turn, the task that waits for it, and its update callback."""

    options: script.Submit
    turn: Turn = field(init=False)
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    released: anyio.Event = field(default_factory=anyio.Event)
    refused: bool = False
    has_returned: bool = False
    delivered: int = 0
    in_callback: bool = False
    phases: list[str] = field(default_factory=list)

    async def run(self) -> None:
        try:
            with self.scope:
                assert await self.turn.run() is self.turn.outcome
                assert not self.scope.cancel_called, "an abort must go on to the caller"
        except PromptRefused:
            self.refused = True
        else:
            with suppress(PromptRefused):
                await self.turn.run()
                raise AssertionError("a turn must run only once")
        self.has_returned = True

    async def on_update(self, update: Json) -> None:
        assert "update" not in update, "the callback gets the update, not its frame's params"
        self.delivered += 1
        if self.options.on_update == "raises":
            raise ScriptedFailure
        if self.options.on_update != "returns" and not self.released.is_set():
            self.in_callback = True
            try:
                with anyio.CancelScope(shield=self.options.on_update == "resists"):
                    await self.released.wait()
            finally:
                self.in_callback = False

    def outcome(self) -> Json | str | None:
        if self.refused:
            return "refused"
        assert self.has_returned == (self.turn.outcome is not None)
        if self.turn.outcome is None:
            return None
        outcome: Json = json.loads(self.turn.outcome.to_json())
        elapsed_ms = round(2 * outcome["elapsed_s"] / TICK_S) / 2  # A drain can end on a half.
        # Reading JSON would mend a text in which a surrogate pair was left in halves.
        return outcome | {
            "text": self.turn.outcome.text,
            "elapsed_s": elapsed_ms / 1000,
        }


@dataclass(eq=False)
class Handler:
    name: object
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    decided: anyio.Event = field(default_factory=anyio.Event)
    option: str | None = None


class ReferenceClient(Reference):
    def __init__(
        self,
        backend: str,
        *,
        permission_handler: bool = True,
        caps: Caps | None = None,
        protocol: int = 1,
    ) -> None:
        self._protocol = protocol
        self.session: Session | None = None
        self.calls: list[Call] = []
        self.handlers: list[Handler] = []  # those that run, the oldest first
        self._cancelled: set[int] = set()
        self._on_permission = self._handle if permission_handler else None
        super().__init__(backend, caps)

    def _view(self) -> Json:
        if self.session is None:
            return {"outcomes": []}
        accepted = [call for call in self.calls if not call.refused]
        late = [self._early_frames, *(call.turn.late for call in accepted)]
        return {
            "phase": accepted[-1].turn.phase if accepted else "ready",
            "outcomes": [call.outcome() for call in self.calls],
            "answered": [call.turn.answered for call in accepted],
            "phases_heard": [c.phases for c in accepted if c.options.on_update == "returns"],
            "updates_delivered": [call.delivered for call in accepted],
            "callbacks_running": [call.in_callback for call in accepted],
            "handlers_running": [handler.name for handler in self.handlers],
            "late_frames": [len(each.frames) for each in late],
            "late_dropped": [each.dropped for each in late],
            "late_usage": [each.usage and vars(each.usage) for each in late[1:]],
            "undelivered": [call.turn.undelivered for call in accepted],
        }

    async def _start(self) -> None:
        self.loop.start_task(self._connect)

    async def _connect(self) -> None:
        async with connect(self.incoming, self.outgoing, protocol=self._protocol) as agent:
            self.session = await agent.new_session(on_permission=self._on_permission)
            self._early_frames = self.session.late
            await anyio.sleep_forever()

    def _let_go(self) -> None:
        for event in (
            *(c.released for c in self.calls),
            *(h.decided for h in self.handlers),
        ):
            event.set()

    async def _handle(self, request: PermissionRequest) -> str:
        assert any(call.turn.phase == "prompting" for call in self.calls), "asked too late"
        handler = Handler(member(request.tool_call.get("rawInput"), "request", object))
        self.handlers.append(handler)
        try:
            with handler.scope:
                await handler.decided.wait()
        finally:
            self.handlers.remove(handler)
        if handler.option is None:
            raise ScriptedFailure
        return handler.option

    def _on_submit(self, step: script.Submit) -> None:
        assert self.session
        self.calls.append(call := Call(step))
        # A caller may give text or blocks, and leave out what is default. Scripts use each way.
        text = f"turn {len(self.calls)}"
        limits = {name: getattr(step, name) for name in ("wall", "idle", "cleanup")}
        given = {
            name: ms * TICK_S for name, ms in limits.items() if ms != getattr(script.Submit, name)
        }
        call.turn = self.session.turn(
            text if len(self.calls) % 2 else [frames.text(text)],
            Deadlines(**given) if given else None,
            on_update=None if step.on_update == "absent" else call.on_update,
            on_phase=call.phases.append if step.on_update == "returns" else None,
        )
        if len(self.calls) in self._cancelled:
            call.turn.cancel()
        self.loop.start_task(call.run)

    def _on_cancel(self, step: script.Cancel) -> None:
        self._cancelled.add(step.turn)
        for call in self.calls[step.turn - 1 : step.turn]:
            call.turn.cancel()

    def _on_abort(self, _: script.Abort) -> None:
        for call in self.calls:
            call.scope.cancel()

    def _on_release(self, step: script.Release) -> None:
        for call in self.calls[step.turn - 1 : step.turn]:
            if not step.once:
                call.released.set()
            elif not call.released.is_set():
                call.released.set()
                call.released = anyio.Event()

    def _handler(self, name: frames.Id) -> Handler | None:
        return next((each for each in self.handlers if each.name == name), None)

    def _on_decide(self, step: script.Decide) -> None:
        if handler := self._handler(step.request):
            handler.option = step.option
            handler.decided.set()

    def _on_resist(self, step: script.Resist) -> None:
        if handler := self._handler(step.request):
            handler.scope.shield = True


class ClientDriver(ClientPort):
    """The reference client as a port."""

    def __init__(
        self, backend: str, *, protocol: int = 1, falls_back: bool = False, **options: Any
    ) -> None:
        super().__init__(
            ReferenceClient(backend, protocol=protocol, **options), protocol, falls_back
        )
