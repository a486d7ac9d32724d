"""A reply as each provider's API writes it: whole, as a stream of events, or as an error.

A stream has two halves. `opening` carries the text, and `closing` the tool call, the reason for
stopping and the usage. A stream that stalls or is cut has only the first.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from acp_turn.rpc.framing import Json
from acp_turn.wire.common import object_at
from acp_turn_tools.scripted_model.model import Call
from acp_turn_tools.scripted_model.scripts import Ending


class Failure(NamedTuple):
    status: int
    message: str
    is_overflow: bool = False


FAILURES: dict[Ending, Failure] = {
    "bad_request": Failure(400, "The script rejects this request."),
    "server_error": Failure(500, "The script has the server fail."),
    "overflow": Failure(400, "", is_overflow=True),  # Agents know it by each provider's own words.
}


class Provider(Protocol):
    def __init__(self, request: Json, call: Call) -> None: ...
    def whole(self) -> Json: ...
    def opening(self) -> Iterator[str]: ...
    def closing(self) -> Iterator[str]: ...
    @staticmethod
    def error(failure: Failure) -> Json: ...


class OpenAIChat:
    REASONS = {"done": "stop", "tool": "tool_calls", "refusal": "content_filter"}  # noqa: RUF012

    def __init__(self, request: Json, call: Call) -> None:
        self.call = call
        self.head = {"id": f"chatcmpl-{call.number}", "created": 0, "model": call.model}
        self.usage_comes_apart = bool(object_at(request, "stream_options").get("include_usage"))

    def whole(self) -> Json:
        message = {"role": "assistant", "content": self.call.text, **self._tool_calls()}
        choice = {"index": 0, "message": message, "finish_reason": self._reason()}
        return {**self.head, "object": "chat.completion", "choices": [choice], **self._usage()}

    def opening(self) -> Iterator[str]:
        yield self._chunk({"role": "assistant", "content": ""})
        for word in _words(self.call):
            yield self._chunk({"content": word})

    def closing(self) -> Iterator[str]:
        if self.call.tool:
            yield self._chunk(self._tool_calls(index=0))
        if self.usage_comes_apart:
            yield self._chunk({}, self._reason())
            yield self._chunk({}, choices=[], **self._usage())
        else:  # A client that did not ask may fail on a chunk with no choice, but must be told.
            yield self._chunk({}, self._reason(), **self._usage())
        yield "data: [DONE]\n\n"

    @staticmethod
    def error(failure: Failure) -> Json:
        kind = "server_error" if failure.status >= 500 else "invalid_request_error"
        code, message = None, failure.message
        if failure.is_overflow:
            code = "context_length_exceeded"
            message = "This model's maximum context length is 200000 tokens."
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def _chunk(self, delta: Json, reason: str | None = None, **rest: object) -> str:
        choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
        return _event({**self.head, "object": "chat.completion.chunk", "choices": choices, **rest})

    def _tool_calls(self, **rest: object) -> Json:
        if not self.call.tool:
            return {}
        name, arguments = self.call.tool
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": f"call_{self.call.number}", "type": "function", "function": function}
        return {"tool_calls": [call | rest]}

    def _reason(self) -> str:
        return self.REASONS.get(self.call.ending, "length")

    def _usage(self) -> Json:
        names = "prompt_tokens", "completion_tokens", "total_tokens"
        return {"usage": _counts(self.call, *names)}


class OpenAIResponses:
    INCOMPLETE = {"length": "max_output_tokens", "refusal": "content_filter"}  # noqa: RUF012

    def __init__(self, request: Json, call: Call) -> None:
        self.call = call
        self.sent = 0
        self.head = {
            "id": f"resp_{call.number}", "object": "response", "created_at": 0, "model": call.model,
            "parallel_tool_calls": False, "tool_choice": "auto", "tools": [],
        }  # fmt: skip
        self.message = {"type": "message", "id": f"msg_{call.number}", "role": "assistant"}
        self.place = {"item_id": self.message["id"], "output_index": 0, "content_index": 0}

    def whole(self) -> Json:
        reason = self.INCOMPLETE.get(self.call.ending)
        status = "incomplete" if reason else "completed"
        output = [{**self.message, "status": status, "content": [self._part(self.call.text)]}]
        if self.call.tool:
            name, arguments = self.call.tool
            ids = {"id": f"fc_{self.call.number}", "call_id": f"call_{self.call.number}"}
            call = {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}
            output.append({**call, **ids, "status": status})
        usage = _counts(self.call, "input_tokens", "output_tokens", "total_tokens") | {
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        ending = {"status": status, "incomplete_details": reason and {"reason": reason}}
        return {**self.head, **ending, "output": output, "usage": usage}

    def opening(self) -> Iterator[str]:
        yield self._event("created", response={**self.head, "status": "in_progress", "output": []})
        empty = {**self.message, "status": "in_progress", "content": []}
        yield self._event("output_item.added", output_index=0, item=empty)
        yield self._event("content_part.added", **self.place, part=self._part(""))
        for word in _words(self.call):
            yield self._event("output_text.delta", **self.place, delta=word, logprobs=[])

    def closing(self) -> Iterator[str]:
        response = self.whole()
        message, *calls = response["output"]
        yield self._event("output_text.done", **self.place, text=self.call.text, logprobs=[])
        yield self._event("content_part.done", **self.place, part=self._part(self.call.text))
        yield self._event("output_item.done", output_index=0, item=message)
        for call in calls:
            empty = {**call, "arguments": "", "status": "in_progress"}
            place, arguments = {"item_id": call["id"], "output_index": 1}, call["arguments"]
            yield self._event("output_item.added", output_index=1, item=empty)
            yield self._event("function_call_arguments.delta", **place, delta=arguments)
            yield self._event(
                "function_call_arguments.done", **place, name=call["name"], arguments=arguments
            )
            yield self._event("output_item.done", output_index=1, item=call)
        yield self._event(response["status"], response=response)

    @staticmethod
    def error(failure: Failure) -> Json:
        return OpenAIChat.error(failure)

    def _event(self, kind: str, **fields: object) -> str:
        self.sent += 1
        return _named_event(f"response.{kind}", sequence_number=self.sent - 1, **fields)

    @staticmethod
    def _part(text: str) -> Json:
        return {"type": "output_text", "text": text, "annotations": []}


class Anthropic:
    REASONS = {"done": "end_turn", "tool": "tool_use", "refusal": "refusal"}  # noqa: RUF012

    def __init__(self, request: Json, call: Call) -> None:
        self.call = call

    def whole(self) -> Json:
        content: list[Json] = [{"type": "text", "text": self.call.text}]
        if self.call.tool:
            name, arguments = self.call.tool
            use = {"id": f"toolu_{self.call.number}", "name": name, "input": arguments}
            content.append({"type": "tool_use", **use})
        return {
            "id": f"msg_{self.call.number}",
            "type": "message",
            "role": "assistant",
            "model": self.call.model,
            "content": content,
            "stop_reason": self.REASONS.get(self.call.ending, "max_tokens"),
            "stop_sequence": None,
            "usage": _counts(self.call, "input_tokens", "output_tokens"),
        }

    def opening(self) -> Iterator[str]:
        message: Json = self.whole() | {"content": [], "stop_reason": None}
        message["usage"]["output_tokens"] = 1
        yield _named_event("message_start", message=message)
        block = {"type": "text", "text": ""}
        yield _named_event("content_block_start", index=0, content_block=block)
        for word in _words(self.call):
            delta = {"type": "text_delta", "text": word}
            yield _named_event("content_block_delta", index=0, delta=delta)

    def closing(self) -> Iterator[str]:
        message = self.whole()
        yield _named_event("content_block_stop", index=0)
        for use in message["content"][1:]:
            yield _named_event("content_block_start", index=1, content_block=use | {"input": {}})
            delta = {"type": "input_json_delta", "partial_json": json.dumps(use["input"])}
            yield _named_event("content_block_delta", index=1, delta=delta)
            yield _named_event("content_block_stop", index=1)
        ending = {key: message[key] for key in ("stop_reason", "stop_sequence")}
        usage = {"output_tokens": message["usage"]["output_tokens"]}
        yield _named_event("message_delta", delta=ending, usage=usage)
        yield _named_event("message_stop")

    @staticmethod
    def error(failure: Failure) -> Json:
        kind = "api_error" if failure.status >= 500 else "invalid_request_error"
        overflow = "prompt is too long: 300000 tokens > 200000 maximum"
        message = overflow if failure.is_overflow else failure.message
        return {"type": "error", "error": {"type": kind, "message": message}}


class Gemini:
    REASONS = {"length": "MAX_TOKENS", "refusal": "SAFETY"}  # noqa: RUF012

    def __init__(self, request: Json, call: Call) -> None:
        self.call = call

    def whole(self) -> Json:
        return self._last([{"text": self.call.text}, *self._function_calls()])

    def opening(self) -> Iterator[str]:
        for word in _words(self.call):
            yield _event(self._response([{"text": word}]))

    def closing(self) -> Iterator[str]:
        yield _event(self._last(self._function_calls() or [{"text": ""}]))

    @staticmethod
    def error(failure: Failure) -> Json:
        kind = "INTERNAL" if failure.status >= 500 else "INVALID_ARGUMENT"
        overflow = "The input token count (300000) exceeds the maximum number of tokens allowed."
        message = overflow if failure.is_overflow else failure.message
        return {"error": {"code": failure.status, "message": message, "status": kind}}

    def _function_calls(self) -> list[Json]:
        tool = self.call.tool
        return [{"functionCall": {"name": tool[0], "args": tool[1]}}] if tool else []

    def _response(self, parts: list[Json], **rest: object) -> Json:
        return {"candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, **rest}]}

    def _last(self, parts: list[Json]) -> Json:
        usage = _counts(self.call, "promptTokenCount", "candidatesTokenCount", "totalTokenCount")
        reason = self.REASONS.get(self.call.ending, "STOP")
        return self._response(parts, finishReason=reason) | {"usageMetadata": usage}


def _words(call: Call) -> list[str]:
    return re.findall(r"\S+ ?", call.text)


def _counts(call: Call, *names: str) -> Json:
    """The input, the output and, if there is a name for it, the total."""
    return dict(zip(names, (*call.tokens, sum(call.tokens)), strict=False))


def _event(data: Json) -> str:
    return f"data: {json.dumps(data)}\n\n"


def _named_event(kind: str, **fields: object) -> str:
    return f"event: {kind}\n{_event({'type': kind, **fields})}"
