"""The files of a checkout that are made from the code, and whether each is current."""

import json
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Literal

from acp_turn.client.outcome import Outcome
from acp_turn_model.v1.spec import INTENDED
from acp_turn_tools import vectors
from acp_turn_tools.diagrams.drawing import is_drawn_from, svg
from acp_turn_tools.export.design_schema import design_schema
from acp_turn_tools.export.tables import Tables
from acp_turn_tools.generate import explorer, gallery, spec, spec_v2
from acp_turn_tools.generate.regions import fill
from acp_turn_tools.json_schema import schema_of
from acp_turn_tools.terminal import BadInput

# The text of each file, by its path in the checkout. For an SVG, it is the DOT to draw it from.
Files = dict[str, str]
Fault = Literal["missing", "stale", "left over"]

PACKAGES = ("model/acp_turn_model", "reference/acp_turn", "tools/acp_turn_tools")
DIRECTORIES = ("diagrams", "schemas", "vectors")  # these hold nothing that is written by hand


def schemas() -> Files:
    made = {
        "outcome": schema_of(Outcome),
        "tables": schema_of(Tables),
        "design": design_schema(INTENDED),
    }
    return {
        f"schemas/{name}.schema.json": json.dumps(schema, indent=2) + "\n"
        for name, schema in made.items()
    }


PAGES = {"SPEC.md": spec.regions, "SPEC-v2.md": spec_v2.regions}
GENERATORS: tuple[Callable[[], Files], ...] = (
    gallery.files,
    schemas,
    vectors.files,
    explorer.files,
)


def files(root: Path) -> Files:
    wanted = {name: fill(name, _read(root / name), regions()) for name, regions in PAGES.items()}
    for generator in GENERATORS:
        wanted |= generator()
    return wanted


def faults(root: Path, wanted: Files) -> dict[str, Fault]:
    found: dict[str, Fault] = {}
    for name, text in wanted.items():
        if not (root / name).exists():
            found[name] = "missing"
        elif not _is_current(root / name, text):
            found[name] = "stale"
    for directory in DIRECTORIES:
        for path in sorted((root / directory).rglob("[!.]*")):
            if path.is_file() and (name := path.relative_to(root).as_posix()) not in wanted:
                found[name] = "left over"
    return found


def write(path: Path, text: str) -> None:
    content = svg(text) if path.suffix == ".svg" else text
    path.parent.mkdir(parents=True, exist_ok=True)
    # A specification holds prose as well, so a write that fails must leave the old file whole.
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(content, encoding="utf-8", newline="\n")
    draft.replace(path)


def find_checkout(start: Path) -> Path:
    """The checkout that holds this directory. Its code must be the code that is running."""
    root = next((d for d in (start, *start.parents) if (d / PACKAGES[0]).is_dir()), None)
    if root is None:
        raise BadInput(
            f"{start} is not in a checkout of acp-turn, whose files `generate` maintains. "
            "To get a diagram or the model anywhere else, use `diagram` or `export`."
        )
    for package in (root / name for name in PACKAGES):
        installed = Path(import_module(package.name).__path__[0])
        if installed != package and _sources(installed) != _sources(package):
            raise BadInput(
                f"{package} differs from the code that is running, in {installed}. "
                f"Install the checkout first: pip install -e {root}"
            )
    return root


def _sources(package: Path) -> dict[Path, bytes]:
    paths = (*package.rglob("*.py"), *package.rglob("*.toml"))
    return {path.relative_to(package): path.read_bytes() for path in paths}


def _is_current(path: Path, text: str) -> bool:
    return is_drawn_from(_read(path), text) if path.suffix == ".svg" else _read(path) == text


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{path}: not UTF-8 (byte {error.start})") from None
