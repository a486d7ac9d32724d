"""What a design changes, in words for a picture."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from acp_turn_model.language.rules import Rule, each_output
from acp_turn_model.language.spec import Durations, Spec


def summary(design: Spec, but: Collection[str] = ()) -> list[str]:
    """A line for each changed duration, and for each rule that is replaced or removed."""
    durations = zip(Durations._fields, design.durations, design.intended.durations, strict=True)
    lines = [
        f"{timer}: {new / 1000:g} s, not {old / 1000:g} s"
        for timer, new, old in durations
        if new != old
    ]
    ours, intended = design.rules, design.intended.rules
    for id in design.changed_rules:
        if id not in ours:
            lines.append(f"{id} is removed")
        elif id in intended and id not in but:
            lines.append(f"{id} {'; '.join(differences(ours[id], intended[id])) or 'is reworded'}")
    return lines


def differences(new: Rule, old: Rule) -> Iterator[str]:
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
    yield from _conditions({"state": new.source, **new.guard}, {"state": old.source, **old.guard})


def _conditions(
    new: Mapping[str, tuple[str, ...]], old: Mapping[str, tuple[str, ...]]
) -> Iterator[str]:
    for name in {**old, **new}:
        if name not in new:
            yield f"does not require that {name} is {' or '.join(old[name])}"
        elif name not in old:
            yield f"applies only if {name} is {' or '.join(new[name])}"
        else:
            if more := [value for value in new[name] if value not in old[name]]:
                yield f"also applies if {name} is {' or '.join(more)}"
            if fewer := [value for value in old[name] if value not in new[name]]:
                yield f"does not apply if {name} is {' or '.join(fewer)}"


def _outputs(rule: Rule) -> list[str]:
    return [" ".join((name, *arguments)) for name, arguments in each_output(rule)]
