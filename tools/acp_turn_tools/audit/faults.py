"""What a rule returns, and how it quotes the wire."""

import json
from typing import Any, NamedTuple

from acp_turn.tracing.format import Sender
from acp_turn_tools.audit.turn import Spot

_encode = json.JSONEncoder(ensure_ascii=False).encode


class Fault(NamedTuple):
    """A finding that has yet to be placed."""

    rule: str
    side: Sender
    seen: str
    allowed: str
    certain: bool = True
    at: Spot | None = None  # if not the frame in hand
    policy: bool = False  # Only part of the rule is ACP's, and this breaks the part that is ours.


def shown(value: Any) -> str:
    """A value from the wire, short enough for a sentence."""
    text = _encode(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
