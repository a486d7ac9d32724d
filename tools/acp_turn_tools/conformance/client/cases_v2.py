"""The cases of v2: its own vectors, v1's cases in its frames, and what only pipes can show."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

from acp_turn_model.timed import frames as f
from acp_turn_model.timed.client_v2 import TimedClientV2
from acp_turn_model.timed.frames_v2 import ack, echo, idle, running, say
from acp_turn_model.timed.script import ClientInput, EndOutput, Json, Receive, Submit
from acp_turn_model.timed.versions import client_model
from acp_turn_tools.conformance.client import cases as v1
from acp_turn_tools.conformance.client.case import HELLO, Case
from acp_turn_tools.vectors import client_vectors, shown
from acp_turn_tools.vectors.client_cases import case_without_races
from acp_turn_tools.vectors.client_frames import agent, answered, failure
from acp_turn_tools.vectors.client_scripts_v2 import BEGUN, FINISHED, OTHERS, turn, worked
from acp_turn_tools.vectors.restating import for_client
from acp_turn_tools.vectors.schema import ClientCase

case = partial(v1.case, protocol=2)


@cache
def cases() -> dict[str, Case]:
    playable = (each for each in client_vectors(2).cases if not any(v1.obstacles(each)))
    own = (*map(_from_vector, playable), *_fallback_cases(), *_own_cases())
    every = {each.vector.name: each for each in own}
    for vector in client_vectors(1).cases:
        is_wanted = vector.name not in every and not any(v1.obstacles(vector))
        if is_wanted and (restated := _restated(vector)):
            every[vector.name] = restated
    shared = (*v1.pipe_cases(_shared), *v1.handshake_cases(_shared, 2), *v1.close_cases(_shared))
    return every | {each.vector.name: each for each in shared if each.vector.name not in every}


def _from_vector(vector: ClientCase) -> Case:
    if vector.falls_back:
        return Case(vector, shows=("P-fall-back", "P-initialize"))
    return Case(vector, shows=tuple(shown.CLIENT_V1.get(vector.name, "").split()))


def _shared(name: str, inputs: list[ClientInput], *arguments: Any, **options: Any) -> Case:
    return case(name, for_client(inputs), *arguments, **options)


def _restated(vector: ClientCase) -> Case | None:
    """A vector that goes another way in v2's frames has lost its point, and is left out."""
    (in_v1,) = vector.allowed
    options: Json = vector.options | {"protocol": 2}
    frames = [(each.at, each.frame) for each in in_v1.frames]
    course = _course([each.outcome for each in in_v1.turns], frames)
    for inputs in _restatements(vector.inputs):
        model = client_model(**options)
        for step in inputs:
            model.apply(step)
        written = [(at, each.frame) for at, each in model.written]
        if _course(model.view()["outcomes"], written) == course:
            restated = case_without_races(vector.name, inputs, **options)
            return replace(_from_vector(restated), needs=tuple(vector.features))
    return None


def _restatements(inputs: list[ClientInput]) -> Iterator[list[ClientInput]]:
    yield (restated := for_client(inputs))
    # An echo is activity, and would put off an idle deadline.
    yield [
        agent(step.at, *(each for each in step.frames if each != echo(1)))
        if isinstance(step, Receive)
        else step
        for step in restated
    ]
    yield inputs  # An error response is the same in both versions.


def _course(outcomes: list[Any], frames: list[tuple[int, Json]]) -> object:
    """How and when each turn ends, and when each prompt and cancel is written."""
    keys = ("verdict", "stop_reason", "elapsed_s")
    endings = [[each[key] for key in keys] for each in outcomes if isinstance(each, dict)]
    return endings, [at for at, frame in frames if "method" in frame]


def _fallback_cases() -> Iterator[Case]:
    def falling_back(name: str, rule: str, **declining: Any) -> Case:
        vector = case_without_races(name, v1.DONE, protocol=2, falls_back=True)
        return Case(vector, shows=(rule, "P-initialize"), declining=declining)

    yield falling_back("falls-back-on-an-error", "P-fall-back", **v1.ERROR)
    echoed = HELLO | {"protocolVersion": 2}
    yield falling_back("falls-back-on-an-echoed-version", "P-echoed-version", result=echoed)


def _own_cases() -> Iterator[Case]:
    yield case(
        "state-ahead-of-the-sessions-id-keeps-the-prompt-back",
        [agent(0, running()), Submit(500), agent(1500, OTHERS), agent(2000, *BEGUN, FINISHED)],
        "P-early-state", speaks_early=True,
    )  # fmt: skip
    yield case(
        "echo-ahead-of-the-sessions-id-makes-the-echo-needed",
        [agent(0, echo(8)), *turn(ack(1), running(), OTHERS, echo(1), running(), FINISHED)],
        "P-early-state", speaks_early=True,
    )  # fmt: skip
    yield case(
        "repeated-idle-is-no-usage-for-an-unanswered-turn",
        [*answered(OTHERS), EndOutput(1000)], "ACP-repeated-idle", clause=None,
    )  # fmt: skip
    in_chunks = [echo(1, "user_message_chunk")] * 2
    yield case("chunk-is-an-echo", turn(*in_chunks, running(), FINISHED, ack(1)), "C-early-echo")
    numbered = f.update("agent_message_chunk", messageId=7, content=f.text("D"))
    unnamed = [f.say("A"), say("B"), f.say("C"), numbered]
    yield case("text-with-no-id-is-one-message", worked(*unnamed), "P-message-no-id")
    refusal = failure(f.INTERNAL_ERROR)
    for name, id, rule in (
        ("id-of-another-type-is-another-id", f.retyped_id(1), "P-id-type"),
        ("response-to-no-request-is-ignored", 9999, "P-stray-response"),
    ):
        yield case(name, turn(refusal | {"id": id}, *BEGUN, idle("end_turn")), rule)
    marked = [f"\ufeff{json.dumps(each)}" for each in (*BEGUN, FINISHED)]
    yield case("byte-order-mark-starts-any-line", answered(*marked), "P-bom")
    lone = json.dumps(idle("end_turn", note="\ude42"))
    yield case("lone-surrogate-costs-no-frame", answered(*BEGUN, lone), "P-surrogate-elsewhere")
    chatter = [f.update(name) for name in sorted(TimedClientV2.housekeeping)]
    yield case(
        "no-kind-of-housekeeping-is-activity",
        [Submit(0, idle=1500), agent(1000, ack(1), running(), *chatter), agent(2000, FINISHED)],
        "P-state-housekeeping",
    )
