"""How much of the world a search covers."""

from typing import NamedTuple


class Bounds(NamedTuple):
    turns: int = 2
    tools: int = 1  # tool calls in a turn
    permissions: int = 1  # permission requests in a turn
    slots: int = 2  # frames that each wire holds
    all_causes: bool = False  # otherwise `done`, and without `all_frames` a limit and an error
    # Otherwise the one plain update is `usage_update`, and both peers follow our tables.
    all_frames: bool = False

    @property
    def longest_queue(self) -> int:
        """More frames than this in one place, and a design is queueing without end."""
        return self.slots + self.permissions + 2


DEFAULT_BOUNDS = Bounds()

# What those leave out is checked apart, each in one turn.
FULL_TABLES = Bounds(turns=1, tools=0, permissions=0, slots=1, all_causes=True, all_frames=True)
ALL_FRAMES = Bounds(turns=1, slots=1, all_frames=True)
