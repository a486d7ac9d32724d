"""A session and a turn, as the caller holds them. `turn.py` says how a turn ends."""

import json
from collections.abc import Iterable, Mapping, Sequence

from acp_turn.client.callbacks import PhaseCallback, UpdateCallback
from acp_turn.client.deadlines import Deadlines
from acp_turn.client.late import LateEvidence
from acp_turn.client.outcome import Outcome
from acp_turn.client.router import Router
from acp_turn.client.turn import TurnMachine
from acp_turn.rpc.framing import Json
from acp_turn.wire.v1 import text_block
from acp_turn_model.common.vocabulary import Phase, Trigger


class Turn:
    """One prompt and its ending. `Session.turn` makes one."""

    def __init__(self, router: Router, machine: TurnMachine, blocks: list[Json]) -> None:
        self._router, self._machine, self._blocks = router, machine, blocks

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

    def __init__(self, router: Router) -> None:
        self.id = router.session_id
        self._router = router

    def turn(
        self,
        prompt: str | Sequence[Json],
        deadlines: Deadlines | None = None,
        *,
        on_update: UpdateCallback | None = None,
        on_phase: PhaseCallback | None = None,
    ) -> Turn:
        """Prepare a turn, from text or from ACP content blocks. Nothing is sent until `run`.

        Raises `TypeError` if the prompt is neither.
        """
        machine = TurnMachine(
            self._router.connection, self.id, deadlines or Deadlines(), on_update, on_phase
        )
        return Turn(self._router, machine, _content_blocks(prompt))

    @property
    def late(self) -> LateEvidence:
        """The latest turn's late evidence, or what came before the first turn."""
        return self._router.late

    @property
    def history(self) -> list[Json]:
        """The updates that the latest `session/load` replayed, in order."""
        return self._router.history


def _content_blocks(prompt: object) -> list[Json]:
    if isinstance(prompt, str):
        return [text_block(prompt)]
    if isinstance(prompt, Mapping | bytes) or not isinstance(prompt, Iterable):
        kind = type(prompt).__name__
        raise TypeError(f"a prompt is a string or a list of content blocks, not a {kind}")
    blocks = list(prompt)
    for index, block in enumerate(blocks):
        if not isinstance(block, dict):
            kind = type(block).__name__
            raise TypeError(f"prompt[{index}] must be a content block (a dict), not a {kind}")
        try:
            json.dumps(block, allow_nan=False)
        except (TypeError, ValueError, RecursionError) as error:
            raise TypeError(f"prompt[{index}] is not JSON: {error}") from None
    return blocks
