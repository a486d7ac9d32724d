"""Shortest routes from one state, by a breadth-first search of sets.

Of several shortest routes, the one that is told has the fewest detours. A *detour* is a step that
distracts the reader unless the story needs it: an `unusual` one, which counts twice, or any choice
but the first that its procedure offers, such as a write that fails.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from itertools import count

from acp_turn_model.checker.encoding import States
from acp_turn_model.checker.moves import Move
from acp_turn_model.checker.search import Search
from acp_turn_model.language.interpreter import Moment, State
from acp_turn_model.language.model import OVERFLOW, Step
from acp_turn_model.language.nodes import Breaks

MOST_COST = 3  # of one step, in detours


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
        """A shortest route to the goal."""
        depths = (d for d, ring in enumerate(self.rings()) if self.encoding.meet(ring, goal))
        if (depth := next(depths, None)) is None:
            return None
        route = self._plainest(depth, lambda detours: goal)
        return self._duller(route, lambda last: self._is_in(goal, last.after))

    def steps_into(self, targets: States, state: State) -> Iterator[Moment]:
        return (moment for moment in self.steps_from(state) if self._leads_into(targets, moment))

    def steps_from(self, state: State) -> Iterator[Moment]:
        steps = self.search.model.steps.values()
        return filter(None, (self.search.take(step, state) for step in steps))

    def to_breach(self, ids: Collection[str]) -> tuple[str, list[Moment]]:
        """The shortest run that breaks any of these properties, of which one must be broken."""
        search, meet = self.search, self.encoding.meet
        for depth, ring in enumerate(self.rings()):
            # A state that is wrong in itself is one step nearer than a step that is wrong.
            wrong = [(id, each) for id in ids for each in search.wrong_states[id]]
            if met := [(id, ring & each) for id, each in wrong if meet(ring, each)]:
                route = self.to(self.encoding.any_of(states for _, states in met)) or []
                return next(id for id, each in met if self._is_in(each, self._end(route))), route
            if found := {id for id in ids if any(meet(ring, s) for s in search.wrong_steps[id])}:
                return self._to_wrong_step(depth, found)
        raise AssertionError(f"no run breaks {ids}")

    def _to_wrong_step(self, depth: int, ids: set[str]) -> tuple[str, list[Moment]]:
        def broken(moment: Moment) -> str | None:
            """The step's first breach is named, since the others may only follow from it."""
            return next((each.property for each in moment.breaches if each.property in ids), None)

        def brink(detours: int) -> States:
            return self.encoding.any_of(
                where & self._rings[depth]
                for cost, move in self._priced_moves
                for mark, where in move.marks.items()
                if cost <= detours and isinstance(mark, Breaks) and mark.property in ids
            )

        route = self._plainest(depth, brink)
        wrong = (moment for moment in self.steps_from(self._end(route)) if broken(moment))
        last = min(wrong, key=lambda moment: self._cost(moment.step))
        route = self._duller([*route, last], lambda moment: moment.breaches == last.breaches)
        return str(broken(last)), route

    def _plainest(self, depth: int, goal: Callable[[int], States]) -> list[Moment]:
        """Of the routes with the fewest detours, the first in the order of the model's steps.

        The goal is given the number of detours that are left, for a last step that follows it.
        """
        # From `useful[k][d]`, the goal is the remaining `depth - d` steps and `k` detours away.
        useful: list[list[States]] = []
        while not useful or not useful[-1][0].satisfiable():
            assert len(useful) <= MOST_COST * (depth + 1), "no route leads to the goal"
            useful.append([self.encoding.nothing] * depth + [goal(len(useful))])
            useful[-1][depth] &= self._rings[depth]
            for d in reversed(range(depth)):
                useful[-1][d] = self._rings[d] & self.encoding.any_of(
                    relation.before(useful[-1 - cost][d + 1])
                    for cost, relation in self._priced_moves
                    if cost < len(useful)
                )
        route: list[Moment] = []
        left = len(useful) - 1
        for d in range(1, depth + 1):
            # The interpreter takes each step, so a story is never the diagrams' word alone.
            for moment in self.steps_from(self._end(route)):
                rest = left - self._cost(moment.step)
                if rest >= 0 and self._leads_into(useful[rest][d], moment):
                    break
            else:
                raise AssertionError(f"the interpreter has no step {d} that leads to the goal")
            route.append(moment)
            left = rest
        return route

    @cached_property
    def _priced_moves(self) -> list[tuple[int, Move]]:
        """Each move with the most that a step of it costs, and its first step if that is less."""
        priced = []
        for move in self.search.moves:
            first, most = move.steps[0], max(map(self._cost, move.steps))
            priced.append((most, move))
            if self._cost(first) < most:
                alone = Move(self.encoding, [self.search.effect_of(first)])
                priced.append((self._cost(first), alone))
        return priced

    def _cost(self, step: Step) -> int:
        is_first = any(move.steps[0].name == step.name for move in self.search.moves)
        return 2 * step.unusual + (not is_first)

    def _duller(self, route: list[Moment], ends_well: Callable[[Moment], bool]) -> list[Moment]:
        """The route, with each stand-in that makes no difference to its end."""
        model = self.search.model
        for place in range(len(route)):
            if stand_in := model.steps.get(model.hints.stand_ins.get(route[place].step.name, "")):
                steps = [stand_in, *(moment.step for moment in route[place + 1 :])]
                if (other := self._follow(route[:place], steps)) and ends_well(other[-1]):
                    route = other
        return route

    def _follow(self, route: list[Moment], steps: Sequence[Step]) -> list[Moment] | None:
        for step in steps:
            moment = self.search.take(step, self._end(route))
            if not moment or not self._leads_into(self._within, moment):
                return None
            route = [*route, moment]
        return route

    def _end(self, route: list[Moment]) -> State:
        return route[-1].after if route else self.start

    def _is_in(self, states: States, state: State) -> bool:
        return self.encoding.meet(self.encoding.only(state), states)

    def _leads_into(self, states: States, moment: Moment) -> bool:
        overflows = any(breach.property == OVERFLOW for breach in moment.breaches)
        return not overflows and self._is_in(states, moment.after)
