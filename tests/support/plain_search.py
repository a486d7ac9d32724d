"""A search that looks at one state at a time, as a check on the one that does not."""

from acp_turn_model.language.interpreter import breaches_of, take
from acp_turn_model.language.model import OVERFLOW


def plain_search(model):
    """The number of states, and the length of the shortest story that breaks each property."""
    level, seen, depth = [model.initial], {tuple(model.initial.values())}, 0
    shortest = {breach.property: 0 for breach in breaches_of(model, model.initial)}
    while level:
        following, depth = [], depth + 1
        for state in level:
            for moment in filter(None, (take(model, s, state) for s in model.steps.values())):
                broken = [breach.property for breach in moment.breaches]
                if OVERFLOW in broken:
                    broken = broken[: broken.index(OVERFLOW) + 1]
                elif (key := tuple(moment.after.values())) not in seen:
                    seen.add(key)
                    following.append(moment.after)
                shortest = dict.fromkeys(broken, depth) | shortest
        level = following
    return len(seen), shortest
