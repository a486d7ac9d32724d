"""Reads a design file, and those that it builds on, into entries."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from acp_turn_model.designs.chain import Chain, File
from acp_turn_model.designs.entries import NEWER_KEYS, DesignFile
from acp_turn_model.designs.mistakes import InvalidDesign, Mistakes
from acp_turn_model.language.rules import unknown

LARGEST_FILE = 100_000  # bytes
MOST_DOTS = 300  # in a line; the parser's memory grows with the square of a dotted key's length
LONGEST_CHAIN = 8  # files
TOP_KEYS = ("version", "protocol", "summary", "breaks", "builds_on", "remove")
PATTERNS = {
    "add": "an id is C- or M- (client) or A- (agent), then letters, digits and hyphens",
    "properties": "an id is a lower-case letter, then letters, digits and hyphens",
}


Keys = tuple[str, ...]


def read_chain(path: Path, shipped: Mapping[str, Path], mistakes: Mistakes) -> Chain:
    chain = [File(path, _entries(_toml(path, str(path)), str(path), mistakes))]
    while (name := chain[0].entries.builds_on) is not None:
        place = f"{chain[0].path}: builds_on"
        path = shipped.get(name, chain[0].path.parent / name)
        content = _toml(path, f"{place}: {path}")
        if any(path.samefile(each.path) for each in chain):
            raise InvalidDesign(f"{place}: {name} leads back to this file")
        if len(chain) == LONGEST_CHAIN:
            raise InvalidDesign(f"{place}: at most {LONGEST_CHAIN} files can build on one another")
        chain.insert(0, File(path, _entries(content, str(path), mistakes)))
    return Chain(chain)


def stated_protocol(path: Path) -> object:
    return _toml(path, str(path)).get("protocol")


def _toml(path: Path, place: str) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
        dots = [line.count(b".") for line in content.split(b"\n")]
        if len(content) > LARGEST_FILE:
            fault = f"a design file holds at most {LARGEST_FILE:,} bytes"
        elif max(dots) > MOST_DOTS:
            fault = f"line {dots.index(max(dots)) + 1} has more than {MOST_DOTS} dots"
        else:
            return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        fault = f"not UTF-8 (byte {error.start}); save it as UTF-8"
    except tomllib.TOMLDecodeError as error:
        hint = "; a { table } must stay on one line" if "key part" in str(error) else ""
        fault = f"not TOML: {error}{hint}"
    except RecursionError:
        fault = "nested too deeply"
    except (OSError, ValueError) as error:
        fault = getattr(error, "strerror", None) or str(error)
    raise InvalidDesign(f"{place}: {fault}")


def _entries(content: dict[str, Any], place: str, mistakes: Mistakes) -> DesignFile:
    """Whatever is malformed is noted and left out, so that the rest can still be looked over."""
    if content.get("version", 1) == 1 and (newer := [key for key in NEWER_KEYS if key in content]):
        with mistakes.at(f"{place}: {newer[0]}"):
            mistakes.add(["this needs `version = 2` at the top of the file"])
    damaged: list[Keys] = []
    while True:
        try:
            return DesignFile.model_validate(content)
        except ValidationError as error:
            found = {tuple(_keys_in(content, each["loc"])): each for each in error.errors()[::-1]}
        for keys, each in reversed(found.items()):
            # An entry that lacks a key only because that was left out has had its complaint.
            if not any(keys == earlier[: len(keys)] for earlier in damaged):
                where, faults = _explained(place, list(keys), each)
                with mistakes.at(where):
                    mistakes.add(faults)
        for keys in sorted(found, key=len, reverse=True):
            damaged.append(keys)
            if found[keys]["type"] != "extra_forbidden":
                mistakes.dropped.add(keys[-1])
            del _at(content, keys[:-1])[keys[-1]]


def _keys_in(content: Any, location: tuple[int | str, ...]) -> Iterator[str]:
    """As much of an error's location as is keys of the file."""
    for key in location:
        if not isinstance(content, dict) or key not in content:
            return
        yield str(key)
        content = content[key]


def _at(content: Any, keys: Keys) -> Any:
    return _at(content[keys[0]], keys[1:]) if keys else content


def _explained(place: str, keys: list[str], error: Mapping[str, Any]) -> tuple[str, list[str]]:
    faults = [error["msg"]]
    match error["type"]:
        case "extra_forbidden":
            *keys, key = keys
            faults = list(unknown("key", key, _known_keys(keys)))
            if key in TOP_KEYS:
                faults = [f"`{key}` must come before the first [table]"]
        case "missing":
            faults = [f"it needs `{error['loc'][-1]}`"]
        case "model_type":
            faults = ["expected a table of keys"]
        case "string_pattern_mismatch":
            usual = "a name is a lower-case letter, then letters, digits and underscores"
            faults = [PATTERNS.get(keys[0], usual) if len(keys) == 2 else usual]
    return ": ".join([place, *[".".join(keys)] * bool(keys)]), faults


def _known_keys(keys: list[str]) -> list[str]:
    entry: Any = DesignFile
    for key in keys:
        is_class = isinstance(entry, type) and issubclass(entry, BaseModel)
        entry = entry.model_fields[key].annotation if is_class else get_args(entry)[1]
    return [field.alias or name for name, field in entry.model_fields.items()]
