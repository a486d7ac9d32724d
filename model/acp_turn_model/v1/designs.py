"""Design files: a few changes to the intended design, in TOML. Nothing in one is executed."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from acp_turn_model.checker import Check, Counterexample
from acp_turn_model.language.rules import (
    FIELD,
    InvalidRule,
    Rule,
    Table,
    Variable,
    each_output,
    require,
    rule,
)
from acp_turn_model.language.spec import Durations, Spec
from acp_turn_model.v1.client_rules import SEAL, SEAL_KEEPING_WALL
from acp_turn_model.v1.properties import PROPERTIES
from acp_turn_model.v1.spec import INTENDED

REJECTED = Path(__file__).parent / "rejected"
LARGEST_FILE = 100_000  # bytes
STAY = "stay"

Word = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
RuleId = Annotated[str, Field(pattern=r"^[CMA]-[A-Za-z0-9-]{1,60}$")]
Seconds = Annotated[float, Field(ge=0.002, le=86_400)]
Values = Annotated[list[Word], Field(min_length=2, max_length=8)]


class InvalidDesign(ValueError):
    """The message names the file, the entry and the fault."""


class Entry(BaseModel):
    model_config = ConfigDict(strict=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            raise ValueError("expected a table of keys")
        for key in entry:
            if key not in cls.model_fields and key in ("summary", "breaks", "remove"):
                raise ValueError(f"`{key}` must come before the first [table]")
            require("key", key, cls.model_fields)
        return entry


class RuleEntry(Entry):
    source: list[str] = []
    event: str = ""
    guard: dict[str, list[str]] = {}
    assign: dict[str, str] = {}
    outputs: list[str] = []
    dest: str = STAY
    level: str = "policy"
    reason: str = ""

    @field_validator("source", "outputs", mode="before")
    @classmethod
    def _one_or_several(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names

    @field_validator("guard", mode="before")
    @classmethod
    def _flat_guard(cls, guard: Any) -> Any:
        """TOML reads an unquoted `event.turn` as a table within the table."""
        if not isinstance(guard, dict):
            return guard
        if isinstance(guard.get("event"), dict):
            guard = {FIELD + name: values for name, values in guard.pop("event").items()} | guard
        return {name: cls._one_or_several(values) for name, values in guard.items()}


class DurationsEntry(Entry):
    cleanup: Seconds = INTENDED.durations.cleanup / 1000
    grace: Seconds | None = None
    drain: Seconds | None = None


class VariablesEntry(Entry):
    client: Annotated[dict[Word, Values], Field(max_length=8)] = {}
    agent: Annotated[dict[Word, Values], Field(max_length=8)] = {}


class DesignFile(Entry):
    version: Literal[1] = 1
    summary: str = ""
    breaks: str | None = None
    remove: list[str] = []
    replace: dict[str, RuleEntry] = {}
    add: dict[RuleId, RuleEntry] = {}
    durations: DurationsEntry = Field(default_factory=DurationsEntry)
    variables: VariablesEntry = Field(default_factory=VariablesEntry)


def rejected_designs() -> list[Spec]:
    """Those that ship with the package, in the order of the properties that they break."""
    designs = [_read(path) for path in sorted(REJECTED.glob("*.toml"))]
    return [design for id in PROPERTIES for design in designs if design.breaks == id]


def load_design(name_or_path: str | Path) -> Spec:
    """The intended design, a rejected one by name, or the one in a file."""
    shipped = {path.stem: path for path in REJECTED.glob("*.toml")}
    if name_or_path == INTENDED.name:
        return INTENDED
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if str(path) == path.stem and not path.exists():
        with _place(f"{path}: no such file"):
            require("design", path.stem, [INTENDED.name, *shipped])
    return _read(path)


def _read(path: Path) -> Spec:
    with _place(str(path)):
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise InvalidDesign(f"a design file holds at most {LARGEST_FILE:,} bytes")
        changes = DesignFile.model_validate(tomllib.loads(content.decode("utf-8-sig")))
        return _apply(changes, path.stem)


@contextmanager
def _place(place: str) -> Iterator[None]:
    """Put the place before the message of whatever is wrong there."""
    try:
        yield
    except ValidationError as error:
        raise InvalidDesign(f"{place}: {_explain(error)}") from error
    except UnicodeDecodeError as error:
        raise InvalidDesign(f"{place}: not UTF-8 (byte {error.start}); save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        hint = "; a { table } must stay on one line" if "key part" in str(error) else ""
        raise InvalidDesign(f"{place}: not TOML: {error}{hint}") from error
    except RecursionError as error:
        raise InvalidDesign(f"{place}: nested too deeply") from error
    except OSError as error:
        raise InvalidDesign(f"{place}: {error.strerror}") from error
    except ValueError as error:
        raise InvalidDesign(f"{place}: {error}") from error


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    entry = ".".join(str(part) for part in first["loc"] if part != "[key]")
    fault = first["msg"].removeprefix("Value error, ")
    if first["type"] == "string_pattern_mismatch":
        fault = (
            "an id is C- or M- (client) or A- (agent), then letters, digits and hyphens"
            if entry.startswith("add")
            else "a name is a lower-case letter, then letters, digits and underscores"
        )
    return f"{entry}: {fault}" if entry else fault


def _apply(changes: DesignFile, name: str) -> Spec:
    rules = {each.id: each for each in (*INTENDED.client.rules, *INTENDED.agent.rules)}
    client = _with_variables(INTENDED.client, changes.variables.client)
    agent = _with_variables(INTENDED.agent, changes.variables.agent)

    def table_of(id: str) -> Table:
        return agent if id.startswith("A-") else client

    for id, entry in changes.replace.items():
        with _place(f"replace.{id}"):
            require("rule", id, rules)
            rules[id] = _build(id, entry, rules[id], table_of(id))
    for id in dict.fromkeys(changes.remove):
        with _place("remove"):
            require("rule", id, rules)
            if id in changes.replace:
                raise InvalidRule(f"{id} is also replaced")
            del rules[id]
    for id, entry in changes.add.items():
        with _place(f"add.{id}"):
            if id in rules:
                raise InvalidRule(f"that rule exists; to change it, write [replace.{id}]")
            if missing := sorted({"source", "event"} - entry.model_fields_set):
                raise InvalidRule(f"a new rule needs {' and '.join(missing)}")
            rules[id] = _build(id, entry, None, table_of(id))
    if changes.breaks is not None:
        with _place("breaks"):
            require("property", changes.breaks, PROPERTIES)

    given = changes.durations.model_dump(exclude_none=True)
    return replace(
        INTENDED,
        base=INTENDED,
        name=name,
        summary=changes.summary,
        machines={
            t.name: replace(t, rules=tuple(r for r in rules.values() if table_of(r.id) is t))
            for t in (client, agent)
        },
        durations=Durations.within(**{key: round(value * 1000) for key, value in given.items()}),
        breaks=changes.breaks,
    )


def _with_variables(table: Table, new: dict[str, list[str]]) -> Table:
    for name in new:
        if name in (*table.variables, "state", "event"):
            raise InvalidDesign(f"variables.{table.name}.{name}: that name is taken")
    added = {
        name: Variable("Added by this design.", tuple(dict.fromkeys(values)))
        for name, values in new.items()
    }
    return replace(table, variables={**table.variables, **added})


def _build(id: str, entry: RuleEntry, old: Rule | None, table: Table) -> Rule:
    """The rule of an entry. A key that a replacement leaves out keeps the old rule's value."""
    kept = {field.name: getattr(old, field.name) for field in fields(old)} if old else {"id": id}
    parts: dict[str, Any] = kept | entry.model_dump(exclude_unset=old is not None)
    if parts["dest"] == STAY:
        parts["dest"] = None
    seal = SEAL if parts["event"] in ("trigger", "abort", "grace_expired") else SEAL_KEEPING_WALL
    parts["outputs"] = [
        o for each in parts["outputs"] for o in (seal if each == "SEAL" else [each])
    ]
    built = rule(**parts)
    table.validate(built)
    outputs = each_output(built)
    for name, timer in outputs:
        # The checker must see a restart as one, or a timer that never fires would look fair.
        if name == "arm" and ("disarm", timer) in outputs:
            raise InvalidRule(f"it both disarms and arms {timer[0]}; `arm` alone restarts a timer")
    return built


@cache
def counterexamples() -> dict[str, Counterexample]:
    """For each rejected design, the shortest story that breaks the property that it names.

    Where a prompt, a cancel and our own two peers are enough, the story has nothing else in it.
    """
    found = {}
    for design in rejected_designs():
        usual = {name: step for name, step in design.steps.items() if not step.unusual}
        story = Check(replace(design, steps=usual)).first_story(design.breaks)
        if not (story := story or Check(design).first_story(design.breaks)):
            raise InvalidDesign(f"the rejected design {design.name} does not break {design.breaks}")
        found[design.name] = replace(story, design=design)
    return found
