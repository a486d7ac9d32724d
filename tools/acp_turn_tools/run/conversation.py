"""One agent, one session, and a turn for each prompt."""

import json
import signal
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import anyio
from anyio.lowlevel import cancel_shielded_checkpoint
from rich.text import Text

import acp_turn
from acp_turn import Deadlines, Outcome, PermissionRequest, Session, Turn
from acp_turn.rpc.connection import Tap
from acp_turn.rpc.tasks import open_background
from acp_turn.tracing.redaction import Redactor
from acp_turn.wire.v1 import object_at, string_at
from acp_turn_tools.run.asking import ask, subject
from acp_turn_tools.run.screen import Screen
from acp_turn_tools.run.timeline import Timeline
from acp_turn_tools.signals import stop_signals
from acp_turn_tools.terminal import one_line

Policy = Literal["reject", "allow", "ask"]


@dataclass
class Conversation:
    argv: Sequence[str]
    prompts: Sequence[str]
    deadlines: Deadlines
    cwd: Path
    policy: Policy
    auth: str | None
    handshake: float
    as_json: bool
    screen: Screen
    tap: Tap | None
    redactor: Redactor

    outcomes: list[Outcome] = field(default_factory=list, init=False)
    _turn: Turn | None = field(default=None, init=False)
    _timeline: Timeline | None = field(default=None, init=False)
    _interrupted: bool = field(default=False, init=False)

    async def run(self) -> None:
        self._keyboard = anyio.Lock()
        with anyio.open_signal_receiver(*stop_signals()) as signals:
            async with open_background() as background:
                with anyio.CancelScope() as abort:
                    background.start(lambda: self._obey(signals, abort))
                    self.screen.on_error = lambda: signal.raise_signal(signal.SIGTERM)
                    try:
                        await self._converse()
                    finally:
                        self.screen.on_error = lambda: None
        if (unsent := len(self.prompts) - len(self.outcomes)) and not self.screen.error:
            self.screen.tell(f"Interrupted. Prompts not sent: {unsent}\n")

    async def _obey(self, signals: AsyncIterator[signal.Signals], abort: anyio.CancelScope) -> None:
        async for number in signals:
            if number == signal.SIGINT and self._turn and not self._interrupted:
                self._turn.cancel()
            else:
                abort.cancel()
            self._interrupted = True

    async def _converse(self) -> None:
        self.screen.status(None if self.as_json else lambda: Text("starting the agent", "dim"))
        async with acp_turn.spawn(self.argv, handshake=self.handshake, tap=self.tap) as agent:
            try:
                if self.auth:
                    await agent.authenticate(self.auth)
                session = await agent.new_session(self.cwd, on_permission=self._decide)
                if not self.as_json:
                    self._introduce(agent)
                for prompt in self.prompts:
                    if not self._interrupted:
                        await self._take_turn(session, prompt)
            finally:
                self.screen.status(None)
                if agent.skipped_lines:
                    count = f"{agent.skipped_lines:,}"
                    self.screen.tell(f"Lines from the agent that were not JSON-RPC: {count}\n")

    def _introduce(self, agent: acp_turn.Agent) -> None:
        name = string_at(object_at(agent.info, "agentInfo"), "name") or self.redactor.command
        limits = self.deadlines.model_dump(exclude_none=True)
        described = ", ".join(f"{limit} {seconds:g} s" for limit, seconds in limits.items())
        self.screen.row(Text(), one_line(f"{self.redactor.text(name)}: {described}"), "bold")

    async def _take_turn(self, session: Session, prompt: str) -> None:
        if self.as_json:
            turn = session.turn(prompt, self.deadlines)
        else:
            self.screen.row(Text(), "")
            self._timeline = timeline = Timeline(self.screen, prompt, self.deadlines, self.redactor)
            timeline.turn = turn = session.turn(
                prompt, self.deadlines, on_update=timeline.on_update, on_phase=timeline.on_phase
            )
        self._turn = turn
        try:
            await turn.run()
        finally:  # An aborted turn has an outcome too.
            self._turn = None
            if turn.outcome:
                self.outcomes.append(turn.outcome)
                if self._timeline:
                    self._timeline.finish(turn.outcome)
                else:
                    safe = self.redactor.value(json.loads(turn.outcome.to_json()))
                    self.screen.raw(json.dumps(safe))

    async def _decide(self, request: PermissionRequest) -> str | None:
        choice = None
        try:
            if self.policy == "ask":
                choice = await self._ask(request)
            elif self.policy == "allow":  # An agent may store `allow_always` beyond this run.
                choice = request.choose("allow_once") or request.reject()
            else:
                choice = request.reject()
            return choice
        finally:
            if self._timeline:
                if choice is None:  # The row of the cancel that caused this goes first.
                    await cancel_shielded_checkpoint()
                kind = next((each.kind for each in request.options if each.id == choice), None)
                self._timeline.event("permission", f"{subject(request)}: {kind or 'cancelled'}")

    async def _ask(self, request: PermissionRequest) -> str | None:
        async with self._keyboard:
            self.screen.status(None)
            try:
                return await ask(self.screen, request)
            finally:
                if self._timeline:
                    self._timeline.show_status()
