"""The rule language. A table is plain data, and everything else is built from it.

A rule applies when the machine is in one of its `source` states, its `event` happens, and each
name in its `guard` has one of the listed values. A name is a variable, or `event.FIELD`. The rule
then makes its assignments, moves to `dest` (if it has none, it stays) and performs its outputs in
order. An output is a name followed by its arguments, such as "disarm wall idle".
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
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
NEAR = 0.7  # how alike two spellings must be, from 0 to 1
FEW = 12  # names that are worth listing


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
    instead_of: Names = ()  # the ids of rules that give way to this one, where both would apply

    @property
    def sentence(self) -> str:
        """What a finding quotes."""
        return self.reason


@dataclass(frozen=True)
class Clause:
    """A requirement that is a sentence, not a transition."""

    id: str
    side: Side
    level: Level
    text: str
    reason: str  # for a clause of ACP's, its source, which SPEC.md links to

    @property
    def sentence(self) -> str:
        """What a finding quotes."""
        return self.text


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
        faults = [fault for each in self.impossible for fault in self._situation_faults(each)]
        faults += [f"{each.id}: {fault}" for each in self.rules for fault in self.faults(each)]
        ids = Counter(each.id for each in self.rules)
        faults += [f"two rules have the id {id!r}" for id, count in ids.items() if count > 1]
        if faults:
            raise InvalidRule(faults[0])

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

    def domains(self, event: str) -> dict[str, Names]:
        """Every name that a guard on this event may test, with its values."""
        variables = {name: variable.values for name, variable in self.variables.items()}
        fields = self.events[event].fields if event in self.events else {}
        return variables | {FIELD + name: values for name, values in fields.items()}

    def faults(self, rule: Rule) -> Iterator[str]:
        """Each name in a rule that this table does not have."""
        yield from self._situation_faults(rule)
        yield from unknown("level", rule.level, get_args(Level))
        if rule.dest is not None:
            yield from unknown("state", rule.dest, self.states)
        yield from self.assignment_faults(rule.assign, rule.event)
        for output in rule.outputs:
            yield from self.output_faults(output)

    def assignment_faults(self, assign: Mapping[str, str], event: str) -> Iterator[str]:
        domains = self.domains(event)
        for name, value in assign.items():
            if name not in self.variables:
                yield from unknown("variable", name, self.variables)
            elif not value.startswith(FIELD) or value in domains:
                for possible in domains[value] if value.startswith(FIELD) else (value,):
                    yield from unknown(f"value of {name}", possible, domains[name])
            elif event in self.events:
                yield from unknown("field", value, domains)

    def _situation_faults(self, situation: Situation) -> Iterator[str]:
        if not situation.source:
            yield "source names no state"
        for state in situation.source:
            yield from unknown("state", state, self.states)
        yield from unknown("event", situation.event, self.events)
        domains = self.domains(situation.event)
        for name, values in situation.guard.items():
            if not values:
                yield f"the guard on {name} allows no value"
            if name in domains:
                for value in values:
                    yield from unknown(f"value of {name}", value, domains[name])
            elif situation.event in self.events or not name.startswith(FIELD):
                yield from unknown("variable", name, domains)

    def output_faults(self, text: str) -> Iterator[str]:
        name, *arguments = text.split() or [""]
        if name not in self.outputs:
            yield from unknown("output", name, self.outputs)
        elif not (output := self.outputs[name]).arguments:
            yield from [f"output {name} takes no argument"] * bool(arguments)
        elif not arguments or (arguments[1:] and not output.takes_several):
            yield f"output {name} takes one of: {', '.join(output.arguments)}"
        else:
            for argument in arguments:
                yield from unknown(f"argument of {name}", argument, output.arguments)


def unknown(kind: str, name: str, known: Collection[str]) -> Iterator[str]:
    """A complaint, if the name is not known. It offers a known name only if that is spelt alike."""
    if name not in known:
        spelling = {each.lower(): each for each in known}
        near = get_close_matches(name.lower(), list(spelling), n=1, cutoff=NEAR)
        near += [each for each in spelling if len(each) > 3 and name.lower().startswith(each)]
        hint = ""
        if near:
            hint = f"; did you mean {spelling[near[0]]!r}?"
        elif 0 < len(known) <= FEW:
            hint = f"; it is one of: {', '.join(known)}"
        yield f"unknown {kind}: {name!r}{hint}"


def require(kind: str, name: str, known: Collection[str]) -> None:
    for complaint in unknown(kind, name, known):
        raise InvalidRule(complaint)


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
    instead_of: Iterable[str] = (),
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
        instead_of=tuple(instead_of),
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
