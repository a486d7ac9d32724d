"""One agent, one session, and a turn for each prompt."""

import json
import math
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import anyio
from anyio.lowlevel import cancel_shielded_checkpoint
from rich.text import Text

import acp_turn
from acp_turn import Deadlines, Outcome, PermissionRequest, Session, Turn
from acp_turn.client.handshake import WIRES
from acp_turn.rpc.connection import Tap
from acp_turn.rpc.tasks import open_background
from acp_turn.tracing.redaction import Redactor
from acp_turn.wire.common import string_at
from acp_turn_tools.run.asking import ask, subject
from acp_turn_tools.run.screen import Screen
from acp_turn_tools.run.summary import describe_late
from acp_turn_tools.run.timeline import Timeline
from acp_turn_tools.signals import stop_signals
from acp_turn_tools.terminal import one_line

Policy = Literal["reject", "allow", "ask"]

# One request to stop often comes twice: `timeout` signals a process and then its group, and a
# terminal that closes hangs up both by itself and through the shell.
ECHOING_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
ECHO_S = 0.5


@dataclass
class Conversation:
    argv: Sequence[str]
    protocol: int  # the one to offer, and then the one agreed
    prompts: Sequence[str]
    deadlines: Deadlines
    cwd: Path
    policy: Policy
    auth: str | None
    mode: str | None
    config: Mapping[str, str]
    handshake: float
    as_json: bool
    screen: Screen
    tap: Tap | None
    redactor: Redactor

    outcomes: list[Outcome] = field(default_factory=list, init=False)
    _turn: Turn | None = field(default=None, init=False)
    _finished: list[Turn] = field(default_factory=list, init=False)
    _timeline: Timeline | None = field(default=None, init=False)
    _interrupted: bool = field(default=False, init=False)

    async def run(self) -> None:
        self._keyboard = anyio.Lock()
        with anyio.open_signal_receiver(*stop_signals()) as signals:
            async with open_background() as background:
                with anyio.CancelScope() as abort:
                    background.start(lambda: self._obey(signals, abort))
                    self.screen.on_error = self._stop_for_lack_of_reader
                    try:
                        await self._converse()
                    finally:
                        self.screen.on_error = lambda: None
                        self._report_late_frames()
        if (unsent := len(self.prompts) - len(self.outcomes)) and not self.screen.error:
            self.screen.tell(f"Interrupted. Prompts not sent: {unsent}\n")

    async def _obey(self, signals: AsyncIterator[signal.Signals], abort: anyio.CancelScope) -> None:
        first_at = math.inf
        async for number in signals:
            first_at = min(first_at, now := anyio.current_time())
            if number != signal.SIGINT:  # Whoever sent it may not be there to send another.
                self.screen.is_patient = False
            if not self._turn or number == signal.SIGQUIT:
                abort.cancel()
            elif not self._interrupted:
                self._turn.cancel()
            elif number not in ECHOING_SIGNALS or now - first_at > ECHO_S:
                abort.cancel()
            self._interrupted = True

    def _stop_for_lack_of_reader(self) -> None:
        """The screen's thread calls this. After a hang-up, the turn is already stopping."""
        if not self._interrupted:
            signal.raise_signal(signal.SIGTERM)

    def _report_late_frames(self) -> None:
        """This follows the close, by which time all that the agent wrote has been read."""
        for number, turn in enumerate(self._finished, 1):
            for line in describe_late(turn, WIRES[self.protocol]):
                self.screen.tell(f"Turn {number}: {line}\n")

    async def _converse(self) -> None:
        self.screen.status(None if self.as_json else lambda: Text("starting the agent", "dim"))
        async with acp_turn.spawn(
            self.argv, protocol=self.protocol, handshake=self.handshake, tap=self.tap
        ) as agent:
            if agent.protocol != self.protocol:
                self.screen.tell(f"The agent chose ACP v{agent.protocol}, not v{self.protocol}.\n")
                self.protocol = agent.protocol
            try:
                if self.auth:
                    await agent.authenticate(self.auth)
                session = await agent.new_session(self.cwd, on_permission=self._decide)
                if self.mode is not None:
                    await session.set_mode(self.mode)
                for option in self.config.items():
                    await session.set_option(*option)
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
        program = agent.info.get("agentInfo") or agent.info.get("info")
        name = string_at(program, "name") or self.redactor.command
        if self.protocol != 1:
            name += f" (ACP v{self.protocol})"
        limits = self.deadlines.model_dump(exclude_none=True)
        described = ", ".join(f"{limit} {seconds:g} s" for limit, seconds in limits.items())
        self.screen.row(Text(), one_line(f"{self.redactor.text(name)}: {described}"), "bold")

    async def _take_turn(self, session: Session, prompt: str) -> None:
        if self.as_json:
            turn = session.turn(prompt, self.deadlines)
        else:
            self.screen.row(Text(), "")
            self._timeline = timeline = Timeline(
                self.screen, prompt, self.deadlines, self.redactor, WIRES[self.protocol]
            )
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
                self._finished.append(turn)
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
            elif self.policy == "allow":
                choice = request.allow()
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
