"""A design's frames: new kinds, new fields of old kinds, and the outputs that send them."""

from collections.abc import Mapping
from dataclasses import replace

from acp_turn_model.designs.conditions import FRAME, OTHER_SIDE, frames_called, with_note
from acp_turn_model.designs.draft import Draft
from acp_turn_model.designs.entries import FrameEntry
from acp_turn_model.language import nodes as n
from acp_turn_model.language.domains import NONE
from acp_turn_model.language.model import FrameKind
from acp_turn_model.language.rules import Event, InvalidRule, Names, require

AGES = ("current", "earlier")
TAKEN_FIELDS = ("kind", "turn", "self", "size")  # The exports keep a queue's `size` as a field.
TURN_OF = {"client": n.Var("turn"), "agent": n.Var("serving")}


def add_frame(draft: Draft, name: str, entry: FrameEntry) -> None:
    if entry.sender:
        if any(name in (kind, each.event) for kind, each in draft.spec.frames.items()):
            raise InvalidRule("that frame exists; to add to it, leave `from` out")
        event = entry.event or name
        kind = FrameKind(entry.sender, entry.says or f"`{name}`", event)
        draft.change(frames={**draft.spec.frames, name: kind})
        draft.add_event(OTHER_SIDE[entry.sender], event, Event(f"`{name}` is read.", {}))
        draft.new_frames.add(name)
    elif "from" in draft.mistakes.dropped:  # It was malformed, and has had its complaint.
        draft.mistakes.dropped.add(name)
    elif entry.event or entry.max:
        raise InvalidRule("only a new frame, which has `from`, can have `event` or `max`")
    try:
        kinds = frames_called(draft.spec, name)
    except InvalidRule as error:
        raise InvalidRule(f"a new frame needs `from`, and this is an {error}") from None
    sender = draft.spec.frames[kinds[0]].sender
    is_ours = n.OneOf(n.Field(FRAME, "kind"), tuple(kinds))

    fields: dict[str, Names] = {}
    for field, source in entry.fields.items():
        if field in (*TAKEN_FIELDS, *draft.spec.frames[kinds[0]].fields):
            raise InvalidRule(f"the field `{field}` is taken")
        if isinstance(source, str):
            variables = draft.spec.machines[sender].variables
            require(f"variable of the {sender}", source, variables)
            fields[field] = tuple(dict.fromkeys([NONE, *variables[source].values]))
            if draft.peers.follows(sender):
                _fill_in(draft, sender, field, is_ours, n.Var(f"{sender}.{source}"))
        elif entry.sender:
            fields[field] = tuple(dict.fromkeys(source))
        else:
            raise InvalidRule(f"name the variable that fills in `{field}`, since no output can")
    for each in kinds:
        _widen(draft, each, fields, names_turn=entry.names_turn)
    if entry.max:
        below, count = draft.counted(f"{name}_frames", entry.max)
        note = n.when(n.And((is_ours, below)), count)
        draft.spec, draft.below_max[name] = with_note(draft.spec, f"{sender}_sends", note), below


def _fill_in(draft: Draft, sender: str, field: str, which: n.Expr, value: n.Expr) -> None:
    """Have the sender's frames pass through one more procedure, which sets the field."""
    sends = draft.spec.procedures[name := f"{sender}_sends"]
    draft.add_procedure(inner := f"{name}_{len(draft.spec.procedures)}", sends)
    kinds = (each for each in draft.spec.frames.values() if each.sender == sender)
    others = dict.fromkeys(["kind", "turn", *(other for each in kinds for other in each.fields)])
    values: dict[str, n.Expr] = {other: n.Field(FRAME, other) for other in others}
    values[field] = n.Choose(which, value, values.get(field, n.Const(NONE)))
    filled = n.NewFrame(tuple(values), tuple(values.values()))
    draft.set_procedure(name, replace(sends, body=(n.Do(inner, (filled,)),)))


def _widen(draft: Draft, name: str, fields: Mapping[str, Names], *, names_turn: bool) -> None:
    kind = draft.spec.frames[name]
    kind = replace(kind, fields={**kind.fields, **fields})
    if names_turn and not draft.peers.follows(kind.sender):
        # An old peer's frames name no turn, so the reader takes each for the current one's.
        kind = replace(kind, event_fields={**kind.event_fields, "turn": AGES[0]})
    draft.change(frames={**draft.spec.frames, name: kind})
    if kind.event is None:
        raise InvalidRule(f"no rule can see a field of `{name}`, since it raises no event")
    events = draft.spec.machines[reader := OTHER_SIDE[kind.sender]].events
    wider = {**events[kind.event].fields, **fields, **({"turn": AGES} if names_turn else {})}
    draft.change_table(
        reader, events={**events, kind.event: replace(events[kind.event], fields=wider)}
    )


def sending(draft: Draft, side: str, name: str, values: list[str]) -> str:
    """The output for `send NAME VALUE...`. A field that is given no value has its first."""
    ours = sorted(each for each in draft.new_frames if draft.spec.frames[each].sender == side)
    require(f"frame of the {side}", name, ours)
    fields = draft.spec.frames[name].fields
    given: dict[str, str] = {}
    for value in values:
        free = {v: f for f, each in reversed(list(fields.items())) for v in each if f not in given}
        require(f"value in {name}", value, free)
        given[free[value]] = value
    given = {field: given.get(field, each[0]) for field, each in fields.items()}
    frame = n.NewFrame(
        ("kind", "turn", *given), (n.Const(name), TURN_OF[side], *map(n.Const, given.values()))
    )
    output = "_".join(["send", name, *values])
    return draft.add_output(side, output, f"Queue `{name}`.", n.Do(f"{side}_sends", (frame,)))


def ignore_unwanted(draft: Draft) -> None:
    """A side ignores a new frame for which it has no rule at all, as an old peer does."""
    frames = dict(draft.spec.frames)
    for name in draft.new_frames:
        rules = draft.spec.machines[OTHER_SIDE[frames[name].sender]].rules
        if not any(rule.event == frames[name].event for rule in rules):
            frames[name] = replace(frames[name], event=None)
    draft.change(frames=frames)
