"""`--acp-only`: cases that are judged from the wire alone, by ACP's own MUSTs and SHOULDs.

ACP leaves a client many choices, so no model says which frame must come. The judge keeps an
account of the agent's requests instead, and asks only what ACP asks of each.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf

import anyio

from acp_turn.rpc.framing import METHOD_NOT_FOUND, Json
from acp_turn.wire.common import object_at
from acp_turn_model.common.vocabulary import REQUEST_CANCELLED
from acp_turn_model.timed import frames as f
from acp_turn_model.timed import frames_v2 as v2
from acp_turn_model.timed.script import Cancel, ClientInput, Receive, Submit
from acp_turn_tools.conformance.client.play import LINGER_MS, Play
from acp_turn_tools.conformance.client.scripted_agent import Heard
from acp_turn_tools.conformance.client.wording import Fault
from acp_turn_tools.lockstep.matching import fits
from acp_turn_tools.vectors.client_frames import (
    ASK,
    CLOSE_TOOL,
    OPEN_TOOL,
    agent,
    answered,
    failure,
    unknown_request,
)
from acp_turn_tools.vectors.client_scripts_v2 import BEGUN, one_by_one
from acp_turn_tools.vectors.difference import quote
from acp_turn_tools.vectors.restating import for_client

PERMISSION = "session/request_permission"
END_TURN, CANCELLED = f.answer(1, "end_turn"), f.answer(1, "cancelled")
PROBE = unknown_request("probe")  # Its response shows that the client still reads.
BATCH = json.dumps([unknown_request("in-a-batch"), f.notification("_example/ping")])


@dataclass(frozen=True)
class WireCase:
    rule: str  # what it is about, and what a client that falls silent in it breaks
    inputs: list[ClientInput]
    ends_from: int | None = None  # the time of the input that ends the work, if that is judged

    @property
    def features(self) -> list[str]:
        return [] if self.ends_from is None else ["endings"]


def cancelled(before: list[Json], after: list[Json]) -> list[ClientInput]:
    return [*answered(*before), Cancel(1000, 1), agent(1500, *after), agent(2000, CANCELLED)]


ONLY_IN_V1 = ("acp-cancel-answers-open-permissions", "acp-withdrawn-request-gets-one-response")
VERSION_CASE = "acp-other-version-is-refused"
WIRE_CASES = {
    "acp-cancel-is-a-notification": WireCase("ACP-cancel-notification", cancelled([], [])),
    "acp-cancel-answers-open-permissions": WireCase(
        "ACP-permission-cancelled", cancelled([ASK, f.permission_request(0)], [])
    ),
    "acp-updates-are-read-after-a-cancel": WireCase(
        "ACP-accept-updates", cancelled([OPEN_TOOL], [CLOSE_TOOL, PROBE])
    ),
    "acp-withdrawn-request-gets-one-response": WireCase(
        "ACP-cancel-request", cancelled([ASK, f.cancel_request("ask-1")], [])
    ),
    "acp-unknown-method-gets-its-error": WireCase(
        "ACP-respond",
        [*answered(unknown_request(0), f.request("0", "example/unknown")), agent(1000, END_TURN)],
    ),
    "acp-notification-gets-no-response": WireCase(
        "ACP-respond",
        [
            *answered(f.notification("_example/ping"), f.say("a"), f.cancel_request("none"), PROBE),
            agent(1000, END_TURN),
        ],
    ),
    "acp-request-may-have-the-prompts-id": WireCase(
        "ACP-respond", [*answered(unknown_request(f.prompt_id(1))), agent(1000, END_TURN)]
    ),
    "acp-unknown-error-is-a-plain-failure": WireCase(
        "ACP-unknown-error",
        [*answered(failure(-31415)), Submit(1500), agent(2000, f.answer(2, "end_turn"))],
    ),
}  # fmt: skip


def ending(rule: str, ahead: list[Json], *last: Json) -> WireCase:
    """The turn may not end on the frames ahead, and must end on the last ones."""
    inputs = [*answered(*ahead, PROBE), *one_by_one(*last, start=1000)]
    return WireCase(rule, inputs, ends_from=1000)


def wire_cases_v2() -> dict[str, WireCase]:
    """A cancel need not answer a permission request in v2. The agent's withdrawal asks for that."""
    cases = {
        name: replace(case, inputs=for_client(case.inputs))
        for name, case in WIRE_CASES.items()
        if name not in ONLY_IN_V1
    }
    asks = [*BEGUN, v2.permission_request("ask-1"), v2.permission_request(0), unknown_request(1)]
    withdrawals = [f.cancel_request("ask-1"), f.cancel_request(0)]
    done, stopped, echoed = v2.idle("end_turn"), v2.idle("cancelled"), [v2.echo(1), v2.ack(1)]
    again = Submit(2000), agent(2500, v2.echo(2), v2.ack(2), v2.running(), done)
    return cases | {
        "acp-withdrawn-permission-is-answered-cancelled": WireCase(
            "ACP-permission-cancelled", [*answered(*asks), agent(1000, *withdrawals, done)]
        ),
        "acp-withdrawal-behind-a-cancel-gets-one-response": WireCase(
            "ACP-cancel-request",
            [*answered(*asks), Cancel(1000, 1), agent(1500, *withdrawals, stopped)],
        ),
        "acp-cancel-may-leave-permissions-to-the-agent": WireCase(
            "ACP-respond", [*answered(*asks), Cancel(1000, 1), agent(1500, stopped, PROBE)]
        ),
        "acp-batch-gets-one-error": WireCase(
            "ACP-no-batch", [*answered(*BEGUN, BATCH), agent(1000, PROBE, done)]
        ),
        "acp-updates-may-precede-the-ack": WireCase(
            "ACP-any-order",
            [*answered(v2.echo(1), v2.running(), done), agent(1000, v2.ack(1), PROBE), *again],
        ),
        "acp-ack-is-not-the-end": ending("ACP-any-order", [*BEGUN], done),
        "acp-idle-may-precede-the-ack": ending(
            "ACP-any-order", [v2.echo(1), v2.running()], done, v2.ack(1)
        ),
        "acp-repeated-idle-ends-nothing": ending(
            "ACP-repeated-idle", [*echoed, done, v2.running()], done
        ),
        "acp-other-states-end-nothing": ending(
            "ACP-idle-ends",
            [*BEGUN, *map(v2.state, ("requires_action", "_other", "unknown", "running"))], done,
        ),
        "acp-idle-with-no-reason-is-the-end": ending("ACP-idle-ends", [*BEGUN], v2.state("idle")),
        "acp-idle-with-any-reason-is-the-end": ending("ACP-idle-ends", [*BEGUN], v2.idle("_other")),
    }  # fmt: skip


