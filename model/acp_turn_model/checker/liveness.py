"""Can a turn that must end go on for ever?

Only timers and the mapping are fair: if one of their steps stays possible, it happens. So a turn
fails to end if it reaches a state where no fair step is possible (a deadlock), or a cycle on which
each fair step is taken or somewhere impossible.

Every such cycle of states shows as one in the clock's view of them, a graph of a few dozen nodes.
So only the states behind a fair cycle of that graph need a closer look.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from acp_turn_model.checker.search import Graph, Search
from acp_turn_model.common.world import STEPS

FAIR = [name for name, step in STEPS.items() if step.fair]


def endless_run(search: Search) -> tuple[list[str], list[str]] | None:
    """After a finished search: a shortest path to a deadlock, or else to a loop, and that loop."""
    must_end = search.space.mask_of(["must_end"])
    reached = {view for edges in search.view_graph.values() for _, view in edges}
    views = {view: search.view_graph.get(view, set()) for view in reached if view & must_end}

    stuck = {view for view, edges in views.items() if not any(name in FAIR for name, _ in edges)}
    if stuck:
        return _nearest(search, lambda state: state & search.view in stuck)[0], []

    suspect = set().union(*fair_components(views))
    if not suspect:
        return None
    states = {
        state: _edges(search, state, FAIR) | {("", other) for other in search.successors(state)}
        for level in search.levels
        for state in level
        if state & search.view in suspect
    }  # Naming a step is slow, so until there is a loop to tell, only the fair ones have names.
    component_of = {state: each for each in fair_components(states) for state in each}
    if not component_of:
        return None
    path, start = _nearest(search, component_of.__contains__)
    component = component_of[start]
    named = {state: _edges(search, state, STEPS) for state in component}
    return path, _fair_loop(named, component, start)


def _edges(search: Search, state: int, steps: Iterable[str]) -> set[tuple[str, int]]:
    effects = (search.space.effect(name, state)[1] for name in steps)
    return {(effect.step.name, effect.on(state)) for effect in effects if effect}


def _nearest(search: Search, wanted: Callable[[int], bool]) -> tuple[list[str], int]:
    depth = next(depth for depth, level in enumerate(search.levels) if any(map(wanted, level)))
    return search.path_to(filter(wanted, search.levels[depth]), depth)


def fair_components(graph: Graph) -> Iterator[set[int]]:
    """The strongly connected components in which a run can stay for ever and be fair."""
    for component in _components(graph):
        if all(any(_serves(graph, component, node, f) for node in component) for f in FAIR):
            yield component


def _serves(graph: Graph, component: set[int], node: int, fair: str) -> bool:
    """At this node, the fair step is impossible or can be taken without leaving the component."""
    targets = {target for name, target in graph[node] if name == fair}
    return not targets or not targets.isdisjoint(component)


def _components(graph: Graph) -> Iterator[set[int]]:
    """Kosaraju's algorithm. Edges that leave the graph are ignored."""
    finished, visited = [], set()
    sources: dict[int, list[int]] = {node: [] for node in graph}
    stack = [(node, False) for node in graph]
    while stack:
        node, leaving = stack.pop()
        if leaving:
            finished.append(node)
        elif node not in visited:
            visited.add(node)
            stack.append((node, True))
            for _, target in graph[node]:
                if target in graph:
                    sources[target].append(node)
                    stack.append((target, False))
    for root in reversed(finished):
        component, todo = set(), [root]
        while todo:
            if (node := todo.pop()) in sources:
                component.add(node)
                todo += sources.pop(node)
        if component:
            yield component


def _fair_loop(graph: Graph, component: set[int], start: int) -> list[str]:
    """A walk from `start` back to it that serves every fair step."""
    order = list(STEPS)
    walk = [("", start)]

    def go_to(goals: set[int]) -> None:
        routes: deque[list[tuple[str, int]]] = deque([[walk[-1]]])
        seen = {walk[-1][1]}
        while (route := routes.popleft())[-1][1] not in goals:
            for name, target in sorted(graph[route[-1][1]], key=lambda e: order.index(e[0])):
                if target in component and target not in seen:
                    seen.add(target)
                    routes.append([*route, (name, target)])
        walk.extend(route[1:])

    for fair in FAIR:
        if all(name != fair and fair in dict(graph[node]) for name, node in walk):
            go_to({node for node in component if _serves(graph, component, node, fair)})
            walk += [edge for edge in graph[walk[-1][1]] if edge[0] == fair]
    go_to({start})
    return [name for name, _ in walk[1:]]
