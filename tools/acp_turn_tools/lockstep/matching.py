"""How what a peer did is compared with what a vector expects."""

from typing import Any


def fits(expected: Any, seen: Any) -> bool:
    """Equal, except that an object may have more members, and may leave out one that is null."""
    if isinstance(expected, dict):
        return isinstance(seen, dict) and all(fits(v, seen.get(k)) for k, v in expected.items())
    if isinstance(expected, list):
        same_length = isinstance(seen, list) and len(seen) == len(expected)
        return same_length and all(map(fits, expected, seen))
    return bool(expected == seen) and isinstance(expected, bool) == isinstance(seen, bool)
