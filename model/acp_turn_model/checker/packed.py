"""The world at speed. A state is one integer, and no step is run twice on the same inputs.

Running a step shows which variables it read. Its effect is filed in a tree under their values, and
serves every state that agrees on them. In front of the trees, the steps of each actor share a
dictionary from the bits that they touch to the changes that they make.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from acp_turn_model.common.world import STEPS, World
from acp_turn_model.common.world.parts import OVERFLOW, Breach, Step

# Bits for a variable, by the type of its value. Values get their codes as they are met.
WIDTHS = {bool: 1, frozenset: 4, str: 4, int: 6, tuple: 16}


class OutOfRoom(Exception):
    """A variable took more values than its bits can hold."""


class Field:
    def __init__(self, name: str, initial: Any, shift: int) -> None:
        self.name, self.shift = name, shift
        self.mask = (1 << WIDTHS[type(initial)]) - 1 << shift
        self.bits = {initial: 0}
        self.values = {0: initial}

    def pack(self, value: Any) -> int:
        if value not in self.bits:
            bits = len(self.bits) << self.shift
            if bits > self.mask:
                raise OutOfRoom(f"`{self.name}` takes more than {len(self.bits):,} values")
            self.bits[value], self.values[bits] = bits, value
        return self.bits[value]


class Effect(NamedTuple):
    """What a step does to any state that agrees on the variables that it read."""

    step: Step
    touched: int
    bits: int  # the new values of the touched variables
    rules: tuple[str, ...]
    breaches: tuple[Breach, ...]

    def on(self, state: int) -> int:
        return state & ~self.touched | self.bits


# A branch is [mask, {bits: tree}]. A leaf is (all bits touched, effects).
Tree = Any


class _Reads(dict[str, Any]):
    """The values of a packed state, unpacked and noted as they are asked for."""

    def __init__(self, fields: dict[str, Field], state: int) -> None:
        self.fields, self.state = fields, state
        self.masks: list[int] = []

    def __missing__(self, name: str) -> Any:
        field = self.fields[name]
        self.masks.append(field.mask)
        value = self[name] = field.values[self.state & field.mask]
        return value


class Space:
    """The states and steps of a world. The initial state is 0."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.fields: dict[str, Field] = {}
        shift = 0
        for name, initial in world.initial.items():
            self.fields[name] = Field(name, initial, shift)
            shift = self.fields[name].mask.bit_length()
        self._roots: dict[str, dict[int, Tree]] = {name: {} for name in STEPS}

    def mask_of(self, names: Iterable[str]) -> int:
        return sum(self.fields[name].mask for name in names)

    def moves(self, state: int) -> Iterator[Effect]:
        for name in STEPS:
            if effect := self.effect(name, state)[1]:
                yield effect

    def effect(self, name: str, state: int) -> tuple[int, Effect | None]:
        """The bits that a step touches in this state, and its effect if it is possible."""
        tree = self._roots[name].get(0)
        while type(tree) is list:
            tree = tree[1].get(state & tree[0])
        return tree or self._learn(name, state)

    def _learn(self, name: str, state: int) -> tuple[int, Effect | None]:
        values = _Reads(self.fields, state)
        possible = self.world.take(STEPS[name], values)
        touched = bits = 0
        for variable, value in values.items():
            field = self.fields[variable]
            touched |= field.mask
            bits |= field.pack(value)
        memory, effect = self.world.memory, None
        if possible:
            rules = tuple(firing.rule.id for firing in memory.firings if firing.rule)
            effect = Effect(STEPS[name], touched, bits, rules, tuple(memory.breaches))
            if any(breach.property == OVERFLOW for breach in effect.breaches):
                effect = effect._replace(touched=0, bits=0)  # what would follow is not real
        children, key = self._roots[name], 0
        for mask in values.masks:
            children, key = children.setdefault(key, [mask, {}])[1], state & mask
        children[key] = leaf = touched, effect
        return leaf


class _Widened(Exception):
    pass


class Actor(dict[int, tuple[int, ...]]):
    """Some steps, as a map from the bits that they touch to the bits that each one flips."""

    def __init__(
        self, space: Space, steps: list[str], view: int, note: Callable[[int, Effect], None]
    ) -> None:
        self.space, self.steps, self.view, self.note = space, steps, view, note
        self.mask = 0

    def successors(self, states: Iterable[int]) -> set[int]:
        while True:
            mask = self.mask
            try:
                return {state ^ flip for state in states for flip in self[state & mask]}
            except _Widened:
                continue

    def predecessors(self, states: Iterable[int], targets: set[int]) -> set[int]:
        """Those of `states`, all expanded before, that have a successor among `targets`."""
        mask = self.mask
        return {state for state in states for flip in self[state & mask] if state ^ flip in targets}

    def __missing__(self, key: int) -> tuple[int, ...]:
        touched, effects, look_up = 0, [], self.space.effect
        for name in self.steps:
            bits, effect = look_up(name, key)
            touched |= bits
            if effect:
                effects.append(effect)
        if touched & self.view:
            touched |= self.view  # so that `note` is told all of the view, or none of it
        if touched & ~self.mask:
            # The key lacks bits that matter. Older entries did not need them, and stay true.
            self.mask |= touched
            raise _Widened
        flips = set()
        for effect in effects:
            self.note(key, effect)
            flips.add(key & effect.touched ^ effect.bits)
        self[key] = result = tuple(flips - {0})
        return result
