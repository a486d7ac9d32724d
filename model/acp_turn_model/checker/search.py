"""Breadth-first search of every state, and the shortest path to any of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from acp_turn_model.checker.packed import Actor, Effect, OutOfRoom, Space
from acp_turn_model.common.world import ACTORS, OBSERVE, STEPS, World
from acp_turn_model.common.world.bounds import Bounds
from acp_turn_model.common.world.parts import OVERFLOW
from acp_turn_model.language.design import Design

# All that decides whether a turn must end and which fair steps are possible.
CLOCK_VIEW = ("must_end", "client.state", "running", "restarted")

Graph = dict[int, set[tuple[str, int]]]  # for each node, its steps and where they lead


class Search:
    def __init__(self, design: Design, bounds: Bounds) -> None:
        self.bounds = bounds
        self.space = Space(World(design, bounds))
        self.levels = [[0]]  # the states first reached after 0, 1, 2... steps
        self.stopped: str | None = "it was not run"
        self.fired: set[str] = set()
        self.view = self.space.mask_of(CLOCK_VIEW)
        self.view_graph: Graph = defaultdict(set)
        # For each broken property, the first level that breaks it and the steps that do so there.
        self.broken: dict[str, tuple[int, set[str]]] = {}
        self._actors = [
            Actor(
                self.space,
                [s.name for s in STEPS.values() if s.actor == actor],
                self.view,
                self._note,
            )
            for actor in ACTORS
        ]

    @property
    def states(self) -> int:
        return sum(map(len, self.levels))

    def run(self, max_states: int, progress: Callable[["Search"], None]) -> None:
        """Afterwards `stopped` is None only if every state has been seen."""
        try:
            self.stopped = self._expand(max_states, progress)
        except KeyboardInterrupt:
            self.stopped = "it was interrupted"
        except MemoryError:
            self.stopped = "memory ran out"
        except OutOfRoom as error:
            self.stopped = str(error)

    def _expand(self, max_states: int, progress: Callable[["Search"], None]) -> str | None:
        seen = {0}
        while len(seen) <= max_states:
            found: set[int] = set()
            for actor in self._actors:
                found |= actor.successors(self.levels[-1])
            found = found - seen  # `-=` would walk all of `seen`
            if not found:
                return "a queue grows without end" if OVERFLOW in self.broken else None
            seen |= found
            self.levels.append(list(found))
            progress(self)
        return f"it passed the limit of {max_states:,} states"

    def _note(self, key: int, effect: Effect) -> None:
        self.fired.update(effect.rules)
        if effect.touched & self.view:
            self.view_graph[key & self.view].add((effect.step.name, effect.on(key) & self.view))
        for breach in effect.breaches:
            depth, steps = self.broken.setdefault(breach.property, (len(self.levels) - 1, set()))
            if depth == len(self.levels) - 1:
                steps.add(effect.step.name)

    def successors(self, state: int) -> list[int]:
        """Of a state that the search has expanded."""
        return [state ^ flip for actor in self._actors for flip in actor[state & actor.mask]]

    def path_that_breaks(self, property: str) -> list[str]:
        depth, steps = self.broken[property]

        def breaks(name: str, state: int) -> bool:
            effect = self.space.effect(name, state)[1]
            return effect is not None and any(b.property == property for b in effect.breaches)

        # Observing is no step of the story, so a state that is wrong in itself is nearer.
        last = [OBSERVE.name] if OBSERVE.name in steps else [n for n in STEPS if n in steps]
        goals = (state for state in self.levels[depth] if any(breaks(n, state) for n in last))
        path, state = self.path_to(goals, depth)
        if OBSERVE.name in last:
            return path
        return [*path, next(name for name in last if breaks(name, state))]

    def path_to(self, goals: Iterable[int], depth: int) -> tuple[list[str], int]:
        """Of the shortest paths to these states of one level, the first in the order of `STEPS`."""
        useful = [set(goals)]
        for level in reversed(self.levels[:depth]):
            useful.append(set().union(*(a.predecessors(level, useful[-1]) for a in self._actors)))
        path, state = [], 0
        for targets in reversed(useful[:-1]):
            effect = next(each for each in self.space.moves(state) if each.on(state) in targets)
            path.append(effect.step.name)
            state = effect.on(state)
        return path, state
