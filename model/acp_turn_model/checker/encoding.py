"""States as bits, and sets of states as binary decision diagrams (BDDs) over those bits.

Each variable is split into cells that hold one value: a set has a cell for each word, and a queue
has one for each field of each slot. A cell has just enough bits to number its values. Every bit
has a twin beside it, which stands for the same bit after a step.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, reduce
from operator import and_, or_
from typing import NamedTuple

from oxidd.bcdd import BCDDFunction, BCDDManager
from oxidd.util import BooleanOperator

from acp_turn_model.checker.limits import fit_stack_to_address_space
from acp_turn_model.language.domains import FLAG, Frame, Queue, Set
from acp_turn_model.language.interpreter import State
from acp_turn_model.language.model import Model
from acp_turn_model.language.nodes import Scalar

States = BCDDFunction
# For each value that something can have, the states in which it has it. No two overlap.
Cases = Mapping[Scalar, States]

FIRST_COLLECTION = 1 << 24  # nodes
BYTES_PER_NODE = 32  # with its share of the library's tables


class Cell(NamedTuple):
    variable: str
    part: str = ""  # a word of a set, or a field of a queue
    slot: int = 0


class Encoding:
    def __init__(self, model: Model, memory: int) -> None:
        self.model = model
        self.capacity = memory // BYTES_PER_NODE
        self._collect_at = min(FIRST_COLLECTION, self.capacity // 2)
        self.values = dict(_in_order(dict(_cells(model)), model.hints.layout.split()))
        bits = sum((len(values) - 1).bit_length() for values in self.values.values())
        fit_stack_to_address_space()
        self.manager = BCDDManager(self.capacity, min(self.capacity // 4, _cache_size(bits)), 1)
        self.everything, self.nothing = self.manager.true(), self.manager.false()
        self.bits: dict[Cell, range] = {}  # A scratch cell has none, since no state keeps it.
        # For each value of a cell, the states that have it now, and those that have it next.
        self.now: dict[Cell, Cases] = {}
        self.next: dict[Cell, Cases] = {}
        for cell, values in self.values.items():
            if cell.variable in model.scratch:
                self.now[cell] = {values[0]: self.everything}
                continue
            self.bits[cell] = self.manager.add_vars(2 * (len(values) - 1).bit_length())[::2]
            self.now[cell] = self._codes(values, self.bits[cell])
            self.next[cell] = self._codes(values, [bit + 1 for bit in self.bits[cell]])

    def _codes(self, values: tuple[Scalar, ...], bits: Iterable[int]) -> Cases:
        codes = [self.everything]
        for bit in reversed(list(bits)):
            one = self.manager.var(bit)
            codes = [literal & code for literal in (~one, one) for code in codes]
        return dict(zip(values, codes, strict=False))

    def all_of(self, sets: Iterable[States]) -> States:
        return reduce(and_, sets, self.everything)

    def cube(self, bits: Iterable[int]) -> States:
        """The form in which the library takes a set of bits."""
        return self.all_of(map(self.manager.var, sorted(bits, reverse=True)))

    def bits_of(self, cells: Iterable[Cell]) -> list[int]:
        return [bit for cell in cells for bit in self.bits[cell]]

    @cached_property
    def all_bits(self) -> States:
        return self.cube(self.bits_of(self.bits))

    def only(self, state: State) -> States:
        """The set of this one state."""
        return self.all_of(self.now[c][self._value(c, state)] for c in reversed(self.bits))

    def _value(self, cell: Cell, state: State) -> Scalar:
        held = state[cell.variable]
        if isinstance(held, tuple):
            held = getattr(held[cell.slot] if cell.slot < len(held) else Frame(), cell.part)
        value: Scalar = cell.part in held if isinstance(held, frozenset) else held
        return value

    def meet(self, first: States, second: States) -> bool:
        """Whether two sets share a state. It is quicker than building their intersection."""
        return first.apply_exists(BooleanOperator.AND, second, self.all_bits).satisfiable()

    def any_of(self, sets: Iterable[States]) -> States:
        return reduce(or_, sets, self.nothing)

    def collect_garbage(self) -> None:
        """Collecting also empties the library's cache, so it waits until there is much to gain."""
        if self.manager.approx_num_inner_nodes() > self._collect_at:
            self.manager.gc()
            self._collect_at = max(self._collect_at, 3 * self.manager.num_inner_nodes())

    def unchanged(self, cells: Iterable[Cell]) -> States:
        """The pairs of states that agree on these cells."""
        var = self.manager.var
        bits = sorted(self.bits_of(cells), reverse=True)
        return self.all_of(var(bit).equiv(var(bit + 1)) for bit in bits)

    def count(self, states: States) -> int:
        """The library counts the twin bits too, and each of those doubles its count."""
        bits = self.manager.num_vars()
        return states.sat_count(bits) >> bits // 2

    def depends_on(self, sets: Iterable[States]) -> set[Cell]:
        """The cells whose values can matter to being in one of these sets."""
        found: set[int] = set()
        seen, todo = set(), list(sets)
        while todo:
            if (node := todo.pop()) not in seen and (children := node.cofactors()):
                seen.add(node)
                found.add(node.node_var() or 0)
                todo += children
        return {cell for cell, bits in self.bits.items() if not found.isdisjoint(bits)}


def _cache_size(bits: int) -> int:
    """How many results the library remembers. Too few make it slow, and many are slow to set up."""
    return 1 << min(max(16, bits // 12 + 2), 23)


def _cells(model: Model) -> Iterator[tuple[Cell, tuple[Scalar, ...]]]:
    for name, domain in model.variables.items():
        if isinstance(domain, Set):
            yield from ((Cell(name, word), FLAG.choices) for word in domain.members)
        elif isinstance(domain, Queue):
            for field, single in domain.fields:
                for slot in range(model.slots(name)):
                    yield Cell(name, field, slot), single.values(model.settings)
        else:
            yield Cell(name), domain.values(model.settings)


def _in_order(
    cells: dict[Cell, tuple[Scalar, ...]], layout: list[str]
) -> list[tuple[Cell, tuple[Scalar, ...]]]:
    """Copies of one variable, such as `x` and `x#2`, stay side by side."""
    places = {name: place for place, name in enumerate(layout)}

    def place(cell: Cell) -> tuple[int, str, int, str]:
        name = cell.variable.partition("#")[0]
        found = places.get(f"{name}.{cell.part}", places.get(name, places.get("*", len(places))))
        return found, name, cell.slot, cell.part

    return sorted(cells.items(), key=lambda item: place(item[0]))
