"""In ACP v2 an agent may send a message again as a whole. This tells what is new in it."""

from collections.abc import Hashable
from zlib import crc32

MOST_REMEMBERED = 1000  # An older message that comes again is shown again.


class ShownMessages:
    """Only a length and a checksum are kept of each, since a stream may be endless."""

    def __init__(self) -> None:
        self._shown: dict[int, tuple[int, int]] = {}  # by a hash, since an id may be huge

    def append(self, key: Hashable, text: str) -> None:
        length, checksum = self._shown.pop(hash(key), (0, 0))
        self._shown[hash(key)] = length + len(text), _checksum(text, checksum)
        if len(self._shown) > MOST_REMEMBERED:
            del self._shown[next(iter(self._shown))]

    def replace(self, key: Hashable, text: str) -> str | None:
        """What this adds to the text so far, or None if it changes that text."""
        length, checksum = self._shown.pop(hash(key), (0, 0))
        self.append(key, text)
        return text[length:] if _checksum(text[:length]) == checksum else None


def _checksum(text: str, so_far: int = 0) -> int:
    return crc32(text.encode("utf-8", "surrogatepass"), so_far)
