"""The expressions and statements of a model.

The checker, the interpreter, both exports and the explorer all run these, so each node is as small
as it can be. A value is a flag, a number, a word or a frame. Queues of frames and sets of words are
not values: they are variables that a statement changes in place.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Scalar = bool | int | str
Operator = Literal["==", "!=", "<", ">", "+", "-"]

# Expressions


@dataclass(frozen=True)
class Const:
    value: Scalar


@dataclass(frozen=True)
class Var:
    name: str


@dataclass(frozen=True)
class Local:
    """A parameter of the procedure, or a name that `Let` has bound in it."""

    name: str


@dataclass(frozen=True)
class Setting:
    """A bound or a duration. It is the same in every state."""

    name: str


@dataclass(frozen=True)
class Call:
    """The result of a query, which is a procedure that changes nothing."""

    name: str
    arguments: tuple["Expr", ...] = ()


@dataclass(frozen=True)
class Not:
    operand: "Expr"


@dataclass(frozen=True)
class And:
    operands: tuple["Expr", ...]


@dataclass(frozen=True)
class Or:
    operands: tuple["Expr", ...]


@dataclass(frozen=True)
class Choose:
    test: "Expr"
    then: "Expr"
    otherwise: "Expr"


@dataclass(frozen=True)
class OneOf:
    item: "Expr"
    values: tuple[Scalar, ...]


@dataclass(frozen=True)
class Binary:
    operator: Operator
    left: "Expr"
    right: "Expr"


@dataclass(frozen=True)
class NewFrame:
    """A frame with these fields. Any other field is "none"."""

    names: tuple[str, ...]
    values: tuple["Expr", ...]


@dataclass(frozen=True)
class Field:
    frame: "Expr"
    name: str


@dataclass(frozen=True)
class Size:
    """How many frames a queue holds, or how many words a set does."""

    name: str


@dataclass(frozen=True)
class Head:
    """The first frame of a queue. In an empty queue its kind is "none"."""

    name: str
    skip: int = 0  # with this, the frame that has so many ahead of it


@dataclass(frozen=True)
class Contains:
    """Whether a set holds this word, or a queue holds a frame of this kind."""

    name: str
    item: "Expr"


Expr = (
    Const | Var | Local | Setting | Call | Not | And | Or | Choose | OneOf | Binary
    | NewFrame | Field | Size | Head | Contains
)  # fmt: skip

# Statements


@dataclass(frozen=True)
class Assign:
    name: str
    value: Expr


@dataclass(frozen=True)
class Let:
    """Binds a local name, once, for the rest of its block."""

    name: str
    value: Expr


@dataclass(frozen=True)
class Branch:
    test: Expr
    body: "Block"


@dataclass(frozen=True)
class If:
    """Runs the first branch whose test is true."""

    branches: tuple[Branch, ...]
    otherwise: "Block" = ()


@dataclass(frozen=True)
class Do:
    """Runs a procedure. The arguments are worked out before it starts."""

    name: str
    arguments: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class Add:
    """Puts a frame at the end of a queue, or a word into a set."""

    name: str
    item: Expr


@dataclass(frozen=True)
class Remove:
    """Takes a word out of a set, or the first frame of this kind out of a queue, if it is there."""

    name: str
    item: Expr


@dataclass(frozen=True)
class Pop:
    """Takes the first frame off a queue, if there is one."""

    name: str


@dataclass(frozen=True)
class Clear:
    name: str


@dataclass(frozen=True)
class Breaks:
    """A run that gets here breaks the property. `how` says what is wrong, in a sentence."""

    property: str
    how: str


@dataclass(frozen=True)
class Fires:
    """Notes that a table has taken an event, by this rule or by none. It changes nothing."""

    table: str
    event: str
    rule: str | None


Statement = Assign | Let | If | Do | Add | Remove | Pop | Clear | Breaks | Fires
Block = tuple[Statement, ...]
Node = Expr | Statement | Branch

TRUE = Const(True)


def when(test: Expr, *body: Statement) -> If:
    return If((Branch(test, body),))


def walk(*nodes: Node) -> Iterator[Node]:
    """These nodes and all those inside them, in no particular order."""
    todo: list[object] = list(nodes)
    while todo:
        each = todo.pop()
        if isinstance(each, tuple):
            todo += each
        elif hasattr(each, "__dict__"):
            todo += vars(each).values()
            yield each  # type: ignore[misc]
