"""Applies a design's entries to the intended design, in the order in which they need each other."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

from acp_turn_model.designs import frames, surroundings, tables
from acp_turn_model.designs.draft import Draft, Peers
from acp_turn_model.designs.entries import ActionEntry, PropertyEntry, WireEntry
from acp_turn_model.designs.history import Conditions
from acp_turn_model.designs.mistakes import Mistakes
from acp_turn_model.designs.reading import File
from acp_turn_model.language import nodes as n
from acp_turn_model.language.composition import STRUCTURE, model_of
from acp_turn_model.language.model import LeadsTo, Possible, Property, Step
from acp_turn_model.language.rules import Event, InvalidRule, Names, require
from acp_turn_model.language.spec import Durations, Spec
from acp_turn_model.language.typecheck import typecheck

MOST_SPARE_SLOTS = 2
ALL_FAIR = ("client", "agent", "peers")
# A design's own properties are about its own two tables.
STRANGER = "took(stranger_answers)"
ACTORS = {"client": "user", "agent": "agent"}


def build(
    name: str, files: list[File], intended: Spec, seal: Callable[[str], Names], mistakes: Mistakes
) -> Spec:
    whole = _Builder(files, Draft(intended, Peers(), seal, mistakes), None).build(name)
    if not mistakes.found:
        with mistakes.at(f"{files[-1].path}: the world needs something that is removed"):
            typecheck(model_of(whole))
    mistakes.raise_if_any()
    if not whole.capabilities:
        return whole
    # The file has no mistakes, so whatever an old peer cannot take is simply left out for it.
    pairs = [Peers(*each) for each in product((True, False), repeat=2)][1:]
    drafts = {str(peers): Draft(intended, peers, seal, Mistakes()) for peers in pairs}
    rollout = {label: _Builder(files, each, whole).build(name) for label, each in drafts.items()}
    return replace(whole, rollout=rollout)


class _Builder:
    def __init__(self, files: list[File], draft: Draft, whole: Spec | None) -> None:
        self.files, self.draft, self.whole = files, draft, whole
        self.at = draft.mistakes.at

    def entries(self, key: str) -> dict[str, tuple[str, Any]]:
        """Each with its place. A later file's entry replaces an earlier one's of the same name."""
        found: dict[str, tuple[str, Any]] = {}
        for path, file in self.files:
            found = {name: each for name, each in found.items() if name not in file.remove}
            section: Any = file
            for part in key.split("."):
                section = getattr(section, part)
            found |= {name: (f"{path}: {key}.{name}", entry) for name, entry in section.items()}
        return found

    def apply(self, key: str, function: Callable[..., None], *first: str) -> None:
        for name, (place, entry) in self.entries(key).items():
            before = len(self.draft.mistakes.found)
            with self.at(place):
                function(self.draft, *first, name, entry)
            if len(self.draft.mistakes.found) > before:
                self.draft.mistakes.dropped.add(name)

    def merged(self, key: str) -> dict[str, Any]:
        parts = (getattr(file, key).model_dump(exclude_unset=True) for _, file in self.files)
        return {name: value for part in parts for name, value in part.items()}

    def build(self, name: str) -> Spec:
        draft, (path, last) = self.draft, self.files[-1]
        wire = WireEntry(**self.merged("wire"))
        for side in draft.spec.machines:
            self.apply(f"variables.{side}", tables.add_variable, side)
            self.apply(f"states.{side}", tables.add_state, side)
        self.apply("frames", frames.add_frame)
        self.apply("timers", surroundings.add_timer)
        self.apply("actions", self.add_action_event)
        if wire.breaks:
            surroundings.add_link_events(draft)

        for file in self.files:
            self.change_rules(file)

        self.apply("timers", surroundings.add_expiry)
        with self.at(f"{path}: wire"):
            surroundings.add_wire_faults(draft, wire)
        self.apply("actions", self.add_action)
        self.apply("properties", self.add_property)
        self.apply("waive", self.waive)
        frames.ignore_unwanted(draft)
        if last.breaks is not None:
            with self.at(f"{path}: breaks"):
                require("property", last.breaks, draft.spec.properties.keys() - draft.spec.waived)

        given = {key: round(seconds * 1000) for key, seconds in self.merged("durations").items()}
        return replace(
            draft.spec,
            name=name,
            summary=last.summary,
            breaks=last.breaks,
            durations=Durations.within(**{"cleanup": draft.spec.durations.cleanup, **given}),
            spare_slots=min(len(draft.new_frames), MOST_SPARE_SLOTS),
            capabilities=tuple(sorted(set(self.capabilities()))),
        )

    def capabilities(self) -> Iterator[str]:
        for key in ("add", "replace", "actions"):
            yield from filter(None, (entry.needs for _, entry in self.entries(key).values()))

    def change_rules(self, file: File) -> None:
        draft, (path, entries) = self.draft, file
        for id, entry in entries.replace.items():
            with self.at(place := f"{path}: replace.{id}"):
                require("rule", id, draft.spec.rules)
                tables.put_rule(draft, place, id, entry)
        states = [name for name in entries.remove if "." in name]
        earlier = (each for _, each in self.files[: self.files.index(file)])
        inherited = {x for e in earlier for x in (*e.actions, *e.properties, *e.waive, *e.timers)}
        for id in (
            name for name in dict.fromkeys(entries.remove) if name not in (*states, *inherited)
        ):
            with self.at(f"{path}: remove"):
                require("rule", id, [*draft.spec.rules, *inherited])
                if id in entries.replace:
                    raise InvalidRule(f"{id} is also replaced")
                tables.remove_rule(draft, id)
        for id, entry in entries.add.items():
            with self.at(place := f"{path}: add.{id}"):
                if id in draft.spec.rules:
                    raise InvalidRule(f"that rule exists; to change it, write [replace.{id}]")
                missing = sorted({"source", "event"} - entry.model_fields_set)
                if missing := [key for key in missing if key not in draft.mistakes.dropped]:
                    raise InvalidRule(f"a new rule needs {' and '.join(missing)}")
                if entry.source and entry.event:
                    tables.put_rule(draft, place, id, entry)
        for side, _, state in (name.partition(".") for name in states):
            with self.at(f"{path}: remove"):
                require("side", side, draft.spec.machines)
                tables.remove_state(draft, side, state)

    def condition(self, text: str, side: str | None = None) -> n.Expr:
        conditions = Conditions(self.draft.spec, names_from=self.whole)
        condition = conditions.read(text, side)
        self.draft.spec = conditions.spec
        return condition

    def add_action_event(self, draft: Draft, name: str, entry: ActionEntry) -> None:
        """The step is there from the start, so that any condition can ask whether it was taken."""
        says = entry.says or f"The {entry.at} does `{name}`."
        draft.add_event(entry.at, name, Event(says, {}))
        fair = "peers" if entry.fair else None
        step = Step(name, (), ACTORS[entry.at], says, fair=fair, urgent=entry.at_once)
        draft.add_step(step, [n.Const(False)], [])

    def add_action(self, draft: Draft, name: str, entry: ActionEntry) -> None:
        side, place = entry.at, self.entries("actions")[name][0]
        outputs = tables.outputs_of(draft, place, side, entry.do)
        table = draft.spec.machines[side]
        faults = [fault for output in outputs for fault in table.output_faults(output)]
        faulty = draft.mistakes.add(place, [*table.assignment_faults(entry.assign, name), *faults])
        guard = [surroundings.PRESENT[side], self.condition(entry.when, side)]
        if faulty or name in draft.mistakes.dropped or not draft.peers.follows(side, entry.needs):
            return
        body: list[n.Statement] = [
            n.Assign(f"{side}.{variable}", n.Const(value))
            for variable, value in entry.assign.items()
        ]
        if entry.times != "any":
            below, count = draft.counted(f"{name}_times", entry.times)
            guard, body = [*guard, below], [count, *body]
        if not entry.at_once:  # What must happen at once cannot wait for room.
            guard.append(surroundings.ROOM[side])
        limits: Mapping[str, tuple[str, Any]] = self.entries("frames")
        for verb, frame, *_ in (words for text in entry.do if len(words := text.split()) > 1):
            if verb == "send" and frame in limits and (most := limits[frame][1].max):
                guard.append(n.Binary("<", n.Var(f"{frame}_frames"), n.Const(most)))
        for output, *arguments in map(str.split, outputs):
            name_of = f"{side}_{output}"
            body += [n.Do(name_of, (n.Const(each),)) for each in arguments] or [n.Do(name_of)]
        body += draft.raising(side, name)
        procedure = draft.spec.procedures[name]
        draft.set_procedure(name, replace(procedure, guard=tuple(guard), body=tuple(body)))

    def add_property(self, draft: Draft, id: str, entry: PropertyEntry) -> None:
        if id in (*draft.spec.properties, "overflow"):
            raise InvalidRule("that id is taken")
        if [entry.always, entry.possible, entry.leads_to].count(None) != 2:
            raise InvalidRule("a property has exactly one of `always`, `possible` and `leads_to`")
        if (entry.needs or entry.possible) and not all(draft.peers):
            return
        excused = self.condition(STRANGER)
        if entry.leads_to:
            first, second = entry.leads_to
            start, goal = self.condition(first), n.Or((self.condition(second), excused))
            claim = LeadsTo(start, goal, ALL_FAIR, f"`{second}` never comes true")
            property = Property(f"`{first}` leads to `{second}`.", leads_to=claim)
        elif entry.possible is not None:
            test = n.And((self.condition(entry.possible), n.Not(excused)))
            claims = (Possible(test, f"No run makes `{entry.possible}` true."),)
            property = Property(f"Some run makes `{entry.possible}` true.", possible=claims)
        else:
            holds = n.Or((self.condition(entry.always or ""), excused))
            breach = n.when(n.Not(holds), n.Breaks(id, f"Here `{entry.always}` is false."))
            draft.change(invariants=(*draft.spec.invariants, breach))
            property = Property(f"`{entry.always}` is always true.")
        property = replace(property, text=entry.says or property.text)
        draft.change(properties={id: property, **draft.spec.properties})

    def waive(self, draft: Draft, id: str, reason: str) -> None:
        built_in = draft.spec.intended.properties
        require("property", id, built_in)
        if id in STRUCTURE or built_in[id].level != "policy":
            raise InvalidRule("only a policy of ours can be waived, and this is not one")
        if any(draft.peers):
            draft.change(waived={**draft.spec.waived, id: reason})
