"""Finds every state that a model can reach, and the properties that break on the way.

The search never looks at one state. It keeps the *set* of states reached, as a decision diagram,
and applies each move to the whole set until the set stops growing. A diagram's size follows how
tangled the variables are, and not how many states there are: ten flags that vary freely are 1,024
states and no nodes at all.

Take a counter `x` from 0 to 3, a flag `seen`, and the moves "count up" and "if x is 2, set seen":

    start      x = 0
    round 1    count up gives x <= 1; the other move gives nothing
    round 2    count up gives x <= 2; the other then adds (x = 2, seen)
    round 3    count up adds (x = 3), with `seen` or without
    round 4    nothing is added, so these six states are all

Within a round, each move already works on what the one before it added. That takes far fewer
rounds than a breadth-first search does, but it forgets how far away each state is. So `routes.py`
searches breadth first, and only when there is a story to tell.
"""

from collections import defaultdict

from acp_turn_model.checker.encoding import Encoding, States
from acp_turn_model.checker.execution import Execution
from acp_turn_model.checker.moves import Effect, Move, Relation, combined, effect_of, moves_of
from acp_turn_model.language import nodes as n
from acp_turn_model.language.interpreter import Moment, State, take
from acp_turn_model.language.model import LeadsTo, Model, Step

LARGE_DIAGRAM = 100_000  # nodes


class Search:
    def __init__(self, model: Model, memory: int) -> None:
        self.model = model
        self.encoding = encoding = Encoding(model, memory)
        self.moves = moves_of(encoding, map(self.effect_of, model.steps.values()))
        self.reached = encoding.only(model.initial)
        self.rounds = 0
        self._stages = self._schedule()
        # What had been reached when each relation was last applied. On that set it adds nothing.
        self._applied_to: dict[Relation, States] = {}
        self.broken: set[str] = set()

        # For each property, the states that break it, and those from which a step does.
        self.wrong_states: dict[str, list[States]] = defaultdict(list)
        self.wrong_steps: dict[str, list[States]] = defaultdict(list)
        invariants = Execution(model, encoding)
        invariants.perform(model.invariants, {}, encoding.everything)
        self.state_marks = invariants.marks
        for marks, found in (
            (self.state_marks, self.wrong_states),
            *((move.marks, self.wrong_steps) for move in self.moves),
        ):
            for mark, where in marks.items():
                if isinstance(mark, n.Breaks) and where.satisfiable():
                    found[mark.property].append(where)
        for id, property in model.properties.items():
            if claim := property.leads_to:
                waiting = self.where(claim.start) & ~self.where(claim.goal)
                self.wrong_states[id].append(waiting & self.stuck(claim))

    def effect_of(self, step: Step) -> Effect:
        return effect_of(self.model, self.encoding, step)

    def take(self, step: Step, state: State) -> Moment | None:
        """The same step on one state, by the interpreter."""
        return take(self.model, step, state)

    def where(self, test: n.Expr) -> States:
        return Execution(self.model, self.encoding).test(test, {})

    def fair_moves(self, claim: LeadsTo) -> list[Move]:
        return [move for move in self.moves if move.urgent or move.fair in claim.assumes]

    def stuck(self, claim: LeadsTo) -> States:
        """The states in which nothing has to happen."""
        return ~self.encoding.any_of(move.possible for move in self.fair_moves(claim))

    @property
    def states(self) -> int:
        return self.encoding.count(self.reached)

    def reaches(self, states: States) -> bool:
        return self.encoding.meet(self.reached, states)

    def advance(self) -> None:
        """Take one round."""
        before = self.reached
        for relation in self._stages[0]:
            if self._applied_to.get(relation) != self.reached:
                self._applied_to[relation] = self.reached
                self.reached |= relation.after(self.reached)
                self.encoding.collect_garbage()
        self.rounds += 1
        if self.reached == before:
            del self._stages[0]

    @property
    def finished(self) -> bool:
        return not self._stages

    def _schedule(self) -> list[list[Relation]]:
        """The rounds of each stage. The last stage has every move, whatever the hints say."""
        moves = {move.steps[0].procedure: move for move in self.moves}
        first, later = self.model.hints.first.split(), self.model.hints.later.split()
        hinted = {name for entry in first + later for name in entry.split("+")}
        first += [name for name in moves if name not in hinted]
        self.relations = {
            entry: combined(group)
            for entry in dict.fromkeys(first + later)
            if (group := [moves[name] for name in entry.split("+") if name in moves])
        }
        return [
            [self.relations[entry] for entry in stage if entry in self.relations]
            for stage in (first, later + first)
        ]

    @property
    def is_worth_a_look(self) -> bool:
        """A look at a large diagram costs half a round, so it is taken only now and then."""
        return self.rounds % 4 == 0 or self.reached.node_count() < LARGE_DIAGRAM

    def look_for_breaches(self) -> None:
        for id in {*self.wrong_states, *self.wrong_steps} - self.broken:
            if any(map(self.reaches, self.wrong_states[id] + self.wrong_steps[id])):
                self.broken.add(id)

    def rules_fired(self) -> set[str]:
        fired: set[str] = set()
        for move in self.moves:
            for mark, where in move.marks.items():
                if isinstance(mark, n.Fires) and mark.rule and mark.rule not in fired:
                    fired |= {mark.rule} if self.reaches(where) else set()
        return fired
