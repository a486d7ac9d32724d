"""What a design changes, in words for a picture."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from acp_turn_model.language.rules import Rule, each_output
from acp_turn_model.language.spec import Durations, Spec


def baseline(design: Spec) -> dict[str, Rule]:
    """The intended rules. One that a new state merely takes over does not count as changed."""
    rules = design.intended.rules
    for side, table in design.machines.items():
        new = table.states.keys() - design.intended.machines[side].states.keys()
        for rule in table.rules:
            old = rules.get(rule.id)
            if old and new.intersection(rule.source) and {*rule.source} - new == {*old.source}:
                rules[rule.id] = replace(old, source=rule.source)
    return rules


def durations(design: Spec) -> dict[str, str]:
    """A line for each one that is changed, by its name."""
    pairs = zip(Durations._fields, design.durations, design.intended.durations, strict=True)
    return {
        name: f"{name}: {new / 1000:g} s, not {old / 1000:g} s"
        for name, new, old in pairs
        if new != old
    }


def summary(design: Spec, but: Collection[str] = ()) -> list[str]:
    """A line for each changed duration, and for each rule that is replaced or removed."""
    lines = list(durations(design).values())
    ours, intended = design.rules, baseline(design)
    for id in intended:
        if id not in ours:
            lines.append(f"{id} is removed")
        elif ours[id] != intended[id] and id not in but:
            how = "; ".join(differences(design, ours[id], intended[id]))
            lines.append(f"{id} {how or 'is reworded'}")
    return lines


def differences(design: Spec, new: Rule, old: Rule) -> Iterator[str]:
    """Each is a phrase whose subject is the rule, such as "adds arm wall"."""
    ours, theirs = _outputs(new), _outputs(old)
    if added := Counter(ours) - Counter(theirs):
        yield f"adds {', '.join(added)}"
    if dropped := Counter(theirs) - Counter(ours):
        yield f"leaves out {', '.join(dropped)}"
    if ours != theirs and not added and not dropped:
        yield "reorders its outputs"
    if new.dest != old.dest:
        before = f"to {old.dest}" if old.dest else "staying"
        yield f"goes to {new.dest}, not {before}" if new.dest else f"does not go to {old.dest}"
    for name in {**old.assign, **new.assign}:
        if name not in new.assign:
            yield f"does not set {name}"
        elif new.assign[name] != old.assign.get(name):
            before = f", not {old.assign[name]}" if name in old.assign else ""
            yield f"sets {name} = {new.assign[name]}{before}"
    if new.event != old.event:
        yield f"takes {new.event}, not {old.event}"
    table = next(table for table in design.machines.values() if new in table.rules)
    for name, values in {"state": tuple(table.states), **table.domains(new.event)}.items():
        now, was = ({"state": r.source, **r.guard}.get(name, values) for r in (new, old))
        if more := [value for value in now if value not in was]:
            yield f"also applies if {name} is {' or '.join(more)}"
        if fewer := [value for value in was if value not in now]:
            yield f"does not apply if {name} is {' or '.join(fewer)}"


def _outputs(rule: Rule) -> list[str]:
    return [" ".join((name, *arguments)) for name, arguments in each_output(rule)]
