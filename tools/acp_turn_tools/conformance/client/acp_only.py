"""`--acp-only`: cases that are judged from the wire alone, by ACP's own MUSTs and SHOULDs.

ACP leaves a client many choices, so no model says which frame must come. The judge keeps an
account of the agent's requests instead, and asks only what ACP asks of each.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from acp_turn.rpc.framing import METHOD_NOT_FOUND, Json
from acp_turn.wire.common import object_at
from acp_turn_model.common.vocabulary import REQUEST_CANCELLED
from acp_turn_model.timed import frames as f
from acp_turn_model.timed.script import Cancel, ClientInput, Receive, Submit
from acp_turn_tools.conformance.client.play import LINGER_MS, Play
from acp_turn_tools.conformance.client.scripted_agent import Heard
from acp_turn_tools.conformance.client.wording import finding
from acp_turn_tools.findings import Finding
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
from acp_turn_tools.vectors.difference import quote

PERMISSION = "session/request_permission"
END_TURN, CANCELLED = f.answer(1, "end_turn"), f.answer(1, "cancelled")
PROBE = unknown_request("probe")  # Its response shows that the client still reads.


@dataclass(frozen=True)
class WireCase:
    rule: str  # what it is about, and what a client that falls silent in it breaks
    inputs: list[ClientInput]


def cancelled(before: list[Json], after: list[Json]) -> list[ClientInput]:
    return [*answered(*before), Cancel(1000, 1), agent(1500, *after), agent(2000, CANCELLED)]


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


class NoCancel(Exception):
    """The client sent no `session/cancel`, which ACP does not demand, so the case shows nothing."""


async def play_on_the_wire(case: WireCase, play: Play) -> list[Finding]:
    account = Account(play)
    play.begin()
    try:
        for step in case.inputs:
            await play.sleep_until(step.at)
            account.note(step)
            await play.give(step)
            if not await play.wait_for(lambda: not any(account.debts(case))):
                break
        else:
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
        self._withdrawn: list[object] = []
        self._prompts = 0

    def note(self, step: ClientInput) -> None:
        self._prompts += isinstance(step, Submit)
        self.has_cancelled |= isinstance(step, Cancel)
        for frame in step.frames if isinstance(step, Receive) else ():
            if isinstance(frame, dict) and frame.keys() >= {"id", "method"}:
                self._requests[frame["id"]] = frame
            elif isinstance(frame, dict) and frame.get("method") == "$/cancel_request":
                self._withdrawn.append(frame["params"]["requestId"])

    def calls(self, method: str) -> list[Heard]:
        return [each for each, frame in self._frames() if frame.get("method") == method]

    def debts(self, case: WireCase) -> Iterator[Finding]:
        """What the client has yet to write. Until a cancel, its user may take for ever."""
        if len(self.calls("session/prompt")) < self._prompts:
            yield finding(case.rule, "no prompt", f"the prompt of turn {self._prompts}")
        if self.has_cancelled and not self.calls("session/cancel"):
            yield finding("ACP-cancel-notification", "no session/cancel", "one")
        answered_ids = [frame["id"] for _, frame in self._frames() if "method" not in frame]
        for id, request in self._requests.items():
            place = f"request {quote(id)}"
            if id not in answered_ids and request["method"] != PERMISSION:
                yield finding(case.rule, "no response", "an error", place)
            elif id not in answered_ids and self.has_cancelled:
                yield finding("ACP-permission-cancelled", "no response", "`cancelled`", place)

    def faults(self) -> Iterator[Finding]:
        unanswered, is_cancelled = dict(self._requests), False
        for heard, frame in self._frames():
            seen, place = quote(frame), f"line {heard.line}"
            if "method" in frame:
                is_cancelled |= frame["method"] == "session/cancel"
                if frame["method"] == "session/cancel" and "id" in frame:
                    yield finding("ACP-cancel-notification", seen, "no id", place)
            elif (request := unanswered.pop(frame["id"], None)) is None:
                yield finding("ACP-respond", seen, "no response, as none is owed", place)
            elif request["method"] != PERMISSION:
                if object_at(frame, "error").get("code") != METHOD_NOT_FOUND:
                    yield finding("ACP-unknown-method", seen, f"error {METHOD_NOT_FOUND}", place)
            elif is_cancelled and not self._ends_as_cancelled(frame):
                yield finding("ACP-permission-cancelled", seen, "`cancelled`", place)

    def _ends_as_cancelled(self, response: Json) -> bool:
        gave_up = fits(f.error(response["id"], code=REQUEST_CANCELLED), response)
        is_withdrawn = gave_up and response["id"] in self._withdrawn
        return is_withdrawn or fits(f.permission_answer(response["id"], None), response)

    def _frames(self) -> list[tuple[Heard, Json]]:
        return [(each, each.frame) for each in self._heard if isinstance(each.frame, dict)]
