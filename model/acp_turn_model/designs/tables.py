"""A design's changes to the tables: states, variables and rules."""

from collections.abc import Iterator
from dataclasses import fields, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar

from acp_turn_model.designs.chain import File
from acp_turn_model.designs.conditions import side_of
from acp_turn_model.designs.draft import Draft
from acp_turn_model.designs.entries import STAY, RuleEntry, StateEntry
from acp_turn_model.designs.frames import sending
from acp_turn_model.designs.surroundings import timing, triggering
from acp_turn_model.language.rules import (
    InvalidRule,
    Rule,
    Situation,
    Variable,
    each_output,
    require,
    rule,
    unknown,
)

S = TypeVar("S", bound=Situation)


def add_variable(draft: Draft, side: str, name: str, values: list[str]) -> None:
    variables = draft.spec.machines[side].variables
    if name in (*variables, "state", "event"):
        raise InvalidRule("that name is taken")
    added = Variable("Added by this design.", tuple(dict.fromkeys(values)))
    draft.change_table(side, variables={**variables, name: added})


def add_state(draft: Draft, side: str, name: str, entry: StateEntry) -> None:
    table = draft.spec.machines[side]
    if name in (*table.states, STAY, "any"):
        raise InvalidRule("that name is taken")
    draft.change_table(side, states={**table.states, name: entry.says})
    if entry.like is not None:
        require("state", entry.like, table.states)
    if entry.like is not None and draft.peers.follows(side):
        rules = (
            replace(r, source=(*r.source, name)) if entry.like in r.source else r
            for r in table.rules
        )
        draft.change_table(side, rules=tuple(rules))


def change_rules(draft: Draft, file: File, inherited: set[str]) -> None:
    """Apply one file's rules and removals. Those of the `inherited` entries are already made."""
    path, entries = file
    for id, entry in entries.replace.items():
        with draft.mistakes.at(f"{path}: replace.{id}"):
            require("rule", id, draft.spec.rules)
            put_rule(draft, id, entry)
    removed = [name for name in dict.fromkeys(entries.remove) if name not in inherited]
    for id in (name for name in removed if "." not in name):
        with draft.mistakes.at(f"{path}: remove"):
            require("rule", id, [*draft.spec.rules, *inherited])
            if id in entries.replace:
                raise InvalidRule(f"{id} is also replaced")
            remove_rule(draft, id)
    for id, entry in entries.add.items():
        with draft.mistakes.entry(f"{path}: add.{id}", id):
            add_rule(draft, id, entry)
    for side, _, state in (name.partition(".") for name in removed if "." in name):
        with draft.mistakes.at(f"{path}: remove"):
            require("side", side, draft.spec.machines)
            remove_state(draft, side, state)
    with draft.mistakes.at(f"{path}: instead_of"):
        _order(draft, file)


def add_rule(draft: Draft, id: str, entry: RuleEntry) -> None:
    if id in draft.spec.rules:
        raise InvalidRule(f"that rule exists; to change it, write [replace.{id}]")
    missing = [key for key in ("source", "event") if not getattr(entry, key)]
    # A key that was malformed has had its complaint.
    if unsaid := [key for key in missing if key not in draft.mistakes.dropped]:
        raise InvalidRule(f"a new rule needs {' and '.join(unsaid)}")
    if not missing:
        put_rule(draft, id, entry)


def remove_state(draft: Draft, side: str, name: str) -> None:
    """A rule that applied only in that state goes with it."""
    table = draft.spec.machines[side]
    require("state", name, table.states)

    def without(situations: tuple[S, ...]) -> tuple[S, ...]:
        kept = (replace(s, source=tuple(x for x in s.source if x != name)) for s in situations)
        return tuple(each for each in kept if each.source)

    if draft.peers.follows(side):
        if name == table.initial:
            raise InvalidRule(f"the {side} starts in {name}")
        if entering := [each.id for each in without(table.rules) if each.dest == name]:
            raise InvalidRule(f"these rules still lead to {name}: {', '.join(entering)}")
        states = {state: says for state, says in table.states.items() if state != name}
        draft.change_table(
            side, states=states, rules=without(table.rules), impossible=without(table.impossible)
        )


