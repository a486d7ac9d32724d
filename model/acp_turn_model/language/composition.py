"""Makes one model of a specification's tables, frames and world, within some bounds.

Each rule becomes a procedure, and so does each event, which picks the rule. A frame that is read
goes to the event that its kind names.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from acp_turn_model.language import nodes as n
from acp_turn_model.language.domains import NONE, Choice, Count, Domain, Queue, Single
from acp_turn_model.language.model import FrameKind, Model, Procedure, Property
from acp_turn_model.language.rules import FIELD, LEVEL_NAMES, Rule, Table, each_output
from acp_turn_model.language.spec import DEFAULT_BOUNDS, Bounds, Spec
from acp_turn_model.language.translation import event_procedure, routing_procedure

# What any table must keep to.
STRUCTURE = {
    "reachable": Property("Every state and every rule is reachable."),
    "no-overlap": Property("No two rules apply at once."),
    "complete": Property(
        "Every event in every state has a rule, or is declared impossible and never happens."
    ),
}


def model_of(spec: Spec, bounds: Bounds = DEFAULT_BOUNDS) -> Model:
    variables: dict[str, Domain] = {}
    procedures = dict(spec.procedures)
    for side, table in spec.machines.items():
        variables[f"{side}.state"] = Choice(tuple(table.states))
        variables |= {f"{side}.{name}": Choice(v.values) for name, v in table.variables.items()}
        procedures.update(_table_procedures(table, spec.intended.machines[side]))
        incoming = {name: kind for name, kind in spec.frames.items() if kind.sender != side}
        procedures[routing_procedure(side)] = _routing(
            table, spec.intended.machines[side], incoming
        )
    for name, domain in spec.variables.items():
        if isinstance(domain, Queue):
            domain = replace(domain, fields=_fields(spec.frames, domain.sender))
        variables[name] = domain
    for name, notes in spec.notes.items():
        if name in procedures:  # A rule that is watched may be missing at an old peer.
            procedures[name] = replace(procedures[name], body=notes + procedures[name].body)
    for name, each in procedures.items() if spec.waived else ():
        procedures[name] = replace(each, body=_sparing(each.body, spec.waived))
    return Model(
        variables=variables,
        procedures=procedures,
        steps=spec.steps,
        properties={id: p for id, p in spec.properties.items() if id not in spec.waived},
        settings={
            **bounds._asdict(),
            "longest_queue": bounds.longest_queue + spec.spare_slots,
            **spec.durations._asdict(),
        },
        invariants=spec.invariants,
        scratch=spec.scratch,
        hints=spec.hints,
        rules=spec.rules,
        frames=spec.frames,
    )


def _sparing(block: n.Block, waived: Collection[str]) -> n.Block:
    def spared(node: n.Statement) -> n.Statement:
        if not isinstance(node, n.If):
            return node
        branches = (n.Branch(each.test, _sparing(each.body, waived)) for each in node.branches)
        return n.If(tuple(branches), _sparing(node.otherwise, waived))

    return tuple(spared(s) for s in block if not (isinstance(s, n.Breaks) and s.property in waived))


def rule_procedure(id: str) -> str:
    return id.replace("-", "_")


def _entry(table: Table, intended: Table, event: str) -> str:
    """The procedure that takes all of an event's fields, those that a design adds included."""
    widened = intended.events.get(event, table.events[event]) != table.events[event]
    return event_procedure(table.name, event) + "_in_full" * widened


def _fields(frames: Mapping[str, FrameKind], sender: str) -> tuple[tuple[str, Single], ...]:
    """Every field of the frames that this side sends, with all the values that it can have."""
    words: dict[str, list[str]] = {"kind": []}
    for name, kind in frames.items():
        if kind.sender == sender:
            for field, values in {"kind": (name,), **kind.fields}.items():
                words.setdefault(field, []).extend(values)
    choices = [(field, Choice(tuple(dict.fromkeys([NONE, *w])))) for field, w in words.items()]
    return (choices[0], ("turn", Count("turns")), *choices[1:])


def _table_procedures(table: Table, intended: Table) -> Iterator[tuple[str, Procedure]]:
    for name, event in table.events.items():
        branches = []
        for rule in (each for each in table.rules if each.event == name):
            used = sorted({v[len(FIELD) :] for v in rule.assign.values() if v.startswith(FIELD)})
            procedure = rule_procedure(rule.id)
            comment = f"{rule.id} ({LEVEL_NAMES[rule.level]}). {rule.reason}"
            yield (
                procedure,
                Procedure(dict.fromkeys(used, "word"), _body(table, rule), comment=comment),
            )
            apply = n.Fires(table.name, name, rule.id), n.Do(procedure, tuple(map(n.Local, used)))
            branches.append(n.Branch(_guard(table, rule), apply))
        no_rule = (
            n.Fires(table.name, name, None),
            n.Breaks("complete", f"The {table.name} has no rule for this event."),
        )
        body = (n.If(tuple(branches), no_rule),) if branches else no_rule
        yield (
            entry := _entry(table, intended, name),
            Procedure(dict.fromkeys(sorted(event.fields), "word"), body, comment=event.meaning),
        )
        if entry != (plain := event_procedure(table.name, name)):
            # The world knows nothing of the added fields, which then have their first values.
            known = sorted(intended.events[name].fields)
            given = tuple(
                n.Local(field) if field in known else n.Const(values[0])
                for field, values in sorted(event.fields.items())
            )
            yield plain, Procedure(dict.fromkeys(known, "word"), (n.Do(entry, given),))


def _operand(table: Table, name: str) -> n.Expr:
    if name.startswith(FIELD):
        return n.Local(name.removeprefix(FIELD))
    return n.Var(f"{table.name}.{name}")


def _guard(table: Table, rule: Rule) -> n.Expr:
    tests = {"state": rule.source, **rule.guard}
    return n.And(tuple(n.OneOf(_operand(table, name), values) for name, values in tests.items()))


def _body(table: Table, rule: Rule) -> n.Block:
    assignments = {**rule.assign, **({"state": rule.dest} if rule.dest else {})}
    return (
        *(
            n.Assign(f"{table.name}.{name}", _operand(table, v) if FIELD in v else n.Const(v))
            for name, v in assignments.items()
        ),
        *(
            n.Do(f"{table.name}_{name}", tuple(map(n.Const, arguments)))
            for name, arguments in each_output(rule)
        ),
    )


def _routing(table: Table, intended: Table, frames: Mapping[str, FrameKind]) -> Procedure:
    """Kinds that raise the same event share a branch, so that its rules are written out once."""
    frame = n.Local("frame")
    kind = n.Field(frame, "kind")

    def value(field: str, name: str) -> n.Expr:
        if given := frames[name].event_fields.get(field):
            return kind if given == name else n.Const(given)
        return n.Local("age") if field == "turn" else n.Field(frame, field)

    def by_kind(field: str, names: tuple[str, ...]) -> n.Expr:
        first = value(field, names[0])
        if others := tuple(name for name in names if value(field, name) != first):
            alike = tuple(name for name in names if name not in others)
            return n.Choose(n.OneOf(kind, alike), first, by_kind(field, others))
        return first

    branches = []
    for name, event in table.events.items():
        if names := tuple(each for each in frames if frames[each].event == name):
            given = tuple(by_kind(field, names) for field in sorted(event.fields))
            fire = n.Do(_entry(table, intended, name), given)
            branches.append(n.Branch(n.OneOf(kind, names), (fire,)))
    comment = f"A frame raises its event at the {table.name}."
    return Procedure({"frame": "frame", "age": "word"}, (n.If(tuple(branches)),), comment=comment)
