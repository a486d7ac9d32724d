"""Shortest routes from one state, by a breadth-first search of sets."""

from collections.abc import Collection, Iterator
from itertools import count

from acp_turn_model.checker.encoding import States
from acp_turn_model.checker.search import Search
from acp_turn_model.language.interpreter import Moment, State
from acp_turn_model.language.model import OVERFLOW


class Routes:
    def __init__(self, search: Search, start: State, within: States | None = None) -> None:
        self.search, self.start, self.encoding = search, start, search.encoding
        self._within = self.encoding.everything if within is None else within
        self._relations = search.relations.values()
        self._rings = [self.encoding.only(start)]  # the states at most 0, 1, 2... steps away

    def rings(self) -> Iterator[States]:
        for depth in count():
            if depth == len(self._rings):
                ring = last = self._rings[-1]
                for relation in self._relations:
                    ring |= relation.after(last)
                    self.encoding.collect_garbage()
                if (ring := ring & self._within) == last:
                    return
                self._rings.append(ring)
            yield self._rings[depth]

    def to(self, goal: States) -> list[Moment] | None:
        """Of the shortest routes to the goal, the first in the order of the model's steps."""
        depths = (d for d, ring in enumerate(self.rings()) if self.encoding.meet(ring, goal))
        if (depth := next(depths, None)) is None:
            return None
        useful = [self._rings[depth] & goal]
        for ring in reversed(self._rings[1:depth]):
            ahead = useful[-1]
            useful.append(ring & self.encoding.any_of(r.before(ahead) for r in self._relations))
        route: list[Moment] = []
        for targets in reversed(useful[:depth]):
            # The interpreter takes each step, so a story is never the diagrams' word alone.
            route.append(next(self.steps_into(targets, route[-1].after if route else self.start)))
        return route

    def steps_into(self, targets: States, state: State) -> Iterator[Moment]:
        for moment in self.steps_from(state):
            overflows = any(breach.property == OVERFLOW for breach in moment.breaches)
            if not overflows and self.encoding.meet(self.encoding.only(moment.after), targets):
                yield moment

    def steps_from(self, state: State) -> Iterator[Moment]:
        steps = self.search.model.steps.values()
        return filter(None, (self.search.take(step, state) for step in steps))

    def to_breach(self, ids: Collection[str]) -> tuple[str, list[Moment]]:
        """The shortest run that breaks any of these properties, of which one must be broken."""
        search, meet = self.search, self.encoding.meet
        for ring in self.rings():
            # A state that is wrong in itself is one step nearer than a step that is wrong.
            for wrong in (search.wrong_states, search.wrong_steps):
                met = [(id, ring & each) for id in ids for each in wrong[id] if meet(ring, each)]
                if not met:
                    continue
                route = self.to(self.encoding.any_of(states for _, states in met)) or []
                state = route[-1].after if route else self.start
                if wrong is search.wrong_states:
                    here = self.encoding.only(state)
                    return next(id for id, states in met if meet(here, states)), route
                # The step's first breach is named, since the others may only follow from it.
                for moment in self.steps_from(state):
                    for breach in moment.breaches:
                        if any(breach.property == id for id, _ in met):
                            return breach.property, [*route, moment]
        raise AssertionError(f"no run breaks {ids}")
