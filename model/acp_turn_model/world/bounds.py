"""How much of the world a search covers."""

from typing import NamedTuple


class Bounds(NamedTuple):
    turns: int = 2
    tools: int = 1  # tool calls in a turn
    permissions: int = 1  # permission requests in a turn
    slots: int = 2  # frames that each wire holds
    # Without it the engine has three causes and one kind of plain update, and both peers conform.
    everything: bool = False

    @property
    def longest_queue(self) -> int:
        """More frames than this in one place, and a design is queueing without end."""
        return self.slots + self.permissions + 2


DEFAULT_BOUNDS = Bounds()

# What the interleavings leave out is checked apart, in one small turn.
FULL_TABLES = Bounds(turns=1, tools=0, permissions=0, slots=1, everything=True)
