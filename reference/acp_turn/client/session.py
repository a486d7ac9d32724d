"""A session and a turn, as the caller holds them. `turn.py` says how a turn ends."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from pydantic import BaseModel

from acp_turn.client.callbacks import PhaseCallback, UpdateCallback
from acp_turn.client.deadlines import Deadlines
from acp_turn.client.handshake import Handshake
from acp_turn.client.late import LateEvidence
from acp_turn.client.outcome import Outcome
from acp_turn.client.router import Router
from acp_turn.client.turn import TurnMachine
from acp_turn.rpc.framing import Json
from acp_turn.wire.common import Call, text_block
from acp_turn.wire.settings import Choice, Settings
from acp_turn_model.common.vocabulary import Phase, Trigger

# Text, or ACP content blocks. A block is a dict, or a pydantic model such as the official SDK's.
Prompt = str | Sequence[Json | BaseModel]


class Turn:
    """One prompt and its ending. `Session.turn` makes one."""

    def __init__(
        self,
        router: Router,
        prompt: Prompt,
        deadlines: Deadlines | None,
        on_update: UpdateCallback | None,
        on_phase: PhaseCallback | None,
    ) -> None:
        self._router, self._blocks = router, _content_blocks(prompt)
        self._machine = TurnMachine(
            router.link, router.session_id, deadlines or Deadlines(), on_update, on_phase
        )

    async def run(self) -> Outcome:
        """Submit the prompt, and return how the turn ended. Raises only `PromptRefused`.

        If the calling task is cancelled, that goes on after the drain, and `outcome` is still set.
        """
        self._router.submit(self._machine, self._blocks)
        try:
            return await self._machine.run()
        finally:
            self._router.release(self._machine)

    def cancel(self) -> None:
        """Stop the turn for the user. If it has yet to be run, its prompt is never sent."""
        self._machine.cancel()

    @property
    def phase(self) -> Phase:
        return self._machine.phase

    @property
    def trigger(self) -> Trigger | None:
        return self._machine.trigger

    @property
    def answered(self) -> bool:
        """Whether the agent's answer was read before the seal."""
        return self._machine.evidence.answer is not None

    @property
    def outcome(self) -> Outcome | None:
        return self._machine.outcome

    @property
    def undelivered(self) -> list[Json]:
        """Once the turn is done, the updates that `on_update` was not given, in order."""
        return self._machine.undelivered

    @property
    def late(self) -> LateEvidence:
        """What came after the seal."""
        return self._machine.late


class Session:
    """One conversation, with one turn at a time. `Agent.new_session` makes one."""

    def __init__(self, router: Router, settings: Settings, handshake: Handshake) -> None:
        self.id = router.session_id
        self._router, self._settings, self._handshake = router, settings, handshake

    def turn(
        self,
        prompt: Prompt,
        deadlines: Deadlines | None = None,
        *,
        on_update: UpdateCallback | None = None,
        on_phase: PhaseCallback | None = None,
    ) -> Turn:
        """Prepare a turn, from text or from ACP content blocks. Nothing is sent until `run`.

        Raises `TypeError` if the prompt is neither.
        """
        return Turn(self._router, prompt, deadlines, on_update, on_phase)

    @property
    def protocol(self) -> int:
        """The version of ACP that was agreed."""
        return self._router.link.wire.PROTOCOL_VERSION

    @property
    def late(self) -> LateEvidence:
        """The latest turn's late evidence, or what came before the first turn."""
        return self._router.late

    @property
    def history(self) -> list[Json]:
        """The updates that the latest `load_session` replayed, in order."""
        return self._router.history

    @property
    def info(self) -> Json:
        """The result of the request that opened the session, as sent."""
        return self._settings.opened

    @property
    def mode(self) -> Choice:
        return self._settings.choice("mode")

    @property
    def model(self) -> Choice:
        return self._settings.choice("model")

    @property
    def options(self) -> dict[str, Choice]:
        """The agent's configuration options, by id."""
        return self._settings.options

    async def set_mode(self, mode_id: str) -> None:
        """Each setter raises `HandshakeFailed` unless its value is on offer, and is accepted."""
        await self._set(self._settings.choose("mode", mode_id))

    async def set_model(self, model_id: str) -> None:
        await self._set(self._settings.choose("model", model_id))

    async def set_option(self, option_id: str, value: str | bool) -> None:
        await self._set(self._settings.set_option(option_id, value))

    async def _set(self, call: Call) -> None:
        # The reader takes it in, because an update right behind the response is the later news.
        await self._handshake.call(*call, partial(self._settings.read_acceptance, call))


def _content_blocks(prompt: object) -> list[Json]:
    if isinstance(prompt, str):
        return [text_block(prompt)]
    if isinstance(prompt, Mapping | bytes) or not isinstance(prompt, Iterable):
        kind = type(prompt).__name__
        raise TypeError(f"a prompt is a string or a list of content blocks, not a {kind}")
    blocks = [
        each.model_dump(mode="json", by_alias=True, exclude_none=True)
        if isinstance(each, BaseModel)
        else each
        for each in prompt
    ]
    for index, block in enumerate(blocks):
        if not isinstance(block, dict):
            kind = type(block).__name__
            raise TypeError(f"prompt[{index}] must be a content block (a dict), not a {kind}")
        try:
            json.dumps(block, allow_nan=False)
        except (TypeError, ValueError, RecursionError) as error:
            raise TypeError(f"prompt[{index}] is not JSON: {error}") from None
    return blocks
