"""The Markdown tables in which both specifications print clauses, rules and properties."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from acp_turn_model.checker import Counterexample
from acp_turn_model.language.model import Property
from acp_turn_model.language.rules import LEVEL_NAMES, Clause, Names, Rule, Situation, Table
from acp_turn_model.language.spec import Spec
from acp_turn_model.v1 import client_rules
from acp_turn_model.v1.clauses.paragraphs import paragraphs
from acp_turn_tools.generate.markdown import cite, code, define, lines, table

SEALS = {"**SEAL**": client_rules.SEAL, "**SEAL BUT KEEP WALL**": client_rules.SEAL_KEEPING_WALL}


# Clauses


def acp_table(clauses: Iterable[Clause]) -> str:
    return table(("Clause", "Requirement", "Source"), map(_acp_clause, clauses))


def _acp_clause(clause: Clause) -> Names:
    page = clause.reason.split(", `")[0]
    return (
        lines(define(clause.id), LEVEL_NAMES[clause.level]),
        f"{_side(clause)}: {clause.text}",
        clause.reason.replace(page, f"[{page}]"),
    )


def policy_table(group: Iterable[Clause], designs: list[Spec]) -> str:
    def row(first: Clause, *later: Clause) -> Names:
        sentences = (f"{define(each.id)}: {each.text}" for each in later)
        requirement = lines(f"{_side(first)}: {first.text}", *sentences)
        return heading(first), requirement, why(first, designs)

    return table(("Clause", "Requirement", "Why"), (row(*each) for each in paragraphs(group)))


def _side(clause: Clause) -> str:
    return "*Both sides*" if clause.side == "both" else f"*{clause.side.capitalize()}*"


def heading(each: Rule | Clause) -> str:
    level = LEVEL_NAMES[each.level]
    basis = each.basis if isinstance(each, Rule) else None
    return lines(define(each.id), f"[{level}](#{basis.lower()})" if basis else level)


def why(each: Rule | Clause, designs: list[Spec]) -> str:
    against = [design.name for design in designs if each.id in _departures(design)]
    return lines(each.reason, f"*Rejected:* {cite(*against)}" if against else "")


def _departures(design: Spec) -> list[str]:
    """The ids in SPEC.md that a design does not keep to."""
    overspent = design.durations.grace + design.durations.drain > design.durations.cleanup
    displaced = [id for rule in design.rules.values() for id in rule.instead_of]
    ids = dict.fromkeys([*design.changed_rules, *displaced])
    return [id for id in ids if id in design.intended.rules] + ["P-budget"] * overspent


# Tables


def declarations(machine: Table, unless_in: Table | None = None) -> dict[str, str]:
    """The tables of a machine's names, less those that another machine has in the same form."""

    def own(part: str) -> dict[str, Any]:
        return differing(getattr(machine, part), getattr(unless_in, part, {}))

    states = ((code(name), meaning) for name, meaning in own("states").items())
    variables = ((code(name), v.meaning, code(*v.values)) for name, v in own("variables").items())
    events = (
        (code(name), e.meaning, lines(*(f"**{f}**: {code(*v)}" for f, v in e.fields.items())))
        for name, e in own("events").items()
    )
    outputs = ((code(name), o.meaning, code(*o.arguments)) for name, o in own("outputs").items())
    known = unless_in.impossible if unless_in else ()
    return {
        f"{machine.name}-states": table(("State", "Meaning"), states),
        f"{machine.name}-variables": table(("Variable", "Meaning", "Values"), variables),
        f"{machine.name}-events": table(("Event", "Meaning", "Fields"), events),
        f"{machine.name}-outputs": table(("Output", "Meaning", "Arguments"), outputs),
        f"{machine.name}-impossible": _impossible(c for c in machine.impossible if c not in known),
    }


def differing(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> dict[str, Any]:
    return {name: each for name, each in ours.items() if each != theirs.get(name)}


def _impossible(cases: Iterable[Situation]) -> str:
    events = defaultdict(list)  # cases that differ only in their event share a row
    for case in cases:
        events[code(*case.source), lines(*_conditions(case)), case.reason].append(case.event)
    rows = (
        (states, lines(code(*names), conditions), reason)
        for (states, conditions, reason), names in events.items()
    )
    return table(("In", "Never", "Why"), rows)


def rule_table(rules: Iterable[Rule], designs: list[Spec]) -> str:
    rows = (
        (
            heading(rule),
            lines(f"in {code(*rule.source)}", f"on {code(rule.event)}", *_conditions(rule)),
            effects(rule),
            why(rule, designs),
        )
        for rule in rules
    )
    return table(("Rule", "When", "Then", "Why"), rows)


def _conditions(case: Situation) -> list[str]:
    return [
        f"if `{name}` is {code(*values, between=' or ')}" for name, values in case.guard.items()
    ]


def effects(rule: Rule) -> str:
    outputs = code(*rule.outputs)
    for name, each in SEALS.items():
        outputs = outputs.replace(code(*each), name)
    done = lines(
        *(f"set `{name}` to `{value}`" for name, value in rule.assign.items()),
        f"do {outputs}" if outputs else "",
        f"go to `{rule.dest}`" if rule.dest else "",
    )
    return done or "nothing"


# The checker


def property_table(properties: Mapping[str, Property], designs: list[Spec]) -> str:
    rows = (
        (
            lines(define(id), LEVEL_NAMES[each.level], *([cite(each.basis)] if each.basis else [])),
            each.text,
            cite(*(design.name for design in designs if design.breaks == id)),
        )
        for id, each in properties.items()
    )
    return table(("Property", "Statement", "Broken by"), rows)


def rejected_table(stories: Iterable[Counterexample], folder: str) -> str:
    rows = (
        (
            lines(define(name), f"[diagram]({folder}/{name}.svg)"),
            lines(each.design.summary, f"*Departs from:* {cite(*_departures(each.design))}"),
            lines(f"After {len(each.path)} steps, it breaks {cite(each.property)}.", each.how),
        )
        for each in stories
        for name in [each.design.name]
    )
    return table(("Design", "What it does", "Counterexample"), rows)
