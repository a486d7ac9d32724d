"""Finds the first place at which two values differ, and prints each so that the place shows."""

from collections.abc import Iterator
from itertools import zip_longest
from os.path import commonprefix
from typing import Any, NamedTuple

from acp_turn_model.timed.script import brief
from acp_turn_tools.lockstep.matching import fits

LONGEST_QUOTE = 300
LEAD = 40  # how many equal characters are shown ahead of the first that differs

Path = tuple[str | int, ...]


class Difference(NamedTuple):
    path: Path
    expected: Any
    seen: Any

    @property
    def place(self) -> str:
        """Such as `tool_calls[2].status`."""
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return "".join(steps).removeprefix(".")


def differences(expected: Any, seen: Any, path: Path = ()) -> Iterator[Difference]:
    """The smallest parts that do not fit, in order. A missing member or item is null."""
    if fits(expected, seen):
        return
    if isinstance(expected, dict) and isinstance(seen, dict):
        for key, value in expected.items():
            yield from differences(value, seen.get(key), (*path, key))
    elif isinstance(expected, list) and isinstance(seen, list):
        items = enumerate(zip_longest(expected, seen))
        inner = (each for index, pair in items for each in differences(*pair, (*path, index)))
        yield next(inner, Difference(path, expected, seen))  # Later items may only have shifted.
    else:
        yield Difference(path, expected, seen)


def contrast(expected: Any, seen: Any) -> tuple[str, str]:
    """Both values as JSON. Long ones are cut to the part around their first difference."""
    texts = brief(expected), brief(seen)
    same = len(commonprefix(texts))  # noqa: RUF071 (these are not paths)
    start = max(0, same - LEAD) if same > LONGEST_QUOTE - LEAD else 0
    return _excerpt(texts[0], start), _excerpt(texts[1], start)


def quote(value: Any) -> str:
    """One value as JSON, cut if it is long."""
    return _excerpt(brief(value), 0)


def _excerpt(text: str, start: int) -> str:
    before = f"({start} equal characters)..." if start else ""
    after = "..." if len(text) > start + LONGEST_QUOTE else ""
    return f"{before}{text[start : start + LONGEST_QUOTE]}{after}"
