"""What the agent wrote in one turn: one message in v1, and in v2 any number, each with an id."""

from typing import Any

# P-evidence-caps
MAX_MESSAGES = 250_000
MAX_ID_CHARS = 32 * 2**20  # in the ids of all messages together

CHUNKS_IN_A_BLOCK = 1000


class Text:
    """An id is as it was sent. Text whose id is not a string goes to one message of its own."""

    def __init__(self, max_chars: int) -> None:
        self.dropped_chars = 0
        self._room, self._id_room = max_chars, MAX_ID_CHARS
        self._messages: dict[str | None, list[str]] = {}  # in the order of first mention
        # The latest chunks, which all belong to one message. They are joined from time to time,
        # since a tiny chunk on its own takes many times its size.
        self._chunks: list[str] = []
        self._latest_id: Any = ...
        self._latest: list[str] = []

    def append(self, message_id: Any, text: str) -> None:
        if message_id != self._latest_id and not self._turn_to(message_id):
            self.dropped_chars += len(text)
            return
        self._room -= len(text)
        if self._room < 0:
            text = text[: self._room]
            self.dropped_chars -= self._room
            self._room = 0
        if text:
            self._chunks.append(text)
            if len(self._chunks) == CHUNKS_IN_A_BLOCK:
                self._join_chunks()

    def replace(self, message_id: Any, text: str | None) -> None:
        """With no text, the message only takes its place in the order."""
        if self._turn_to(message_id) and text is not None:
            self._room += sum(map(len, self._latest))
            self._latest.clear()
        self.append(message_id, text or "")

    def joined(self) -> str:
        self._join_chunks()
        text = "".join(block for blocks in self._messages.values() for block in blocks)
        if text.isascii():
            return text
        # A JavaScript agent may cut a chunk between the two halves of a surrogate pair. A half
        # that stands alone becomes U+FFFD.
        return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")

    def _turn_to(self, message_id: Any) -> bool:
        """Make this the latest message. False if it is new, and past a cap."""
        key = message_id if type(message_id) is str else None
        if key not in self._messages:
            if len(self._messages) >= MAX_MESSAGES or self._id_room < 0:
                return False
            self._messages[key] = []
            self._id_room -= len(key or "")
        self._join_chunks()
        self._latest_id, self._latest = key, self._messages[key]
        return True

    def _join_chunks(self) -> None:
        if self._chunks:
            # Messages that alternate would otherwise leave a tiny block for each chunk.
            if self._latest and len(self._latest[-1]) < CHUNKS_IN_A_BLOCK:
                self._chunks.insert(0, self._latest.pop())
            self._latest.append("".join(self._chunks))
            self._chunks.clear()
