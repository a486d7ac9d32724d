"""A story in the Informal Trace Format (ITF) of Apalache and Quint.

The format is at https://github.com/apalache-mc/apalache/blob/main/docs/src/adr/015adr-trace.md.
"""

from typing import Any

from acp_turn_model.checker import Counterexample
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.domains import Frame, Value
from acp_turn_model.language.interpreter import State
from acp_turn_model.language.model import Model

ACTION = "mbt::actionTaken"  # Quint's name for the step that led to a state


def as_itf(story: Counterexample) -> dict[str, Any]:
    """State 0 is the start, and state N follows step N. A loop's last state equals its first."""
    model = model_of(story.design, story.bounds)
    start = {**_variables(model, model.initial), ACTION: "init"}
    states = [{"#meta": {"index": 0}, **start}]
    for index, moment in enumerate(story.moments, 1):
        rules = [firing.rule.id for firing in moment.firings if firing.rule]
        meta = {"index": index, "text": moment.sentence, "rules": rules}
        states.append({"#meta": meta, **_variables(model, moment.after), ACTION: moment.step.name})
    about = {
        "format": "ITF",
        "source": story.design.name,
        "status": "violation" if story.property else "ok",
        "description": f"{story.property}: {story.how}".removeprefix(": "),
    }
    loop = {} if story.loop_from is None else {"loop": story.loop_from}
    return {"#meta": about, "vars": list(start), "states": states, **loop}


def _variables(model: Model, state: State) -> dict[str, Any]:
    """A table's variables are one record, so `client.state` reads as it does in a design file."""
    found: dict[str, Any] = {}
    for name in model.variables:
        if name not in model.scratch:
            record, _, field = name.rpartition(".")
            (found.setdefault(record, {}) if record else found)[field] = _value(model, state[name])
    return found


def _value(model: Model, value: Value) -> Any:
    match value:
        case bool() | str():
            return value
        case int():
            return {"#bigint": str(value)}
        case frozenset():
            return {"#set": sorted(value)}
        case Frame():  # Every frame has every field, since a list holds records of one type.
            return {name: _value(model, getattr(value, name)) for name in model.fields}
    return [_value(model, frame) for frame in value]
