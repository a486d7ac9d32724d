"""Plays a counterexample on the reference, to show where the two part ways."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from acp_turn_model.checker import Counterexample
from acp_turn_model.language.interpreter import Moment
from acp_turn_model.language.spec import Spec
from acp_turn_model.timed.agent import TimedAgent
from acp_turn_model.timed.base import Timed
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.timed.machine import NoRule
from acp_turn_tools.lockstep.agent_driver import AgentDriver
from acp_turn_tools.lockstep.agent_story import agent_scripts, foreign_step, timed_agent
from acp_turn_tools.lockstep.client_driver import ClientDriver
from acp_turn_tools.lockstep.client_story import Director, client_scripts, timed_client
from acp_turn_tools.lockstep.client_story_v2 import DirectorV2
from acp_turn_tools.lockstep.lockstep import Lockstep
from acp_turn_tools.lockstep.novelties import novelty_in, novelty_of, without_novelties
from acp_turn_tools.lockstep.port import DrivenPort

# With a clock these follow at once from other events, and so may come earlier than in the story.
IMMEDIATE_EVENTS = (
    "prompt_started", "write_ended", "drained", "map", "flushed", "close_due", "insertion",
    "unclaimed_usage",
)  # fmt: skip
DIRECTORS = {1: Director, 2: DirectorV2}


@dataclass(frozen=True)
class Side:
    name: str
    scripts: Callable[[Spec, Sequence[Moment]], Iterator[list[Any]]]
    model: Callable[[Spec], TimedClient | TimedAgent]
    driver: Callable[..., DrivenPort]


def _client_scripts(design: Spec, moments: Sequence[Moment]) -> Iterator[list[Any]]:
    return client_scripts(DIRECTORS[design.protocol], design, moments)


CLIENT_SIDE = Side("client", _client_scripts, timed_client, ClientDriver)
AGENT_SIDE = Side("agent", agent_scripts, timed_agent, AgentDriver)


class Unplayable(Exception):
    """No script takes this step. The checker has no clock, so it allows more than a clock does."""


def compare(counterexample: Counterexample) -> list[str]:
    """For each side, the script up to where the reference first behaves differently."""
    design, moments, lines = counterexample.design, counterexample.moments, []
    for index, moment in enumerate(moments):
        if novelty := novelty_in(design, moment):
            lines.append(f'Step {index + 1} ("{moment.sentence}") cannot be replayed: {novelty}.')
            if not index:
                return lines
            lines.append("So only the steps before it are played.")
            moments = moments[:index]
            break
    playable = replace(counterexample, design=without_novelties(design), moments=moments)
    for side in (CLIENT_SIDE, AGENT_SIDE):
        try:
            inputs = script_for(playable, side)
        except Unplayable as error:
            lines.append(f"The {side.name}'s side cannot be replayed: {error}")
        else:
            lines += _replay(design, side, inputs)
    return lines


def script_for(counterexample: Counterexample, side: Side) -> list[Any]:
    """The plainest script in which the design takes the story's rules and shows its fault.

    If the fault does not show on this side, it is the plainest that takes those rules.
    """
    design, moments = counterexample.design, counterexample.moments
    if side is AGENT_SIDE and (foreign := foreign_step(moments)):
        index, habit = foreign
        raise Unplayable(f"{_name(moments, index)} takes another make of agent. Ours {habit}.")
    faithful, furthest = [], 0
    for inputs in side.scripts(design, moments):
        model, intended = side.model(design), side.model(design.intended)
        is_stuck = not _run(model, inputs)
        _run(intended, inputs)
        if (missed := _first_missed(moments, side, model, is_stuck)) is not None:
            furthest = max(furthest, missed)
        elif _outside(model) != _outside(intended):
            return inputs
        else:
            faithful.append(inputs)
    if not faithful:
        raise Unplayable(
            f"{_name(moments, furthest)} cannot happen at that point with a real clock and writer."
        )
    return faithful[0]


def _name(moments: Sequence[Moment], index: int) -> str:
    return f'step {index + 1} ("{moments[index].sentence}")'


def _run(model: TimedClient | TimedAgent, inputs: list[Any]) -> bool:
    """Whether the model has a rule for everything in the script."""
    with suppress(NoRule):
        for step in inputs:
            model.apply(step)
        return True
    return False


def _outside(model: TimedClient | TimedAgent) -> list[object]:
    """What a vector can see."""
    return [model.view().get(key) for key in ("frames", "outcomes", "engines")]


def _first_missed(
    moments: Sequence[Moment], side: Side, model: Timed, is_stuck: bool
) -> int | None:
    """The first step whose rule the model did not take in its turn."""
    in_order = (rule.id for rule in model.machine.fired)
    for index, moment in enumerate(moments):
        for firing in moment.firings:
            if firing.table != side.name:
                continue
            if firing.rule is None:  # A timed model goes no further than this.
                return None if is_stuck else index
            if firing.event in IMMEDIATE_EVENTS and firing.fields.get("result") != "failed":
                continue
            if firing.rule.id not in in_order:
                return index
    return None


def _replay(design: Spec, side: Side, inputs: list[Any]) -> list[str]:
    if not inputs:
        return [f"The {side.name} takes no part in this story."]
    with side.driver("asyncio", protocol=design.protocol) as reference:
        model = side.model(without_novelties(design))
        lockstep = Lockstep(model, reference, model_name="this design")
        for step in inputs:
            try:
                differences = lockstep.differences_after(step)
            except NoRule as error:
                phase = reference.view()["phase"]
                differences = [f"this design stops, as {error}; the reference goes on in {phase}"]
            fired = (design.rules[rule.id] for rule in model.machine.fired)
            if novelty := next(filter(None, (novelty_of(design, rule) for rule in fired)), None):
                return [f"At the {side.name}, no difference shows until {novelty}."]
            if differences:
                return [
                    f"The reference {side.name} behaves differently:",
                    *lockstep.story,
                    "Here they differ:",
                    *(f"  {difference}" for difference in differences),
                ]
    return [f"At the {side.name}, no difference from the reference shows in this story."]
