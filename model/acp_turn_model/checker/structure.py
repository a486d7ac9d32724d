"""Faults of a table itself. Each function gives a sentence for each fault."""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import combinations

from acp_turn_model.language.rules import Names, Situation, Table


def unreached(table: Table, fired: Set[str]) -> Iterator[str]:
    entered = {table.initial} | {rule.dest for rule in table.rules if rule.id in fired}
    for state in table.states:
        if state not in entered:
            yield f"The {table.name} never enters {state}."
    if unused := [rule.id for rule in table.rules if rule.id not in fired]:
        yield f"These rules never fire, so reach them or remove them: {', '.join(unused)}."


def overlaps(table: Table) -> Iterator[str]:
    for first, second in combinations(table.rules, 2):
        if first.event != second.event or second.id in first.instead_of:
            continue
        states = [state for state in first.source if state in second.source]
        shared = {
            name: [value for value in values if _allows(first, name, value)]
            for name, values in {**first.guard, **second.guard}.items()
        }
        if states and all(shared.values()):
            case = _case(states[0], first.event, {name: v[0] for name, v in shared.items()})
            yield f"{first.id} and {second.id} both apply to {case}."


def gaps(table: Table, intended: Table) -> Iterator[str]:
    """A design cannot declare what is impossible, so the search alone judges what it adds."""
    for (state, event), rules in table.rules_for.items():
        if state not in intended.states or table.events[event] != intended.events.get(event):
            continue
        declared = [s for s in table.impossible if s.event == event and state in s.source]
        if (values := _uncovered([*rules, *declared], table.domains(event))) is not None:
            yield f"The {table.name} has no rule for {_case(state, event, values)}."


def _uncovered(cases: Sequence[Situation], domains: Mapping[str, Names]) -> dict[str, str] | None:
    """Values that no guard allows, if there are any."""
    if not cases:
        return {}
    tested = [[name for name in case.guard if name in domains] for case in cases]
    if not all(tested):
        return None
    name = min(tested, key=len)[0]
    others = {other: values for other, values in domains.items() if other != name}
    for value in domains[name]:
        rest = _uncovered([case for case in cases if _allows(case, name, value)], others)
        if rest is not None:
            return {name: value} | rest
    return None


def _allows(case: Situation, name: str, value: str) -> bool:
    return name not in case.guard or value in case.guard[name]


def _case(state: str, event: str, values: Mapping[str, str]) -> str:
    when = ", ".join(f"{name} = {value}" for name, value in values.items())
    return f"{event} in {state}" + (f" when {when}" if when else "")