class NoCancel(Exception):
    """The client sent no `session/cancel`, which ACP does not demand, so the case shows nothing."""


async def play_on_the_wire(case: WireCase, play: Play) -> list[Fault]:
    account = Account(play)
    play.begin()
    try:
        for step in case.inputs:
            await play.sleep_until(step.at)
            if step.at == case.ends_from:
                await anyio.sleep(LINGER_MS / 1000)  # The client may only just have read the rest.
                if play.adapter.reports:
                    return [Fault(case.rule, "the turn has ended", "no end yet", "input 2")]
            account.note(step)
            await play.give(step)
            if not await play.wait_for(lambda: not any(account.debts(case))):
                break
        else:
            if case.features and not await play.wait_for(lambda: bool(play.adapter.reports)):
                return [Fault(case.rule, "the turn goes on", "its end", "after the last frame")]
            await play.sleep_until(case.inputs[-1].at + LINGER_MS)
    finally:
        play.end()
    if account.has_cancelled and not account.calls("session/cancel"):
        raise NoCancel
    return [*account.faults(), *account.debts(case)]


class Account:
    def __init__(self, play: Play) -> None:
        self.has_cancelled = False
        self._heard = play.agent.heard
        self._requests: dict[object, Json] = {}
        self._withdrawn: dict[object, float] = {}  # when each was
        self._prompts = 0
        self._is_v2 = play.agent.protocol == 2

    def note(self, step: ClientInput) -> None:
        self._prompts += isinstance(step, Submit)
        self.has_cancelled |= isinstance(step, Cancel)
        for frame in step.frames if isinstance(step, Receive) else ():
            if isinstance(frame, dict) and frame.keys() >= {"id", "method"}:
                self._requests[frame["id"]] = frame
            elif isinstance(frame, dict) and frame.get("method") == "$/cancel_request":
                self._withdrawn[frame["params"]["requestId"]] = anyio.current_time()
            elif frame == BATCH:
                self._requests[None] = {"method": BATCH}  # Its one response has a null id.

    def calls(self, method: str) -> list[Heard]:
        return [each for each, frame in self._frames() if frame.get("method") == method]

    def debts(self, case: WireCase) -> Iterator[Fault]:
        """What the client has yet to write. Until a cancel, its user may take for ever."""
        if len(self.calls("session/prompt")) < self._prompts:
            yield Fault(case.rule, "no prompt", f"the prompt of turn {self._prompts}")
        if self.has_cancelled and not self.calls("session/cancel"):
            yield Fault("ACP-cancel-notification", "no session/cancel", "one")
        answered_ids = [frame["id"] for _, frame in self._frames() if "method" not in frame]
        for id, request in self._requests.items():
            place = "the batch" if id is None else f"request {quote(id)}"
            if id not in answered_ids and request["method"] != PERMISSION:
                yield Fault(case.rule, "no response", "an error", place)
            elif id not in answered_ids and self._is_called_off(id, self.has_cancelled):
                yield Fault("ACP-permission-cancelled", "no response", "`cancelled`", place)

    def faults(self) -> Iterator[Fault]:
        unanswered, is_cancelled = dict(self._requests), False
        for heard, frame in self._frames():
            seen, place = quote(frame), f"line {heard.line}"
            if "method" in frame:
                is_cancelled |= frame["method"] == "session/cancel"
                if frame["method"] == "session/cancel" and "id" in frame:
                    yield Fault("ACP-cancel-notification", seen, "no id", place)
            elif (request := unanswered.pop(frame["id"], None)) is None:
                yield Fault("ACP-respond", seen, "no response, as none is owed", place)
            elif request["method"] == BATCH:
                if object_at(frame, "error").get("code") != f.INVALID_REQUEST:
                    yield Fault("ACP-no-batch", seen, f"error {f.INVALID_REQUEST}", place)
            elif request["method"] != PERMISSION:
                if object_at(frame, "error").get("code") != METHOD_NOT_FOUND:
                    yield Fault("ACP-unknown-method", seen, f"error {METHOD_NOT_FOUND}", place)
            elif self._is_wrongly_answered(frame, heard, is_cancelled):
                yield Fault("ACP-permission-cancelled", seen, "`cancelled`", place)

    def _is_called_off(self, id: object, is_cancelled: bool) -> bool:
        return id in self._withdrawn if self._is_v2 else is_cancelled

    def _is_wrongly_answered(self, response: Json, heard: Heard, is_cancelled: bool) -> bool:
        """An answer that came ahead of the cancel, or in v2 of the withdrawal, may be any."""
        if fits(f.permission_answer(response["id"], None), response):
            return False
        if self._is_v2:
            return heard.time > self._withdrawn.get(response["id"], inf)
        gave_up = fits(f.error(response["id"], code=REQUEST_CANCELLED), response)
        return is_cancelled and not (gave_up and response["id"] in self._withdrawn)

    def _frames(self) -> list[tuple[Heard, Json]]:
        return [(each, each.frame) for each in self._heard if isinstance(each.frame, dict)]