def remove_rule(draft: Draft, id: str) -> None:
    if draft.peers.follows(side := side_of(id)):
        rules = draft.spec.machines[side].rules
        draft.change_table(side, rules=tuple(each for each in rules if each.id != id))


def put_rule(draft: Draft, id: str, entry: RuleEntry) -> None:
    """Add a rule, or replace the one that has this id."""
    side, old = side_of(id), draft.spec.rules.get(id)
    kept = {field.name: getattr(old, field.name) for field in fields(old)} if old else {"id": id}
    parts: dict[str, Any] = kept | entry.model_dump(exclude_unset=bool(old), exclude={"needs"})
    if parts["dest"] == STAY:
        parts["dest"] = None
    if parts["source"] == ["any"]:
        parts["source"] = list(draft.spec.machines[side].states)
    shorthands = {"SEAL": draft.seal(parts["event"]), "...": old.outputs if old else ()}
    written = [output for each in parts["outputs"] for output in shorthands.get(each, [each])]
    parts["outputs"] = outputs_of(draft, side, written)
    built, table = rule(**parts), draft.spec.machines[side]
    draft.mistakes.add([*table.faults(built), *_timer_faults(built)])
    if not draft.mistakes.here and draft.peers.follows(side, entry.needs):
        rules = [built if each.id == id else each for each in table.rules] + [built] * (not old)
        draft.change_table(side, rules=tuple(rules))


def _give_way(draft: Draft, id: str) -> None:
    """The first rule that applies wins, so this one goes ahead of those that give way to it."""
    rules = list(draft.spec.machines[side := side_of(id)].rules)
    ours = draft.spec.rules[id]
    alike = [each for each in rules if each.event == ours.event and each is not ours]
    for other in ours.instead_of:
        draft.mistakes.add(unknown(f"rule for {ours.event}", other, [each.id for each in alike]))
    yielding = [rules.index(each) for each in alike if each.id in ours.instead_of]
    if yielding and yielding[0] < (at := rules.index(ours)):
        rules.insert(yielding[0], rules.pop(at))
    draft.change_table(side, rules=tuple(rules))


def _order(draft: Draft, file: File) -> None:
    """A rule takes its place only when those that give way to it have theirs."""
    sections = {"replace": file.entries.replace, "add": file.entries.add}
    places = {id: f"{file.path}: {key}.{id}" for key, ids in sections.items() for id in ids}
    rules = draft.spec.rules
    graph = {id: each.instead_of for id, each in rules.items() if each.instead_of}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        raise InvalidRule(f"these give way to each other: {', '.join(error.args[1][1:])}") from None
    for id in (id for id in order if id in graph):
        with draft.mistakes.at(places.get(id, f"{file.path}: {id}")):
            _give_way(draft, id)


def _timer_faults(built: Rule) -> Iterator[str]:
    outputs = each_output(built)
    for name, timer in outputs:
        # The checker must see a restart as one, or a timer that never fires would look fair.
        if name.startswith("arm") and (f"dis{name}", timer) in outputs:
            which = "".join(timer) or name.removeprefix("arm_")
            yield f"it both disarms and arms {which}; `arm` alone restarts a timer"


def outputs_of(draft: Draft, side: str, written: list[str]) -> list[str]:
    """The outputs as the table has them. One that needs the design's own entries is made here."""
    outputs = []
    for text in written:
        with draft.mistakes.carrying_on():
            match text.split():
                case []:
                    raise InvalidRule("an output is empty")
                case ["send", frame, *values]:
                    outputs.append(sending(draft, side, frame, values))
                case ["trigger", by] if side == "client":
                    outputs.append(triggering(draft, by))
                case ["arm" | "disarm" as verb, *timers] if any(map(draft.timers.get, timers)):
                    outputs += [
                        timing(draft, verb, each)
                        if draft.timers.get(each) == side
                        else f"{verb} {each}"
                        for each in timers
                    ]
                case _:
                    outputs.append(text)
    return outputs
