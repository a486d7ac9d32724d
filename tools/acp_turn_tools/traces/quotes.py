"""Tell a frame from a line in which an application quotes that frame."""

import re
from typing import Any

from acp_turn.rpc.framing import Json
from acp_turn_tools.audit.requests import ID_TYPES
from acp_turn_tools.traces.trace_file import Sender

MOST_RECENT = 50
_WORD = re.compile(r"\b[A-Za-z_]{2,}\b|[<>←→]")


class Quotes:
    """A frame sent twice is logged twice in the same words. A quote has words of its own."""

    def __init__(self) -> None:
        self._recent: dict[tuple[Sender, str, Any], tuple[Json, str]] = {}

    def is_quote(self, sender: Sender, message: Json, wording: str) -> bool:
        method, id = message.get("method"), message.get("id")
        key = (sender, str(method), id if type(id) in ID_TYPES else None)
        if earlier := self._recent.pop(key, None):
            frame, its_wording = earlier
            if (
                wording != its_wording
                and (message == frame if id is None else _agree(message, frame))
                and _WORD.findall(wording) != _WORD.findall(its_wording)
            ):
                if id is not None:  # a notification may well be sent again
                    self._recent[key] = earlier
                return True
        if method == "initialize":
            self._recent.clear()
        self._recent[key] = (message, wording)
        if len(self._recent) > MOST_RECENT:
            del self._recent[next(iter(self._recent))]
        return False


def _agree(one: Any, other: Any, depth: int = 4) -> bool:
    """A quote may leave fields out."""
    if not (depth and type(one) is dict and type(other) is dict):
        return bool(one == other)
    fewer, more = sorted((one, other), key=len)
    return all(key in more and _agree(each, more[key], depth - 1) for key, each in fewer.items())
