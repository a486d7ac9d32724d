"""Design files: changes to a specification, in TOML. Nothing in one is executed.

`entries.py` says what a file may hold, and `reading.py` reads it. `building.py` then hands each
entry to the module for its kind, which changes a `Draft` of the specification.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from acp_turn_model.checker import Check, Counterexample
from acp_turn_model.designs.building import build
from acp_turn_model.designs.mistakes import InvalidDesign, Mistakes
from acp_turn_model.designs.reading import read_chain
from acp_turn_model.language.rules import Names, unknown
from acp_turn_model.language.spec import Spec

__all__ = ["InvalidDesign", "Shelf"]


@dataclass(frozen=True)
class Shelf:
    """The designs of one version of the protocol."""

    intended: Spec
    directory: Path  # its folders hold the designs that ship, `rejected` among them
    seal: Callable[[str], Names]  # what "SEAL" stands for, in a rule for this event

    @cached_property
    def shipped(self) -> dict[str, Path]:
        return {path.stem: path for path in sorted(self.directory.glob("*/*.toml"))}

    def load(self, name_or_path: str | Path) -> Spec:
        """The intended design, one that ships, by name, or the one in a file."""
        if name_or_path == self.intended.name:
            return self.intended
        path = self.shipped.get(str(name_or_path), Path(name_or_path))
        if str(path) == path.stem and not path.exists():
            for complaint in unknown("design", path.stem, [self.intended.name, *self.shipped]):
                raise InvalidDesign(f"{path}: no such file: {complaint}")
        mistakes = Mistakes()
        chain = read_chain(path, self.shipped, mistakes)
        for file in chain.files:
            if (stated := file.entries.protocol) not in (None, ours := self.intended.protocol):
                raise InvalidDesign(
                    f"{file.path}: protocol: this file is for ACP v{stated}, and the design is "
                    f"being read for v{ours}"
                )
        is_ours = path in self.shipped.values()
        return build(path.stem, chain, self.intended, self.seal, mistakes, is_ours=is_ours)

    def rejected(self) -> list[Spec]:
        """In the order of the properties that they break."""
        order = list(self.intended.properties)
        return sorted(self.folder("rejected"), key=lambda each: order.index(each.breaks or ""))

    def folder(self, name: str) -> list[Spec]:
        return [self.load(stem) for stem, path in self.shipped.items() if path.parent.name == name]

    @cached_property
    def counterexamples(self) -> dict[str, Counterexample]:
        """For each design that ships and names a property, the shortest story that breaks it.

        Where our own two peers are enough, the story has no other in it.
        """
        found = {}
        for design in (*self.rejected(), *(gap for gap in self.folder("gaps") if gap.breaks)):
            story = Check(design.with_our_peers_only()).first_story(design.breaks)
            if not (story := story or Check(design).first_story(design.breaks)):
                raise InvalidDesign(f"{design.name} does not break {design.breaks}")
            found[design.name] = replace(story, design=design)
        return found
