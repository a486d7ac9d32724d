"""What is wrong with a design file. It is all collected, so that one run reports it all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from acp_turn_model.language.rules import InvalidRule

MOST_SHOWN = 50


class InvalidDesign(ValueError):
    """Each line names the file, the entry and the fault."""


class Mistakes:
    def __init__(self) -> None:
        self.found: dict[str, None] = {}
        self.dropped: set[str] = set()  # the names of entries that could not be read
        self._place = ""
        self._failed: set[str] = set()  # places

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Faults that are added or raised within belong to this place."""
        outer, self._place = self._place, place
        try:
            with self.carrying_on():
                yield
        finally:
            self._place = outer

    @contextmanager
    def entry(self, place: str, name: str) -> Iterator[None]:
        with self.at(place):
            yield
        if place in self._failed:
            self.dropped.add(name)

    @contextmanager
    def carrying_on(self) -> Iterator[None]:
        try:
            yield
        except InvalidRule as error:
            self.add([str(error)])

    def add(self, faults: Iterable[str]) -> None:
        for fault in faults:
            self._failed.add(self._place)
            # An entry that was dropped has had its complaint, so those that use it need none.
            if not any(f": {name!r}" in fault for name in self.dropped):
                self.found[f"{self._place}: {fault}".replace("\n", "\\n")] = None

    @property
    def here(self) -> bool:
        """Whether the current place has a fault."""
        return self._place in self._failed

    def raise_if_any(self) -> None:
        if lines := list(self.found):
            more = [f"... and {len(lines) - MOST_SHOWN} more"] * (len(lines) > MOST_SHOWN)
            raise InvalidDesign("\n".join(lines[:MOST_SHOWN] + more))
