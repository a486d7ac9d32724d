"""How many wrong designs the properties refute: `python tests/mutation/tables.py`.

Every part of every rule is mutated. A search tells which mutants differ from the intended design
in what can be seen from outside, and the score is the share of those in which `check` finds a run
that breaks a property. Where a part could take several other values, a fixed seed picks one.
"""

import argparse
import random
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial

from acp_turn_model.checker import Check
from acp_turn_model.checker.difference import Comparison
from acp_turn_model.language.rules import FIELD, each_output
from acp_turn_model.protocols import PROTOCOLS, intended

GOAL = 0.98


def changes(table, rule):
    """For each part of the rule, a list of its mutants: a description, and the changed keys."""
    outputs = [" ".join((name, *arguments)) for name, arguments in each_output(rule)]
    for i, output in enumerate(outputs):
        yield [(f"drop `{output}`", {"outputs": (*outputs[:i], *outputs[i + 1 :])})]
        name = output.split()[0]
        others = (f"{name} {each}" for each in table.outputs[name].arguments)
        yield [
            (f"`{output}` -> `{other}`", {"outputs": (*outputs[:i], other, *outputs[i + 1 :])})
            for other in others
            if other != output
        ]
    domains = table.domains(rule.event)
    for name, value in rule.assign.items():
        yield [(f"drop the assignment to {name}", {"assign": without(rule.assign, name)})]
        yield [
            (f"{name} = {other}", {"assign": {**rule.assign, name: other}})
            for other in domains[name]
            if other != value
        ]
    for name, values in rule.guard.items():
        label = name.removeprefix(FIELD)
        yield [(f"drop the guard on {label}", {"guard": without(rule.guard, name)})]
        yield [
            (f"guard on {label}: {value} -> {other}", {"guard": {**rule.guard, name: swapped}})
            for value in values
            for other in domains[name]
            if other not in values
            for swapped in [tuple(other if each == value else each for each in values)]
        ]
    yield [
        (f"target {rule.dest or 'stay'} -> {state or 'stay'}", {"dest": state})
        for state in (None, *table.states)
        if state != rule.dest and (state,) != rule.source
    ]


def without(mapping, key):
    return {name: value for name, value in mapping.items() if name != key}


@cache
def mutants(protocol=1, every_value=False):
    """Each mutant's rule, by the mutant's name."""
    found = {}
    for table in intended(protocol).machines.values():
        for rule in table.rules:
            for choices in filter(None, changes(table, rule)):
                chance = random.Random(f"{rule.id} {choices[0][0]}")
                for words, keys in choices if every_value else [chance.choice(choices)]:
                    found[f"{rule.id}: {words}"] = replace(rule, **keys)
    return found


def is_as_in_v1(id, protocol):
    """Whether a later version has this rule of v1's, with at most other words or another level."""
    ours, v1 = intended(protocol).rules[id], intended(1).rules.get(id)
    words = {key: getattr(ours, key) for key in ("reason", "level", "basis")}
    return protocol > 1 and v1 is not None and replace(v1, **words) == ours


def design_of(name, protocol):
    base, mutant = intended(protocol), mutants(protocol, every_value=True)[name]
    machines = {
        side: replace(table, rules=tuple(mutant if r.id == mutant.id else r for r in table.rules))
        for side, table in base.machines.items()
    }
    return replace(base, name=name, machines=machines, base=base)


def judge(name, protocol=1):
    """The mutant's fate, and the reason for it."""
    design = design_of(name, protocol)
    comparison = Comparison(design.intended, design)
    if not comparison.differs() and not comparison.overflows:
        return "equivalent", ""
    if broken := Check(design).first_broken(design.properties):
        return "refuted", broken[0]
    if not (difference := comparison.shortest()):
        return "survived", "a queue overflows"
    return "survived", f"it differs in {difference.kind}, after: {' '.join(difference.path)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", default="", help="only mutants with this in their name")
    parser.add_argument("--every-value", action="store_true", help="try each other value")
    parser.add_argument("--protocol", type=int, choices=PROTOCOLS, default=1)
    parser.add_argument("--shared", action="store_true", help="mutate v1's rules within v2 too")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    names = [
        name
        for name, rule in mutants(options.protocol, options.every_value).items()
        if options.part in name and (options.shared or not is_as_in_v1(rule.id, options.protocol))
    ]
    fates = Counter()
    with ProcessPoolExecutor(options.jobs) as pool:
        judged = pool.map(partial(judge, protocol=options.protocol), names)
        for name, (fate, reason) in zip(names, judged, strict=True):
            fates[fate] += 1
            print(f"{fate:11}{name}" + (f"  ({reason})" if reason else ""), flush=True)
    differing = fates["refuted"] + fates["survived"]
    score = fates["refuted"] / max(differing, 1)
    print(
        f"\n{len(names)} mutants, of which {fates['equivalent']} are equivalent. "
        f"Refuted: {fates['refuted']} of {differing}, {score:.1%}."
    )
    return score < GOAL


if __name__ == "__main__":
    raise SystemExit(main())
