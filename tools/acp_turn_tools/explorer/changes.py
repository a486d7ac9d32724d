"""Every way in which a design differs from the intended one, in words."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from acp_turn_model.language.rules import LEVEL_NAMES, Rule
from acp_turn_model.language.spec import Spec
from acp_turn_tools.diagrams.changes import baseline, differences


def changes(design: Spec) -> dict[str, str]:
    """Each subject, such as a rule's id, with the phrase that completes its sentence."""
    intended, rules, old_rules = design.intended, design.rules, _old_rules(design)
    changed = [id for id in design.changed_rules if rules.get(id) != old_rules.get(id)]
    found = {id: _of_rule(design, rules.get(id), old_rules.get(id)) for id in changed}
    for timer, new in design.durations._asdict().items():
        if new != (old := getattr(intended.durations, timer)):
            found[timer] = f"is {new / 1000:g} s, not {old / 1000:g} s"
    for side, table in design.machines.items():
        for kind in "state", "variable", "event":
            ours, theirs = (getattr(each, f"{kind}s") for each in (table, intended.machines[side]))
            found.update(_entries(f"The {side}'s {kind}", ours, theirs))
    if shared := [id for id in design.changed_rules if id not in changed]:
        found["These rules"] = f"only gain a new state or lose a removed one: {', '.join(shared)}"
    found.update(_entries("The frame", design.frames, intended.frames))
    found.update(_entries("The step", design.steps, intended.steps))
    found.update(_entries("The property", design.properties, intended.properties))
    for id, reason in design.waived.items():
        found[f"The property {id}"] = f"is waived. {reason.rstrip('.')}"
    return found


def _old_rules(design: Spec) -> dict[str, Rule]:
    """The intended rules, as they would stand in this design's states."""
    rules = baseline(design)
    for table in design.machines.values():
        for old in (rules[each.id] for each in table.rules if each.id in rules):
            source = tuple(state for state in old.source if state in table.states)
            rules[old.id] = replace(old, source=source)
    return rules


def _entries(
    kind: str, ours: Mapping[str, object], theirs: Mapping[str, object]
) -> Iterator[tuple[str, str]]:
    for name in {**theirs, **ours}:
        if name not in theirs:
            yield f"{kind} {name}", "is new"
        elif name not in ours:
            yield f"{kind} {name}", "is removed"
        elif ours[name] != theirs[name]:
            yield f"{kind} {name}", "is changed"


def _of_rule(design: Spec, new: Rule | None, old: Rule | None) -> str:
    if new is None:
        return "is removed"
    if old is None:
        return f"is new: it takes {new.event} in {' or '.join(new.source)}"
    phrases = list(differences(design, new, old))
    if new.level != old.level:
        phrases.append(f"is {LEVEL_NAMES[new.level]}, not {LEVEL_NAMES[old.level]}")
    return "; ".join(phrases) or "is reworded"
