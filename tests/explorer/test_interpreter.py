"""The page's interpreter in Chromium, against the Python one on generated paths."""

import json
import random
from collections import Counter
from itertools import cycle, islice

import pytest
from hypothesis import settings

from acp_turn_model.language.composition import model_of
from acp_turn_model.language.interpreter import play, take
from acp_turn_model.v1.designs import rejected_designs
from acp_turn_model.v1.spec import INTENDED
from acp_turn_tools.explorer.data import COUNTEREXAMPLES

LENGTH = 40

PLAY = """([name, paths]) => JSON.stringify(paths.map((path) => {
  const run = new Run(named(DESIGNS, name), undefined, path);
  return run.moments.map(({ sentence, firings, breaches, after }) => ({
    sentence, breaches, after,
    firings: firings.map((firing) => ({ ...firing, rule: firing.rule?.id ?? null })),
    possible: run.world.possible(after).map((moment) => moment.name),
  }));
}))"""


def possible(model, state):
    return [moment for step in model.steps.values() if (moment := take(model, step, state))]


def kind_of(moment):
    return moment.step.name, tuple(firing.rule and firing.rule.id for firing in moment.firings)


def upsets(step):
    return step.unusual or step.actor in ("clock", "user", "link") or "failed" in step.arguments


def walks(design):
    """Random paths without end, each with the rules that it fires.

    They prefer what they have seldom seen. Every other one is calm, or few would reach an answer.
    """
    model, seen = model_of(design), Counter()
    chance = random.Random(design.name if settings().derandomize else None)
    for calm in cycle((False, True)):
        path, fired, state = [], set(), model.initial
        while len(path) < LENGTH and (moments := possible(model, state)):
            weights = [
                (0.02 if calm and upsets(each.step) else 1) / (1 + seen[kind_of(each)])
                for each in moments
            ]
            (moment,) = chance.choices(moments, weights)
            name, rules = kind_of(moment)
            seen[name, rules] += 1
            path.append(name)
            fired.update(rules)
            state = moment.after
        yield path, fired


def some_paths(design, count):
    return [path for path, _ in islice(walks(design), count)]


def plain(value):
    if isinstance(value, frozenset):
        return sorted(value)
    return list(map(vars, value)) if isinstance(value, tuple) else value


def in_python(design, path):
    model = model_of(design)
    return [
        {
            "sentence": moment.sentence,
            "breaches": list(map(vars, moment.breaches)),
            "after": {name: plain(value) for name, value in moment.after.items()},
            "firings": [f._asdict() | {"rule": f.rule and f.rule.id} for f in moment.firings],
            "possible": [each.step.name for each in possible(model, moment.after)],
        }
        for moment in play(model, path)
    ]


def compare(page, design, paths, name=None):
    runs = json.loads(page.evaluate(PLAY, [name or design.name, paths]))
    for path, run in zip(paths, runs, strict=True):
        for step, (ours, theirs) in enumerate(zip(run, in_python(design, path), strict=True)):
            assert ours == theirs, (design.name, path[: step + 1])


def test_the_page_agrees_with_python_on_the_intended_design(visit):
    compare(visit(), INTENDED, some_paths(INTENDED, settings().max_examples // 4))


def test_the_page_agrees_with_python_on_a_path_through_every_rule(visit):
    page, unseen = visit(), set(INTENDED.rules)
    for path, fired in islice(walks(INTENDED), 2000):
        if fired & unseen:
            compare(page, INTENDED, [path])
            unseen -= fired
        if not unseen:
            break
    assert unseen == set()


def test_the_page_agrees_with_python_on_every_rejected_design(visit):
    page, stories = visit(), json.loads(COUNTEREXAMPLES.read_bytes())
    for design in rejected_designs():
        paths = some_paths(design, settings().max_examples // 50)
        compare(page, design, [*paths, stories[design.name]["path"]])


def test_the_page_agrees_with_python_on_a_queue_that_overflows(visit, design_file):
    design, file = design_file('[replace.C-later-trigger]\noutputs = ["queue_cancel"]')
    path = ["submit:wall", "start_prompt", *["user_cancels"] * 7]
    assert "overflow" in [each["property"] for each in in_python(design, path)[-1]["breaches"]]
    compare(visit(file=file), design, [path], "mine.toml")


@pytest.mark.parametrize(
    "fault",
    [
        "Execution.prototype.indexOf = () => -1",
        "World.prototype.isBusy = () => false",
        "OPERATORS['<'] = (a, b) => a <= b",
        "DESIGNS[0].afterStep.scratch.length = 0",
        "DESIGNS[0].procedures.C_trigger[2].pop()",
    ],
)
def test_the_comparison_finds_a_planted_fault(visit, fault):
    page = visit()
    page.evaluate(f"() => {{ {fault} }}")
    with pytest.raises(AssertionError):
        compare(page, INTENDED, some_paths(INTENDED, 6))
