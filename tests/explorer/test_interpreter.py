"""The page's interpreter in Chromium, against the Python model on generated paths."""

import json
import random
from collections import Counter
from itertools import cycle, islice

import pytest
from hypothesis import settings

from acp_turn_model.common.world import OBSERVE, STEPS, World, play
from acp_turn_model.language.domains import Frame
from acp_turn_model.v1.designs import rejected_designs
from acp_turn_model.v1.spec import INTENDED
from acp_turn_tools.explorer.data import BOUNDS, COUNTEREXAMPLES

LENGTH = 40

PLAY = """([name, bounds, paths]) => JSON.stringify(paths.map((path) => {
  const run = new Run(named(MODEL.designs, name), bounds, path);
  return run.moments.map(({ sentence, firings, breaches, after }) => ({
    sentence, breaches, after,
    firings: firings.map((firing) => ({ ...firing, rule: firing.rule?.id ?? null })),
    possible: run.world.possible(after).map((moment) => moment.name),
  }));
}))"""


def possible(world, values):
    """Each step that can be taken, with the values after it and the rules that it fires."""
    found = {}
    for name, step in STEPS.items():
        if step is not OBSERVE and world.take(step, after := dict(values)):
            found[name] = after, tuple(f.rule and f.rule.id for f in world.memory.firings)
    return found


def walks(design, bounds):
    """Random paths without end, each with the rules that it fires.

    They prefer what they have seldom seen. Every other one is calm, or few would reach an answer.
    """
    world, seen = World(design, BOUNDS[bounds]), Counter()
    chance = random.Random(design.name if settings().derandomize else None)
    for calm in cycle((False, True)):
        path, fired, values = [], set(), world.initial
        while len(path) < LENGTH and (steps := possible(world, values)):
            kinds = [(name, rules) for name, (_, rules) in steps.items()]
            weights = [(0.02 if calm and upsets(k[0]) else 1) / (1 + seen[k]) for k in kinds]
            (name, rules), *_ = chance.choices(kinds, weights)
            seen[name, rules] += 1
            path.append(name)
            fired.update(rules)
            values = steps[name][0]
        yield path, fired


def upsets(name):
    return STEPS[name].actor in ("clock", "user", "link") or name.endswith(":failed")


def some_paths(design, bounds, count):
    return [path for path, _ in islice(walks(design, bounds), count)]


def plain(value):
    if isinstance(value, frozenset):
        return sorted(value)
    return list(map(Frame._asdict, value)) if isinstance(value, tuple) else value


def in_python(design, bounds, path):
    world = World(design, BOUNDS[bounds])
    return [
        {
            "sentence": moment.sentence,
            "breaches": [breach._asdict() for breach in moment.breaches],
            "after": {name: plain(value) for name, value in moment.after.items()},
            "firings": [f._asdict() | {"rule": f.rule and f.rule.id} for f in moment.firings],
            "possible": list(possible(world, moment.after)),
        }
        for moment in play(design, BOUNDS[bounds], path)
    ]


def compare(page, design, bounds, paths):
    runs = json.loads(page.evaluate(PLAY, [design.name, bounds, paths]))
    for path, run in zip(paths, runs, strict=True):
        expected = in_python(design, bounds, path)
        for step, (ours, theirs) in enumerate(zip(run, expected, strict=True)):
            assert ours == theirs, (design.name, bounds, path[: step + 1])


@pytest.mark.parametrize("bounds", BOUNDS)
def test_the_page_agrees_with_python_on_the_intended_design(visit, bounds):
    compare(visit(), INTENDED, bounds, some_paths(INTENDED, bounds, settings().max_examples // 2))


def test_the_page_agrees_with_python_on_a_path_through_every_rule(visit):
    page, unseen = visit(), {rule.id for rule in (*INTENDED.client.rules, *INTENDED.agent.rules)}
    for pair in islice(zip(*(walks(INTENDED, bounds) for bounds in BOUNDS), strict=True), 2000):
        for bounds, (path, fired) in zip(BOUNDS, pair, strict=True):
            if fired & unseen:
                compare(page, INTENDED, bounds, [path])
                unseen -= fired
        if not unseen:
            break
    assert unseen == set()


def test_the_page_agrees_with_python_on_every_rejected_design(visit):
    page, stories = visit(), json.loads(COUNTEREXAMPLES.read_bytes())
    for design in rejected_designs():
        story = stories[design.name]
        for bounds in BOUNDS:
            paths = some_paths(design, bounds, settings().max_examples // 25)
            compare(page, design, bounds, paths + [story["path"]] * (bounds == story["bounds"]))


@pytest.mark.parametrize(
    "fault",
    [
        "OPERATORS.without = (queue) => queue",
        "OPERATORS['<'] = (a, b) => a <= b",
        "MODEL.tables.client.rules.find((rule) => rule.id === 'C-trigger').outputs.pop()",
    ],
)
def test_the_comparison_finds_a_planted_fault(visit, fault):
    page = visit()
    page.evaluate(f"() => {{ {fault} }}")
    with pytest.raises(AssertionError):
        compare(page, INTENDED, "default", some_paths(INTENDED, "default", 20))
