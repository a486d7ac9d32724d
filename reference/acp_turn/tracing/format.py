"""What the writers and the readers of traces share.

A trace is JSON Lines of `{"t": seconds, "from": sender, "message": {...}}`.
"""

from typing import Literal

Sender = Literal["client", "agent"]

LONGEST_FRAME = 64 * 2**20
NOT_STORED = "{..."  # stands for what may have been valid messages
