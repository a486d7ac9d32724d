"""Can a run wait for ever for a goal, and be fair all the while?

A fair move that stays possible is taken in the end. No other move has to happen at all. So a run
can wait for ever if, without passing the goal, it can again and again *serve* each fair move: take
it, or come to a state in which it is not possible. The states from which that can be done are
the *trap*. To find it, begin with the states in which a run waits, and throw out those that cannot
serve some fair move, until none is thrown out.

That takes many passes, so it is first done on a small *view* of the states: the cells that the
claim and the fair moves' guards depend on. A real run shows in the view as a fair run too, so only
the states behind the view's trap need a closer look. If the claim holds, there are usually none.
"""

from collections.abc import Sequence

from acp_turn_model.checker.encoding import Cell, States
from acp_turn_model.checker.moves import AND, Move, Relation
from acp_turn_model.checker.routes import Routes
from acp_turn_model.checker.search import Search
from acp_turn_model.language.interpreter import Moment, State
from acp_turn_model.language.model import LeadsTo


def trap_of(search: Search, claim: LeadsTo) -> States | None:
    """After a finished search: the trap, if a run that has started to wait can be in it."""
    encoding, fair = search.encoding, search.fair_moves(claim)
    start, goal = search.where(claim.start), search.where(claim.goal)
    trap = search.reached & ~goal
    view = encoding.depends_on([start, goal, *(move.possible for move in fair)])
    view |= {cell for cell in encoding.bits if cell.variable in search.model.hints.brakes.split()}
    for cells in (view, set(encoding.bits)):
        hidden = encoding.bits_of(encoding.bits.keys() - cells)
        forget = encoding.cube(hidden + [bit + 1 for bit in hidden])
        moves = {
            move: _as_seen(move, trap, cells, forget) if hidden else move
            for move in search.moves
            if move in fair or move.changed & cells
        }
        serving = [(move.possible, moves[move]) for move in fair]
        waiting = _onward(trap.exists(forget), start, list(moves.values()))
        trap &= _fair_core(waiting, list(moves.values()), serving)
        if not encoding.meet(trap, start):
            return None
    return trap


def _as_seen(move: Move, sources: States, cells: set[Cell], forget: States) -> Relation:
    pairs = sources.apply_exists(AND, move.pairs, forget)
    return Relation(move.encoding, pairs, move.changed & cells)


def _onward(states: States, start: States, moves: Sequence[Relation]) -> States:
    """Those of the states that a run can be in once it has started to wait."""
    found, known = states & start, None
    while found not in (known, states):
        known = found
        for move in moves:
            found |= states & move.after(found)
    return found


def _fair_core(
    states: States, moves: Sequence[Relation], fair: Sequence[tuple[States, Relation]]
) -> States:
    while True:
        before = states
        for possible, move in fair:
            can_serve, known = states & (~possible | move.before(states)), None
            while can_serve != known and can_serve != states:
                known = can_serve
                for each in reversed(moves):
                    can_serve |= states & each.before(can_serve)
                    each.encoding.collect_garbage()
            states = can_serve
        if states == before:
            return states


def endless_run(routes: Routes, claim: LeadsTo, trap: States) -> tuple[list[Moment], list[Moment]]:
    """A way into the trap, and then steps that repeat. With none, the run just stays there."""
    search = routes.search
    start, stuck = search.where(claim.start) & trap, search.stuck(claim)
    path = routes.to(start) or []

    def here(moments: list[Moment]) -> State:
        return moments[-1].after if moments else routes.start

    if (to_stop := Routes(search, here(path), trap).to(trap & stuck)) is not None:
        return path + to_stop, []
    while True:
        lap = _serve_all(search, claim, here(path), trap)
        back = Routes(search, here(lap), trap).to(search.encoding.only(here(path)))
        if back is not None:
            break
        path += lap  # There is no way back, so the loop lies further on.
    loop = lap + back

    # The walk may have wandered, so come to the loop afresh by the shortest way.
    stops = [search.encoding.only(moment.after) for moment in loop]
    if (direct := routes.to(start & search.encoding.any_of(stops))) is None:
        return path, loop
    entry = stops.index(search.encoding.only(here(direct))) + 1
    return direct, loop[entry:] + loop[:entry]


def _serve_all(search: Search, claim: LeadsTo, state: State, trap: States) -> list[Moment]:
    encoding = search.encoding
    lap: list[Moment] = []
    visited = encoding.only(state)
    for move in search.fair_moves(claim):
        if encoding.meet(visited, ~move.possible) or any(m.step in move.steps for m in lap):
            continue
        routes = Routes(search, lap[-1].after if lap else state, trap)
        lap += routes.to(trap & (~move.possible | move.before(trap))) or []
        onward = routes.steps_into(trap, lap[-1].after if lap else state)
        lap += [moment for moment in onward if moment.step in move.steps][:1]
        visited |= encoding.any_of(encoding.only(moment.after) for moment in lap)
    return lap
