"""The timed agent on v2's table: it holds prompts, inserts them, and ends work with an idle.

It is our agent, so it inserts a prompt as soon as the session is free, and starts no work unasked.
"""

from collections.abc import Callable
from dataclasses import dataclass

from acp_turn_model.common.vocabulary import REQUEST_CANCELLED
from acp_turn_model.timed import frames, frames_v2
from acp_turn_model.timed.agent import TimedAgent, is_block, is_opening
from acp_turn_model.timed.machine import NoRule
from acp_turn_model.timed.reading import member, whole
from acp_turn_model.timed.script import Json
from acp_turn_model.v1.agent import RESTING
from acp_turn_model.v2.agent import AGENT

UNSUPPORTED_VERSION = -32022
BLOCK_TYPES = ("text", "resource_link")  # those that an agent takes without saying so
LONGEST_KEY = 255
ECHO_RESTS_ON = ("ACP-echo", "P-agent-inserts")


@dataclass(eq=False)
class HeldPrompt:
    request: Json
    key: str | None  # its `idempotencyKey`

    def repeats(self, other: "HeldPrompt") -> bool:
        return self is other or (self.key is not None and self.key == other.key)


class TimedAgentV2(TimedAgent):
    protocol = 2
    intended = AGENT
    tool_updates = ("tool_call_update", "tool_call_content_chunk")
    permission_request = staticmethod(frames_v2.permission_request)

    def _prepare(self) -> None:
        self.held: list[HeldPrompt] = []
        self.messages = 0
        self.reports_usage = True
        self.refuses_batches = self.initialized
        self._version_is_fixed = self.initialized
        self._message_for_key: dict[str | None, str] = {}

    def _happen(self, event: str, subject: object = None, /, **fields: str) -> None:
        super()._happen(event, subject, **fields)
        while self.held and self.machine.state in RESTING:
            super()._happen("insertion", self.held[0].request, work="now")

    # The client's inputs

    def _initialize(self, id: frames.Id, params: Json) -> None:
        offer = whole(params.get("protocolVersion"))
        offer = offer if type(offer) is int else 1
        if offer < 1:
            data = {"requested": offer, "supported": [1, 2]}
            self._respond(frames.error(id, code=UNSUPPORTED_VERSION, data=data), "ACP-negotiate")
        elif offer > 1:
            self.initialized = self.refuses_batches = True
            self._respond(frames.result(id, protocolVersion=2), "ACP-negotiate")
        elif self._version_is_fixed:
            self._respond(frames.error(id, code=frames.INVALID_REQUEST))
        else:
            raise NoRule("the script agrees on v1, so v2's table does not apply")

    def _serve(self, request: Json, params: Json) -> None:
        self._version_is_fixed = True
        if request["method"] == "session/resume":
            self._resume(request["id"], params)
        elif request["method"] != "session/list":
            super()._serve(request, params)
        elif params.get("cursor") is None:
            self._respond(frames.result(request["id"]))
        else:
            self._refuse_params(request["id"])

    def _resume(self, id: frames.Id, params: Json) -> None:
        """The agent stores nothing, so only an open session resumes, with nothing to replay."""
        session, cursor = member(params, "sessionId", str), params.get("replayFrom")
        if session is None or not (cursor is None or member(cursor, "type", str) == "start"):
            self._refuse_params(id)
        elif not self._has_session(session):
            self._refuse_session(id, session)
        elif not is_opening(params):
            self._refuse_params(id)
        else:
            if cursor:
                self._respond(frames.update("replay_complete"), "ACP-resume")
            self._happen("resume")
            self._respond(frames.result(id), "ACP-resume")

    def _take_prompt(self, request: Json) -> None:
        id, blocks = request["id"], member(request["params"], "prompt", list)
        key = request["params"].get("idempotencyKey")
        has_blocks = blocks and all(is_block(b) and b["type"] in BLOCK_TYPES for b in blocks)
        is_key = key is None or (isinstance(key, str) and 0 < len(key) <= LONGEST_KEY)
        if not (has_blocks and is_key):
            self._refuse_params(id)
        elif key is not None and key in self._message_for_key:
            self._respond(frames.result(id, messageId=self._message_for_key[key]), "ACP-retry")
        else:
            self._happen("prompt", HeldPrompt(request, key))

    def _read_cancel_request(self, id: object) -> None:
        if any(_is_named(each.request["id"], id) for each in self.held):
            self._cite("ACP-cancel-request")
            self._happen("cancel_request", id, prompt="held")
        elif self._is_the_prompt(id):
            self._happen("cancel_request", id, prompt="answered")
        else:
            self._cite("P-agent-stray-cancel")

    # Outputs

    def _take_held(self, is_wanted: Callable[[HeldPrompt], bool]) -> list[HeldPrompt]:
        """A prompt's retries share its fate."""
        wanted = list(filter(is_wanted, self.held))
        taken = [each for each in self.held if any(map(each.repeats, wanted))]
        self.held = [each for each in self.held if each not in taken]
        return taken

    def _do_hold(self, prompt: HeldPrompt) -> None:
        self.held.append(prompt)

    def _do_insert(self, _: object) -> None:
        """These frames and `running` are not the engine's, so its idle does not wait for them."""
        if not self.held:
            raise NoRule("the output insert has no held prompt to act on")
        first = self.held[0]
        self.messages += 1
        id = self._message_for_key[first.key] = frames_v2.message_id(self.messages)
        blocks = first.request["params"]["prompt"]
        self._send(frames.update("user_message", messageId=id, content=blocks), 0, *ECHO_RESTS_ON)
        for each in self._take_held(first.repeats):
            clause = "ACP-ack" if each is first else "ACP-retry"
            self._send(frames.result(each.request["id"], messageId=id), 0, clause)

    def _do_drop_held(self, id: object, which: str) -> None:
        taken = self._take_held(lambda each: which == "all" or _is_named(each.request["id"], id))
        for each in taken:
            self._send(frames.error(each.request["id"], code=REQUEST_CANCELLED), 0, "ACP-drop-held")

    def _do_report(self, _: object, state: str) -> None:
        self._send(frames_v2.state(state), 0, *["ACP-running"] if state == "running" else [])

    def _closing_status(self) -> str:
        return "cancelled" if self.machine.variables["cause"] == "cancelled" else "failed"

    def _answer_frame(self, answer: str, body: Json) -> Json:
        self._cite("ACP-idle", "ACP-stop-reason")
        error = {"error": {"code": frames.INTERNAL_ERROR}} if answer == "error" else {}
        return frames_v2.idle(answer, **body, **error)


def _is_named(request_id: object, named: object) -> bool:
    return type(named) in (int, str) and named == request_id
