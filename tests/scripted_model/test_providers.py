"""Each API of the scripted model, streamed and whole, as its provider's own client reads it."""

import json
from itertools import islice
from typing import NamedTuple

import anthropic
import openai
import pytest
from anyio.from_thread import start_blocking_portal
from google import genai
from openai.lib.streaming.chat import ChatCompletionStreamState

from acp_turn_tools.scripted_model.model import FINISHED, ScriptedModel
from acp_turn_tools.scripted_model.server import serve

SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
# With this, a client checks each reply and event against the provider's own types.
STRICT = {"api_key": "made-up", "max_retries": 0, "_strict_response_validation": True}


class Reply(NamedTuple):
    text: str
    call: tuple | None
    reason: str | None
    tokens: tuple | None


class Chat:
    reasons = "stop", "length", "content_filter"
    overflow = "maximum context length"

    def __init__(self, url):
        self.client = openai.OpenAI(base_url=f"{url}/v1", **STRICT)

    def talk(self, prompt, stream):
        messages = [{"role": "user", "content": prompt}]
        tools = [{"type": "function", "function": {"name": "bash", "parameters": SCHEMA}}]
        while True:
            asking = {"model": "any", "messages": messages, "tools": tools}
            if stream:
                options = {"stream": True, "stream_options": {"include_usage": True}}
                state = ChatCompletionStreamState()
                for chunk in self.client.chat.completions.create(**asking, **options):
                    last = chunk
                    if chunk.choices and (reason := chunk.choices[0].finish_reason):
                        continue
                    reason = None if chunk.choices else reason
                    state.handle_chunk(chunk)
                message, usage = state.current_completion_snapshot.choices[0].message, last.usage
            else:
                whole = self.client.chat.completions.create(**asking)
                [choice], usage = whole.choices, whole.usage
                message, reason = choice.message, choice.finish_reason
            [call] = message.tool_calls or [None]
            yield Reply(
                message.content,
                call and (call.function.name, json.loads(call.function.arguments)),
                reason,
                usage and (usage.prompt_tokens, usage.completion_tokens),
            )
            messages += [
                message.to_dict(),
                {"role": "tool", "tool_call_id": call.id, "content": ""},
            ]


class Responses(Chat):
    reasons = "completed", "max_output_tokens", "content_filter"

    def talk(self, prompt, stream):
        items = [{"role": "user", "content": prompt}]
        tools = [{"type": "function", "name": "bash", "parameters": SCHEMA, "strict": False}]
        while True:
            if stream:
                with self.client.responses.stream(model="any", input=items, tools=tools) as events:
                    *earlier, last = events
                text = "".join(
                    it.delta for it in [*earlier, last] if it.type.endswith("text.delta")
                )
                if not (whole := getattr(last, "response", None)):
                    yield Reply(text, None, None, None)
            else:
                whole = self.client.responses.create(model="any", input=items, tools=tools)
                text = whole.output_text
            [call] = whole.output[1:] or [None]
            yield Reply(
                text,
                call and (call.name, json.loads(call.arguments)),
                whole.incomplete_details.reason if whole.incomplete_details else whole.status,
                (whole.usage.input_tokens, whole.usage.output_tokens),
            )
            items += [each.to_dict() for each in whole.output]
            items += [{"type": "function_call_output", "call_id": call.call_id, "output": ""}]


class Messages:
    reasons = "end_turn", "max_tokens", "refusal"
    overflow = "prompt is too long"

    def __init__(self, url):
        self.client = anthropic.Anthropic(base_url=url, **STRICT)

    def talk(self, prompt, stream):
        messages = [{"role": "user", "content": prompt}]
        tools = [{"name": "bash", "input_schema": SCHEMA}]
        while True:
            asking = {"model": "any", "max_tokens": 99, "messages": messages, "tools": tools}
            if stream:
                with self.client.messages.stream(**asking) as events:
                    list(events)
                    whole = events.current_message_snapshot
            else:
                whole = self.client.messages.create(**asking)
            [call] = whole.content[1:] or [None]
            tokens = whole.stop_reason and (whole.usage.input_tokens, whole.usage.output_tokens)
            text = whole.content[0].text
            yield Reply(text, call and (call.name, call.input), whole.stop_reason, tokens)
            result = {"type": "tool_result", "tool_use_id": call.id, "content": ""}
            messages += [{"role": "assistant", "content": whole.content}]
            messages += [{"role": "user", "content": [result]}]


