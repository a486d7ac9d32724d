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

    def add(self, place: str, faults: Iterable[str]) -> bool:
        """Note the faults, and say whether there were any."""
        faults = list(faults)
        for fault in faults:
            # An entry that was dropped has had its complaint, so those that use it need none.
            if not any(f": {name!r}" in fault for name in self.dropped):
                self.found[f"{place}: {fault}".replace("\n", "\\n")] = None
        return bool(faults)

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        try:
            yield
        except InvalidRule as error:
            self.add(place, [str(error)])

    def raise_if_any(self) -> None:
        if lines := list(self.found):
            more = [f"... and {len(lines) - MOST_SHOWN} more"] * (len(lines) > MOST_SHOWN)
            raise InvalidDesign("\n".join(lines[:MOST_SHOWN] + more))
