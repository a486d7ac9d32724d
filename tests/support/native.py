"""Runs the world as ordinary Python, with `transitions` machines for the tables."""

from types import SimpleNamespace
from typing import get_type_hints

from acp_turn_model.common import world
from acp_turn_model.language.domains import Queue, Set
from acp_turn_model.language.parts import Declaration, Disabled, Frames, Observer
from acp_turn_model.language.rules import each_output
from acp_turn_model.language.translation import members_of
from acp_turn_model.timed.machine import Machine, NoRule
from acp_turn_model.v2 import world as world_v2

PARTS = {1: world.PARTS, 2: world_v2.PARTS}


class Table:
    def __init__(self, native, table):
        self.native, self.machine = native, Machine(table)

    def __getitem__(self, name):
        return self.machine.state if name == "state" else self.machine.variables[name]

    def fire(self, event, /, **fields):
        try:
            rule = self.machine.fire(event, **fields)
        except NoRule:
            self.native.broken.append("complete")
            return
        for name, arguments in each_output(rule):
            getattr(self.native.world, f"{self.machine.table.name}_{name}")(*arguments)

    def read(self, frame, age):
        kind = self.native.spec.frames[frame.kind]
        if kind.event:
            names = self.machine.table.events[kind.event].fields
            given = {name: age if name == "turn" else getattr(frame, name) for name in names}
            self.fire(kind.event, **given | kind.event_fields)


class Native:
    def __init__(self, spec, model):
        self.spec, self.model, self.broken = spec, model, []
        self.parts = [part() for part in PARTS[spec.protocol]]
        self.world = self.parts[0]
        self.tables = {side: Table(self, table) for side, table in spec.machines.items()}
        self.owners = {
            name: part
            for part in self.parts
            for name, member in members_of(type(part)).items()
            if isinstance(member, Declaration)
        }
        for part in self.parts:
            vars(part).update(self.tables, settings=SimpleNamespace(**model.settings))
            part.breaks = lambda property, how: self.broken.append(property)
            for name, kind in get_type_hints(type(part)).items():
                if isinstance(kind, type) and issubclass(kind, Observer):
                    setattr(part, name, next(each for each in self.parts if isinstance(each, kind)))
        self.reset(self.owners)

    def reset(self, names):
        for name in names:
            fresh = {Queue: Frames, Set: set}.get(type(self.model.variables[name]))
            setattr(self.owners[name], name, fresh() if fresh else self.model.initial[name])

    def take(self, step):
        """The properties that the step breaks, or None if it is not possible."""
        self.broken = []
        try:
            getattr(self.world, step.procedure)(*step.arguments)
        except Disabled:
            return None
        self.reset(self.model.scratch)
        self.world.observe()
        return self.broken

    def state(self):
        frozen = {Frames: tuple, set: frozenset}
        values = {name: getattr(part, name) for name, part in self.owners.items()}
        return {name: frozen.get(type(v), lambda v: v)(v) for name, v in values.items()} | {
            f"{side}.{name}": table[name]
            for side, table in self.tables.items()
            for name in ("state", *table.machine.variables)
        }
