"""Makes a failing script smaller, until no single change keeps it failing.

Hypothesis shrinks the choices behind a script, so it has no hold on a vector, and a dropped choice
changes the meaning of those behind it. This works on the inputs themselves.
"""

import time
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import MISSING, fields, replace
from typing import Any

from acp_turn_model.timed import script
from acp_turn_tools.fuzz.sides import Script, Side
from acp_turn_tools.fuzz.subject import Failure, Subject
from acp_turn_tools.lockstep.lockstep import Lockstep

LONGEST_SHRINK_S = 60


def shrink(subject: Subject, failure: Failure, on_progress: Callable[[Failure], None]) -> Failure:
    """`on_progress` gets each smaller failure. A hang is not shrunk, as each try would be long."""
    deadline = time.monotonic() + LONGEST_SHRINK_S
    tried: set[str] = set()
    while not failure.hung:
        for candidate in _smaller(failure.script):
            if time.monotonic() > deadline:
                return failure
            if repr(candidate) in tried:
                continue
            tried.add(repr(candidate))
            found = subject.failure_on(candidate)
            if found and _is_alike(found, failure) and _is_fair(subject.side, found.script):
                on_progress(failure := found)
                break
        else:
            break
    return failure


def _is_alike(found: Failure, failure: Failure) -> bool:
    """A driver that fails at `start` may only have tripped over the script before."""
    is_of_a_kind = bool(found.finding) == bool(failure.finding)
    return is_of_a_kind and bool(found.script.inputs) and not found.hung


def _is_fair(side: Side, candidate: Script) -> bool:
    """A cut can leave what no peer could do, such as to answer a prompt that it never got.

    The model has no opinion there, so a script counts only if the reference passes it.
    """
    with side.reference(candidate.options) as reference:
        lockstep = Lockstep(side.model(**candidate.options), reference)
        return not any(map(lockstep.differences_after, candidate.inputs))


def _smaller(whole: Script) -> Iterator[Script]:
    inputs = whole.inputs
    for size in (8, 4, 2, 1):
        for start in range(0, len(inputs) - size + 1, max(1, size // 2)):
            yield replace(whole, inputs=inputs[:start] + inputs[start + size :])
    for start in range(len(inputs)):
        for end in range(start + 1, len(inputs)):  # An earlier turn goes, with what ended it.
            if rest := [_renumbered(step) for step in inputs[end:]]:
                yield replace(whole, inputs=inputs[:start] + rest)
    for name in whole.options.get("limits", ()):
        limits = {key: limit for key, limit in whole.options["limits"].items() if key != name}
        yield replace(whole, options=whole.options | {"limits": limits})
    if "caps" in whole.options:
        yield replace(whole, options={k: v for k, v in whole.options.items() if k != "caps"})
    if whole.options.get("set_up", "plain") != "plain":
        yield replace(whole, options=whole.options | {"set_up": "plain"})
    for index, step in enumerate(inputs):
        for plainer in _plainer(step):
            yield replace(whole, inputs=[*inputs[:index], plainer, *inputs[index + 1 :]])


def _renumbered(step: Any) -> Any:
    """The same input, for the turn before."""
    if getattr(step, "turn", 0) > 1:
        return replace(step, turn=step.turn - 1)
    if not isinstance(step, script.Receive):
        return step
    frames = deepcopy(step.frames)
    for frame in frames:
        if isinstance(frame, dict) and str(frame.get("id")).startswith("$prompt-"):
            frame["id"] = "$prompt-1"
    return replace(step, frames=frames)


def _plainer(step: Any) -> Iterator[Any]:
    for field in fields(step):
        is_optional = field.default is not MISSING and field.name != "encoding"
        if is_optional and getattr(step, field.name) != field.default:
            yield replace(step, **{field.name: field.default})
    if isinstance(step, script.Receive):
        for index, frame in enumerate(step.frames):
            before, after = step.frames[:index], step.frames[index + 1 :]
            yield replace(step, frames=before + after)
            for plainer in _without_extras(frame):
                yield replace(step, frames=(*before, plainer, *after))


def _without_extras(value: Any) -> Iterator[Any]:
    """Only optional members go, so that a well-formed frame stays so."""
    for key, inner in value.items() if isinstance(value, dict) else ():
        if key in ("usage", "_meta", "data", "cost", "kind"):
            yield {name: member for name, member in value.items() if name != key}
        yield from (value | {key: plainer} for plainer in _without_extras(inner))
