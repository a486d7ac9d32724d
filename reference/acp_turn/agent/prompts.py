"""The prompts of ACP v2 ahead of their turns: their checks, the held ones, and their keys."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from acp_turn.agent import caps
from acp_turn.agent.service import Incoming, blocks_in
from acp_turn.errors import RpcError
from acp_turn.rpc.framing import INVALID_PARAMS

LONGEST_KEY = 255


@dataclass(eq=False)
class Prompt:
    request_id: Any
    size: int
    session_id: str
    blocks: list[Any]
    key: str | None  # its `idempotencyKey`, which a retry repeats

    @classmethod
    def read(cls, request: Incoming, session_id: str, block_types: Sequence[str]) -> "Prompt":
        blocks, key = blocks_in(request.params), request.params.get("idempotencyKey")
        if not blocks or any(block["type"] not in block_types for block in blocks):
            types = ", ".join(block_types)
            raise RpcError(INVALID_PARAMS, f"`prompt` must hold blocks of these types: {types}")
        if key is not None and not (type(key) is str and 0 < len(key) <= LONGEST_KEY):
            wanted = f"a string of 1 to {LONGEST_KEY} characters"
            raise RpcError(INVALID_PARAMS, f"`idempotencyKey` must be {wanted}")
        return cls(request.id, request.size, session_id, blocks, key)

    @property
    def submission(self) -> object:
        """This is equal for a prompt and its retries."""
        return self if self.key is None else (self.session_id, self.key)


class HeldPrompts:
    """The prompts that wait for their sessions, in the order in which they were read."""

    def __init__(self) -> None:
        self._prompts: list[Prompt] = []
        self._allowance = caps.Allowance("held prompts", caps.MAX_HELD_PROMPTS)

    def add(self, prompt: Prompt) -> None:
        self._allowance.take(prompt, prompt.size)
        self._prompts.append(prompt)

    def first_for(self, session_id: str) -> Prompt | None:
        return next((each for each in self._prompts if each.session_id == session_id), None)

    def take(self, is_wanted: Callable[[Prompt], bool]) -> list[Prompt]:
        """Take these prompts out, and with them their retries, which share their fate."""
        wanted = {each.submission for each in self._prompts if is_wanted(each)}
        taken = [each for each in self._prompts if each.submission in wanted]
        self._prompts = [each for each in self._prompts if each.submission not in wanted]
        for prompt in taken:
            self._allowance.release(prompt)
        return taken


class Keys:
    """The message that each key has inserted. A key lasts until its session is closed."""

    def __init__(self) -> None:
        self._by_session: dict[str, dict[str, str]] = {}
        self._count = 0

    def message_for(self, prompt: Prompt) -> str | None:
        return self._by_session.get(prompt.session_id, {}).get(prompt.key or "")

    def require_room(self, prompt: Prompt) -> None:
        if prompt.key is not None and self._count >= caps.MAX_KEYS:
            raise caps.at_cap(caps.MAX_KEYS, "idempotency keys")

    def record(self, prompt: Prompt, message_id: str) -> None:
        if prompt.key is not None:
            self._by_session.setdefault(prompt.session_id, {})[prompt.key] = message_id
            self._count += 1

    def forget(self, session_id: str) -> None:
        self._count -= len(self._by_session.pop(session_id, ()))
