"""A design's actions, which become steps of the world, and the steps that it holds back."""

from dataclasses import replace

from acp_turn_model.designs.draft import Draft
from acp_turn_model.designs.entries import ActionEntry, StepEntry
from acp_turn_model.designs.surroundings import PRESENT, ROOM, SPARE_ROOM
from acp_turn_model.designs.tables import outputs_of
from acp_turn_model.language import nodes as n
from acp_turn_model.language.model import Step
from acp_turn_model.language.rules import Event, InvalidRule, require

ACTORS = {"client": "user", "agent": "agent"}


def declare(draft: Draft, name: str, entry: ActionEntry) -> None:
    """The step and its event are there from the start, so that any entry can name them."""
    says = entry.says or f"The {entry.at} does `{name}`."
    draft.add_event(entry.at, name, Event(says, {}))
    fair = "peers" if entry.fair else None
    step = Step(name, (), ACTORS[entry.at], says, fair=fair, urgent=entry.at_once)
    draft.add_step(step, [n.Const(False)], [])


def define(draft: Draft, name: str, entry: ActionEntry) -> None:
    side = entry.at
    outputs = outputs_of(draft, side, entry.do)
    table = draft.spec.machines[side]
    draft.mistakes.add(table.assignment_faults(entry.assign, name))
    draft.mistakes.add(fault for output in outputs for fault in table.output_faults(output))
    guard = [PRESENT[side], draft.condition(entry.when, side)]
    if draft.mistakes.here or not draft.peers.follows(side, entry.needs):
        return
    if not entry.at_once:  # What must happen at once cannot wait for room.
        guard.append((SPARE_ROOM if entry.fair else ROOM)[side])
    sent = (words[1] for words in map(str.split, entry.do) if words[0] == "send" and words[1:])
    guard += [draft.below_max[frame] for frame in sent if frame in draft.below_max]

    body: list[n.Statement] = []
    if entry.times != "any":
        below, count = draft.counted(f"{name}_times", entry.times)
        guard.append(below)
        body.append(count)
    body += [n.Assign(f"{side}.{each}", n.Const(value)) for each, value in entry.assign.items()]
    for output, *arguments in map(str.split, outputs):
        procedure = f"{side}_{output}"
        body += [n.Do(procedure, (n.Const(each),)) for each in arguments] or [n.Do(procedure)]
    body += draft.raising(side, name)
    declared = draft.spec.procedures[name]
    draft.set_procedure(name, replace(declared, guard=tuple(guard), body=tuple(body)))


def hold_back(draft: Draft, name: str, entry: StepEntry) -> None:
    steps = {step.procedure: step for step in draft.spec.intended.steps.values()}
    require("step", name, steps)
    if steps[name].urgent:
        raise InvalidRule("that step takes no time, so it cannot wait")
    condition = draft.condition(entry.when, entry.at)
    if draft.peers.follows(entry.at, entry.needs):
        draft.require_of(name, condition)
