"""The world means the same as Python and as nodes, and what would not is refused."""

import random
from collections import Counter

import pytest

from acp_turn_model.language import nodes as n
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.interpreter import is_busy, play, take
from acp_turn_model.language.model import Model
from acp_turn_model.language.parts import Observer, Part, choice, count, frames_from, step
from acp_turn_model.language.rules import InvalidRule
from acp_turn_model.language.spec import Bounds
from acp_turn_model.language.translation import Untranslatable, translate
from acp_turn_model.language.typecheck import typecheck
from acp_turn_model.protocols import load_design
from support.native import Native

MOST = 2


def walk_both_ways(name, runs, protocol=1):
    """Random runs that prefer what is new. Returns the ids of the rules that fired."""
    spec, chance, seen = load_design(name, protocol), random.Random(name), Counter()
    model = model_of(spec, Bounds(turns=3, tools=2, permissions=2))
    for run in range(runs):
        native, state = Native(spec, model), model.initial
        for _ in range(40):
            moments = {each.name: take(model, each, state) for each in model.steps.values()}
            for each in model.steps.values():
                if not moments[each.name] and (each.urgent or not is_busy(model, state)):
                    assert native.take(each) is None, each.name
            possible = list(filter(None, moments.values()))
            weights = [
                (0.03 if run % 3 and upsets(each.step) else 1) / (1 + seen[key(each)]) ** 2
                for each in possible
            ]
            (moment,) = chance.choices(possible, weights)
            seen[key(moment)] += 1
            if "overflow" in (broken := [each.property for each in moment.breaches]):
                break
            assert native.take(moment.step) == broken
            state = moment.after
            assert native.state() == state
    return {id for _, ids in seen for id in ids}


def key(moment):
    return moment.step.name, tuple(firing.rule and firing.rule.id for firing in moment.firings)


def upsets(step):
    return step.actor in ("clock", "user", "link") or step.unusual or "failed" in step.arguments


@pytest.mark.parametrize("protocol", [1, 2])
def test_the_world_runs_as_python_just_as_its_translation_does(protocol):
    fired = walk_both_ways("intended", 30, protocol)
    assert len(fired) > len(load_design("intended", protocol).rules) / 2


@pytest.mark.parametrize("name", ["hard-cancel", "unfenced-session"])
def test_it_does_so_where_properties_break_too(name):
    assert set(load_design(name).changed_rules) & walk_both_ways(name, 6)


class Small(Part):
    x = count(3)
    y = count(3)
    mood = choice("calm", "cross")
    inbox = frames_from("me", 2)
    outbox = frames_from("me", 2)

    def reset_x_and_keep(self, old: int) -> None:
        self.x = 0
        self.y = old


class Notes(Observer):
    noted = count(1)

    def end(self) -> None:
        self.noted = 1


def model_from(*parts):
    world = translate(*parts)
    model = Model(variables=world.variables, procedures=world.procedures, steps=world.steps)
    typecheck(model)
    return model


def test_a_constant_of_the_module_is_its_value():
    class World(Small):
        def fill(self) -> None:
            self.x = MOST

    assert model_from(World).procedures["fill"].body == (n.Assign("x", n.Const(2)),)


def test_an_argument_is_worked_out_before_the_procedure_changes_it():
    class World(Small):
        @step("me", "")
        def go(self) -> None:
            self.x = 2
            self.reset_x_and_keep(self.x)

    after = play(model_from(World), ["go"])[-1].after
    assert (after["x"], after["y"]) == (0, 2)


class CopiesAQueue(Small):
    def wrong(self) -> None:
        self.outbox = self.inbox[1:]


class AliasesAQueue(Small):
    def wrong(self) -> None:
        self.outbox = self.inbox


class SharesAName(Small):
    def end(self) -> None:
        self.x = 0


class ReadsTheNotes(Small):
    notes: Notes

    def wrong(self) -> None:
        self.x = self.noted


class Misspells(Small):
    def wrong(self) -> None:
        if self.mood == "crosss":
            self.x = 0


class MixesTypes(Small):
    def wrong(self) -> None:
        self.x = self.mood


class TestsANumber(Small):
    def wrong(self) -> None:
        if self.x:
            self.x = 0


class Rebinds(Small):
    def wrong(self, amount: int) -> None:
        amount = 1
        self.x = amount


class Recurses(Small):
    def wrong(self) -> None:
        self.wrong()


class ReturnsEarly(Small):
    def wrong(self) -> None:
        if self.x > 0:
            return
        self.x = 1


@pytest.mark.parametrize(
    ("world", "message"),
    [
        (CopiesAQueue, r"cannot translate `self.inbox\[1:\]`"),
        (AliasesAQueue, "is a queue or a set, which is not a value"),
        (SharesAName, "two parts of the world both define `end`"),
        (ReadsTheNotes, "cannot translate `self.noted`"),
        (Misspells, "unknown value: 'crosss'; did you mean 'cross'"),
        (MixesTypes, "expected a number, but found a word"),
        (TestsANumber, "expected a flag, but found a number"),
        (Rebinds, "`amount` is bound twice"),
        (Recurses, "wrong calls wrong"),
        (ReturnsEarly, "cannot translate `return`"),
    ],
)
def test_what_the_nodes_cannot_say_is_refused(world, message):
    with pytest.raises((Untranslatable, InvalidRule), match=message):
        model_from(world, Notes)
