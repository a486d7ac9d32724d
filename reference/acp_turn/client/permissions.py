"""The agent's question, as a permission handler sees it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from inspect import isawaitable
from typing import Self

from acp_turn.rpc.framing import Json
from acp_turn.wire import v1
from acp_turn.wire.common import Wire


@dataclass(frozen=True)
class PermissionOption:
    id: str
    name: str
    kind: str | None  # allow_once, allow_always, reject_once or reject_always


@dataclass(frozen=True)
class PermissionRequest:
    tool_call: Json  # as sent; in v2 it is empty unless the subject is a tool call
    options: tuple[PermissionOption, ...]
    title: str | None = None  # the request's own in v2, and its tool call's in v1
    description: str | None = None  # only in v2
    subject: Json | None = None  # as sent, and only in v2

    @classmethod
    def decode(cls, params: Json, wire: Wire = v1) -> Self:
        facts = wire.decode_permission(params)
        options = tuple(PermissionOption(*each) for each in facts.options)
        return cls(facts.tool_call, options, facts.title, facts.description, facts.subject)

    def choose(self, *kinds: str) -> str | None:
        """The id of the first option of the first of these kinds that is on offer."""
        return next((each.id for kind in kinds for each in self.options if each.kind == kind), None)

    def allow(self) -> str | None:
        """Allow this one call, or else reject it: `allow_always` would grant later calls too."""
        once = self.choose("allow_once")
        return self.reject() if once is None else once

    def reject(self) -> str | None:  # P-default-permission
        return self.choose("reject_once", "reject_always")


# Returns the id of an option, or None to answer `cancelled`.
PermissionHandler = Callable[[PermissionRequest], Awaitable[str | None] | str | None]


async def decision_of(handler: PermissionHandler, request: PermissionRequest) -> str | None:
    choice = handler(request)
    if isawaitable(choice):
        choice = await choice
    if choice is not None and choice not in (option.id for option in request.options):
        raise ValueError(f"the permission handler chose {choice!r}, which is no option")
    return choice
