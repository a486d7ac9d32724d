"""Writes a story to a file, in the format that the file's name asks for."""

import json
from pathlib import Path

from acp_turn_model.checker import Counterexample
from acp_turn_tools.terminal import BadInput, file_errors

SUFFIXES = (".mmd", ".svg", ".dot", ".itf.json", ".json")


def suffix_of(path: Path) -> str:
    """Call this before a search, so that a wrong name costs no time."""
    for suffix in SUFFIXES:
        if path.name.lower().endswith(suffix):
            return suffix
    raise BadInput(f"{path}: --save takes a file that ends in {', '.join(SUFFIXES)}")


def save_story(story: Counterexample, path: Path) -> None:
    # These load Graphviz's library, which a check that saves nothing has no use for.
    from acp_turn_tools.diagrams import itf, sequence, story_diagram, storytelling

    if form := {".itf.json": itf.as_itf, ".json": storytelling.as_json}.get(suffix_of(path)):
        with file_errors():
            path.write_text(json.dumps(form(story), indent=2) + "\n", encoding="utf-8")
    else:
        sequence.save(story_diagram.counterexample_sequence(story), path)
