"""Tell a frame from a second showing of that frame.

An application may quote a frame in words of its own, and a logger with two handlers writes every
line twice. A frame that was really sent twice is neither: it stands twice in the same words, among
frames that stand once.
"""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from acp_turn.rpc.framing import Json
from acp_turn.tracing.format import Sender
from acp_turn_tools.traces.ledger import ID_TYPES
from acp_turn_tools.traces.senders import sender_by_shape

MOST_RECENT = 50


@dataclass(slots=True)
class Quotes:
    """What one side has sent lately."""

    sender: Sender
    ahead: Callable[[], Iterable[Json]]
    _with_id: dict[tuple[str, Any], tuple[Json, str]] = field(default_factory=dict)
    _notifications: deque[tuple[Json, str]] = field(
        default_factory=lambda: deque(maxlen=MOST_RECENT)
    )
    _in_like_words: int = 0  # how many of the last notifications share their words
    _last: Json | None = None
    _last_words: str = ""
    _times: int = 0  # how often the last frame has stood in a row
    _doubles: bool = False  # whether the frame before that one stood twice

    def expects_again(self, message: Json) -> bool:
        """Is this the second copy of the last frame, in a log that doubles this side's frames?"""
        return self._doubles and self._times == 1 and message == self._last

    def is_repeat(self, message: Json, words: str) -> bool:
        """`words` are those that the log has in front of the message."""
        if message == self._last and words == self._last_words:
            self._times += 1
            if self._times == 2 and not self._doubles:
                self._doubles = self._next_stands_twice(message)
            if self._doubles and self._times % 2 == 0:
                return True
        else:
            self._doubles = self._times == 2 or (self._doubles and self._times % 2 == 0)
            self._last, self._last_words, self._times = message, words, 1
        if (id := message.get("id")) is None:
            return self._quotes_notification(message, words)
        return self._quotes_by_id(message, id, words)

    def _next_stands_twice(self, message: Json) -> bool:
        for one, following in pairwise(self.ahead()):
            if one != message and sender_by_shape(one) == self.sender:
                return one == following
        return False

    def _quotes_notification(self, message: Json, words: str) -> bool:
        recent = self._notifications
        like = self._in_like_words if recent and recent[-1][1] == words else 0
        if like < len(recent):  # Most logs never vary their words, and need no search.
            for position, (frame, its_words) in enumerate(recent):
                if its_words != words and frame == message:
                    del recent[position]  # a notification may well be sent again
                    self._in_like_words = 0
                    return True
        recent.append((message, words))
        self._in_like_words = like + 1
        return False

    def _quotes_by_id(self, message: Json, id: Any, words: str) -> bool:
        recent = self._with_id
        key = (str(message.get("method")), id if type(id) in ID_TYPES else None)
        earlier = recent.pop(key, None)
        quotes = earlier is not None and earlier[1] != words and _agree(message, earlier[0])
        recent[key] = earlier if earlier and quotes else (message, words)
        if len(recent) > MOST_RECENT:
            del recent[next(iter(recent))]
        return quotes

    def begin_connection(self) -> None:
        """It may send the same frames again. Only its `initialize` can still be quoted."""
        self._notifications.clear()
        self._with_id = dict([*self._with_id.items()][-1:] if self.sender == "client" else [])


def _agree(one: Any, other: Any, depth: int = 4) -> bool:
    """A quote may leave fields out."""
    if not (depth and type(one) is dict and type(other) is dict):
        return bool(one == other)
    fewer, more = sorted((one, other), key=len)
    return all(key in more and _agree(each, more[key], depth - 1) for key, each in fewer.items())
