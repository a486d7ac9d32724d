"""The entries of a design file and of those that it builds on, taken together."""

from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from acp_turn_model.designs.entries import DesignFile

# A later file can take these away by name. Rules and states are removed from the tables instead.
REMOVABLE = ("actions", "steps", "timers", "properties", "waive")


class File(NamedTuple):
    path: Path
    entries: DesignFile


@dataclass(frozen=True)
class Chain:
    files: list[File]  # each behind the one that it builds on

    def entries(self, key: str) -> dict[str, tuple[str, Any]]:
        """Each with its place. A later file's entry replaces an earlier one's of the same name."""
        found: dict[str, tuple[str, Any]] = {}
        for path, file in self.files:
            for name in file.remove if key in REMOVABLE else ():
                found.pop(name, None)
            for name, entry in attrgetter(key)(file).items():
                found[name] = f"{path}: {key}.{name}", entry
        return found

    def settings(self, key: str) -> dict[str, Any]:
        """The keys of a table such as `[wire]`, each from the last file that gives it."""
        parts = (getattr(file, key).model_dump(exclude_unset=True) for _, file in self.files)
        return {name: value for part in parts for name, value in part.items()}

    def inherited(self, file: File) -> set[str]:
        """The names of the entries that this file can remove."""
        earlier = Chain(self.files[: self.files.index(file)])
        return {name for key in REMOVABLE for name in earlier.entries(key)}

    @property
    def capabilities(self) -> tuple[str, ...]:
        keys = ("add", "replace", "actions", "steps")
        entries = (entry for key in keys for _, entry in self.entries(key).values())
        return tuple(sorted({entry.needs for entry in entries if entry.needs}))
