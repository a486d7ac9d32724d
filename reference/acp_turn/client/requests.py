"""A request of the agent's for a file, a terminal or an extension, as its handler sees it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from inspect import isawaitable

from acp_turn.errors import RpcError
from acp_turn.rpc.framing import INTERNAL_ERROR, Json, encode


@dataclass(frozen=True)
class Request:
    """What a handler is given. `params` is as sent, so check it before you act on it."""

    method: str
    params: Json
    session_id: str | None


# Returns the result, where None stands for `{}`, or raises `RpcError`.
RequestHandler = Callable[[Request], Awaitable[Json | None] | Json | None]


async def reply_of(handler: RequestHandler, request: Request) -> Json | RpcError:
    """Raises if the handler gives no reply that can be sent."""
    try:
        result = handler(request)
        if isawaitable(result):
            result = await result
    except RpcError as refusal:
        encode({"error": refusal.args})
        return refusal
    if not isinstance(result, dict | None):
        raise TypeError(f"a handler returns a dict or None, not a {type(result).__name__}")
    encode({"result": result})
    return result or {}


def reply_for_failure(error: BaseException) -> RpcError:
    """The exception's text stays in our log, since it may hold what the agent should not see."""
    return RpcError(INTERNAL_ERROR, f"The client's handler raised {type(error).__name__}")
