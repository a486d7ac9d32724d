"""The rule language. A table is plain data, and everything else is built from it.

A rule applies when the machine is in one of its `source` states, its `event` happens, and each
name in its `guard` has one of the listed values. A name is a variable, or `event.FIELD`. The rule
then makes its assignments, moves to `dest` (if it has none, it stays) and performs its outputs in
order. An output is a name followed by its arguments, such as "disarm wall idle".
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from types import MappingProxyType
from typing import Literal, get_args

Level = Literal["must", "should", "policy"]
LEVEL_NAMES: dict[Level, str] = {"must": "ACP MUST", "should": "ACP SHOULD", "policy": "policy"}

Side = Literal["client", "agent", "both"]
Names = tuple[str, ...]
FIELD = "event."


class InvalidRule(ValueError):
    """A rule uses a name that its table does not have."""


@dataclass(frozen=True, kw_only=True)
class Situation:
    """Some states, an event and a guard. Alone, it is what a table declares impossible."""

    source: Names
    event: str
    guard: Mapping[str, Names]
    reason: str


@dataclass(frozen=True, kw_only=True)
class Rule(Situation):
    id: str
    assign: Mapping[str, str]
    outputs: Names
    dest: str | None
    level: Level
    basis: str | None  # the id of the ACP clause that gives the rule its level


@dataclass(frozen=True)
class Clause:
    """A requirement that is a sentence, not a transition."""

    id: str
    side: Side
    level: Level
    text: str
    reason: str  # for a clause of ACP's, its source, which SPEC.md links to


@dataclass(frozen=True)
class Event:
    meaning: str
    fields: Mapping[str, Names]


@dataclass(frozen=True)
class Output:
    meaning: str
    arguments: Names = ()
    takes_several: bool = False


@dataclass(frozen=True)
class Variable:
    meaning: str
    values: Names  # the first is the initial value


@dataclass(frozen=True, kw_only=True)
class Table:
    name: str
    states: Mapping[str, str]  # each with its meaning; the first is the initial state
    variables: Mapping[str, Variable]
    events: Mapping[str, Event]
    outputs: Mapping[str, Output]
    rules: tuple[Rule, ...]
    impossible: tuple[Situation, ...]

    def __post_init__(self) -> None:
        for situation in self.impossible:
            self._validate_situation(situation)
        ids = set()
        for each in self.rules:
            if each.id in ids:
                raise InvalidRule(f"two rules have the id {each.id!r}")
            ids.add(each.id)
            self.validate(each)

    @property
    def initial(self) -> str:
        return next(iter(self.states))

    @cached_property
    def rules_for(self) -> Mapping[tuple[str, str], tuple[Rule, ...]]:
        """The rules that could apply, by state and event."""
        found: dict[tuple[str, str], tuple[Rule, ...]]
        found = {(state, event): () for state in self.states for event in self.events}
        for each in self.rules:
            for state in each.source:
                found[state, each.event] += (each,)
        return found

    def select(self, state: str, event: str, value_of: Callable[[str], str]) -> Rule | None:
        """The first rule that applies, given the value of each name that its guard tests."""
        for each in self.rules_for[state, event]:
            if all(value_of(name) in allowed for name, allowed in each.guard.items()):
                return each
        return None

    def domains(self, event: str) -> dict[str, Names]:
        """Every name that a guard on this event may test, with its values."""
        variables = {name: variable.values for name, variable in self.variables.items()}
        fields = {FIELD + name: values for name, values in self.events[event].fields.items()}
        return variables | fields

    def validate(self, rule: Rule) -> None:
        self._validate_situation(rule)
        require("level", rule.level, get_args(Level))
        if rule.dest is not None:
            require("state", rule.dest, self.states)
        domains = self.domains(rule.event)
        for name, value in rule.assign.items():
            require("variable", name, self.variables)
            if value.startswith(FIELD):
                require("field", value, domains)
            for possible in domains[value] if value.startswith(FIELD) else (value,):
                require(f"value of {name}", possible, domains[name])
        for output in rule.outputs:
            self._validate_output(output)

    def _validate_situation(self, situation: Situation) -> None:
        if not situation.source:
            raise InvalidRule("source names no state")
        for state in situation.source:
            require("state", state, self.states)
        require("event", situation.event, self.events)
        domains = self.domains(situation.event)
        for name, values in situation.guard.items():
            require("variable", name, domains)
            if not values:
                raise InvalidRule(f"the guard on {name} allows no value")
            for value in values:
                require(f"value of {name}", value, domains[name])

    def _validate_output(self, text: str) -> None:
        name, *arguments = text.split() or [""]
        require("output", name, self.outputs)
        output = self.outputs[name]
        if arguments and not output.arguments:
            raise InvalidRule(f"output {name} takes no argument")
        if output.arguments and (not arguments or (arguments[1:] and not output.takes_several)):
            raise InvalidRule(f"output {name} takes one of: {', '.join(output.arguments)}")
        for argument in arguments:
            require(f"argument of {name}", argument, output.arguments)


def require(kind: str, name: str, known: Iterable[str]) -> None:
    """Refuse a name that is not known, and offer the nearest one that is."""
    if name not in known:
        spelling = {each.lower(): each for each in known}
        nearest = get_close_matches(name.lower(), list(spelling), n=1, cutoff=0)
        hint = f"; did you mean {spelling[nearest[0]]!r}?" if nearest else ""
        raise InvalidRule(f"unknown {kind}: {name!r}{hint}")


def _names(names: str | Iterable[str]) -> Names:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))


def _guard(guard: Mapping[str, str | Iterable[str]] | None) -> Mapping[str, Names]:
    return MappingProxyType({name: _names(values) for name, values in (guard or {}).items()})


def rule(
    id: str,
    source: str | Iterable[str],
    event: str,
    *,
    guard: Mapping[str, str | Iterable[str]] | None = None,
    assign: Mapping[str, str] | None = None,
    outputs: Iterable[str] = (),
    dest: str | None = None,
    level: Level = "policy",
    basis: str | None = None,
    reason: str,
) -> Rule:
    """A `Rule`, where one name may stand for a list of one."""
    return Rule(
        id=id,
        source=_names(source),
        event=event,
        guard=_guard(guard),
        assign=MappingProxyType(dict(assign or {})),
        outputs=tuple(outputs),
        dest=dest,
        level=level,
        basis=basis,
        reason=reason,
    )


def impossible(
    source: str | Iterable[str],
    event: str,
    *,
    guard: Mapping[str, str | Iterable[str]] | None = None,
    reason: str,
) -> Situation:
    """A claim that this never happens. The checker fails if it does and no rule applies."""
    return Situation(source=_names(source), event=event, guard=_guard(guard), reason=reason)


def each_output(rule: Rule) -> list[tuple[str, Names]]:
    """A rule's outputs with at most one argument each: "disarm wall idle" is two of them."""
    calls: list[tuple[str, Names]] = []
    for name, *arguments in map(str.split, rule.outputs):
        calls += [(name, (argument,)) for argument in arguments] or [(name, ())]
    return calls