class Gemini:
    reasons = "STOP", "MAX_TOKENS", "SAFETY"
    overflow = "exceeds the maximum number of tokens"

    def __init__(self, url):
        self.client = genai.Client(api_key="made-up", http_options={"base_url": url})

    def talk(self, prompt, stream):
        tools = [{"function_declarations": [{"name": "bash", "parameters": SCHEMA}]}]
        chat, message = self.client.chats.create(model="any", config={"tools": tools}), prompt
        while True:
            chunks = (
                list(chat.send_message_stream(message)) if stream else [chat.send_message(message)]
            )
            parts = [part for chunk in chunks for part in chunk.candidates[0].content.parts]
            [call], usage = chunks[-1].function_calls or [None], chunks[-1].usage_metadata
            yield Reply(
                "".join(part.text or "" for part in parts),
                call and (call.name, call.args),
                chunks[-1].candidates[0].finish_reason,
                usage and (usage.prompt_token_count, usage.candidates_token_count),
            )
            message = genai.types.Part.from_function_response(name=call.name, response={})


@pytest.fixture(scope="module")
def served():
    with start_blocking_portal() as portal:
        model = ScriptedModel()
        with portal.wrap_async_context_manager(serve(model)) as url:
            yield model, url


@pytest.fixture(scope="module", params=[Chat, Responses, Messages, Gemini])
def api(request, served):
    with (api := request.param(served[1])).client:
        yield api


both_ways = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])


@both_ways
def test_a_turn_runs_a_command_and_finishes_and_is_billed(api, stream, served):
    first, last = islice(api.talk("Work.", stream), 2)
    assert (first.text, first.call) == (
        "I will run command 1.",
        ("bash", {"command": "echo step 1"}),
    )
    assert (last.text, last.call, last.reason) == (FINISHED, None, api.reasons[0])
    billed = [call.tokens for call in served[0].calls.values()][-2:]
    assert [first.tokens, last.tokens] == billed
    assert first.tokens != last.tokens


@both_ways
def test_a_limit_and_a_refusal_have_the_providers_own_reason(api, stream):
    for script, reason in zip(["output-limit", "refusal"], api.reasons[1:], strict=True):
        _, last = islice(api.talk(f"[script: {script}]", stream), 2)
        assert (last.reason, bool(last.text), bool(last.tokens)) == (reason, True, True)


@both_ways
def test_an_error_is_raised_as_the_providers_own(api, stream):
    errors = openai.APIStatusError, anthropic.APIStatusError, genai.errors.APIError
    for script, status, words in [
        ("bad-request", 400, "rejects this request"),
        ("server-error", 500, "server fail"),
        ("overflow", 400, api.overflow),
    ]:
        with pytest.raises(errors, match=words) as raised:
            list(api.talk(f"[script: {script}]", stream))
        assert (getattr(raised.value, "status_code", None) or raised.value.code) == status


def test_a_cut_stream_has_text_and_no_ending(api):
    _, last = islice(api.talk("[script: cut-stream]", stream=True), 2)
    assert last == Reply("This sentence never gets to its", None, None, None)


def test_a_whole_reply_that_is_cut_is_a_broken_connection(api):
    with pytest.raises(Exception, match=r"Connection error|without sending complete"):
        list(api.talk("[script: cut-stream]", stream=False))


def test_tokens_can_be_counted_and_a_reply_can_be_resumed_by_its_id(served):
    with Messages(served[1]).client as client:
        assert client.messages.count_tokens(model="any", messages=[]).input_tokens == 10
    with Gemini(served[1]).client as client:
        assert client.models.count_tokens(model="any", contents="Work.").total_tokens == 10
    with Responses(served[1]).client as client:
        asking = {
            "model": "any",
            "tools": [{"type": "function", "name": "bash", "parameters": SCHEMA}],
        }
        first = client.responses.create(**asking, input="[script: refusal]")
        result = [{"type": "function_call_output", "call_id": "any", "output": ""}]
        last = client.responses.create(**asking, input=result, previous_response_id=first.id)
    assert last.incomplete_details.reason == "content_filter"
