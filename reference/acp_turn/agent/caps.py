"""The bounds on what a client can make the agent hold (P-agent-caps)."""

from collections.abc import Hashable

from acp_turn.errors import RpcError
from acp_turn.rpc.framing import INVALID_REQUEST

MAX_SESSIONS = 100_000
MAX_REQUESTS = 10_000
MAX_HELD_PROMPTS = 1000
MAX_HELD_BYTES = 256 * 2**20  # for each of those three, counted in the frames that asked for them
MAX_KEYS = 1_000_000


def at_cap(most: int, kind: str) -> RpcError:
    return RpcError(INVALID_REQUEST, f"The agent is at its cap of {most} {kind}")


class Allowance:
    """Counts things of one kind and their sizes, and refuses the one that would pass a cap."""

    def __init__(self, kind: str, most: int) -> None:
        self._kind, self._most = kind, most
        self._sizes: dict[Hashable, int] = {}
        self._bytes = 0

    def take(self, key: Hashable, size: int) -> None:
        """A key that is held already takes the new size."""
        if key not in self._sizes and len(self._sizes) >= self._most:
            raise at_cap(self._most, self._kind)
        total = self._bytes - self._sizes.get(key, 0) + size
        if total > MAX_HELD_BYTES:
            cap = f"{MAX_HELD_BYTES >> 20} MiB for {self._kind}"
            raise RpcError(INVALID_REQUEST, f"This would pass the agent's cap of {cap}")
        self._sizes[key], self._bytes = size, total

    def release(self, key: Hashable) -> None:
        self._bytes -= self._sizes.pop(key)
