"""The scripted model over HTTP, on loopback alone. It runs nothing, and stores no request."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial

import anyio
from aiohttp import web

from acp_turn.rpc.framing import MAX_FRAME_BYTES, load_json
from acp_turn_tools.scripted_model import providers
from acp_turn_tools.scripted_model.model import Call, ScriptedModel
from acp_turn_tools.scripted_model.providers import FAILURES, Failure, Provider

HOST = "127.0.0.1"

# Only the end of a path counts, since agents differ on how much of it the base URL holds.
PROVIDERS: dict[str, type[Provider]] = {
    "/chat/completions": providers.OpenAIChat,
    "/responses": providers.OpenAIResponses,
    "/messages": providers.Anthropic,
    ":generateContent": providers.Gemini,
    ":streamGenerateContent": providers.Gemini,
}
TOKEN_COUNTS = {
    "/messages/count_tokens": {"input_tokens": 10},
    "/responses/input_tokens": {"object": "response.input_tokens", "input_tokens": 10},
    ":countTokens": {"totalTokens": 10},
}


@asynccontextmanager
async def serve(
    model: ScriptedModel, port: int = 0, log: Callable[[str], None] = lambda line: None
) -> AsyncIterator[str]:
    """Serve for the length of the block, on asyncio. Gives the URL, which has no path."""
    app = web.Application(client_max_size=MAX_FRAME_BYTES)
    app.router.add_route("*", "/{path:.*}", partial(_handle, model, log))
    # A handler is cancelled when its client hangs up, which is how a dropped request is seen.
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01)
    await runner.setup()
    try:
        await web.TCPSite(runner, HOST, port).start()
        yield f"http://{HOST}:{runner.addresses[0][1]}"
    finally:
        with anyio.CancelScope(shield=True):
            await runner.cleanup()


async def _handle(
    model: ScriptedModel, log: Callable[[str], None], request: web.Request
) -> web.StreamResponse:
    if count := next((it for end, it in TOKEN_COUNTS.items() if request.path.endswith(end)), None):
        return web.json_response(count)
    kind = next((it for end, it in PROVIDERS.items() if request.path.endswith(end)), None)
    if not kind or request.method != "POST":
        message = f"{request.method} {request.path} is not served"
        log(message)
        return _error(kind or providers.OpenAIChat, Failure(404, message))
    body = load_json(await request.read())
    if type(body) is not dict:
        return _error(kind, Failure(400, "The request's body is not a JSON object."))

    call = model.take(body)
    try:
        if failure := FAILURES.get(call.ending):
            response: web.StreamResponse = _error(kind, failure, call.retry_after_s)
        elif body.get("stream") or request.path.endswith(":streamGenerateContent"):
            response = await _stream(model, call, kind(body, call), request)
        else:
            response = await _whole(model, call, kind(body, call), request)
        call.state = "ended"
        return response
    except ConnectionError:
        return web.Response()  # Nobody is left to read it.
    finally:
        if call.state != "ended":
            call.state = "dropped"
        log(str(call))


def _error(kind: type[Provider], failure: Failure, retry_after_s: float = 0) -> web.Response:
    # Unless the script wants a pause, an agent that obeys these spends its retries at once.
    pause = {"retry-after-ms": str(round(1000 * retry_after_s) or 1)}
    if retry_after_s:
        pause["retry-after"] = f"{retry_after_s:g}"
    return web.json_response(kind.error(failure), status=failure.status, headers=pause)


async def _stream(
    model: ScriptedModel, call: Call, provider: Provider, request: web.Request
) -> web.StreamResponse:
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    for event in provider.opening():
        await response.write(event.encode())
    if call.ending == "stall":
        await model.stall(call)
    # A cut stream ends cleanly, as behind a proxy, so that only its missing events give it away.
    if call.ending != "cut":
        await response.write("".join(provider.closing()).encode())
    return response


async def _whole(
    model: ScriptedModel, call: Call, provider: Provider, request: web.Request
) -> web.StreamResponse:
    if call.ending == "stall":
        await model.stall(call)
    body = json.dumps(provider.whole()).encode()
    if call.ending != "cut":
        return web.Response(body=body, content_type="application/json")
    response = web.StreamResponse(headers={"content-type": "application/json"})
    response.content_length = len(body)
    response.force_close()
    await response.prepare(request)
    await response.write(body[: len(body) // 2])
    return response
