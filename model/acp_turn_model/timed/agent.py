"""The agent's table with a clock, ids and token counts, for a connection with one session."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from acp_turn_model.common.caps import AGENT_CAPS, Caps
from acp_turn_model.common.vocabulary import (
    AGENT_GRACE_MS,
    FINAL_TOOL_STATUSES,
    SNAPSHOT_KEY,
)
from acp_turn_model.language.rules import Table
from acp_turn_model.timed import agent_script, frames
from acp_turn_model.timed.agent_engine import TimedEngine
from acp_turn_model.timed.agent_script import SetUp
from acp_turn_model.timed.base import QueuedFrame, Timed
from acp_turn_model.timed.machine import NoRule
from acp_turn_model.timed.reading import member, whole
from acp_turn_model.timed.script import Json
from acp_turn_model.v1.agent import AGENT, MAPPING, NO_PROMPT, RESTING

RESOURCE_NOT_FOUND = -32002
LAST_WRITE_MS = 5250  # after the client's output has ended
OPTIONAL_COUNTS = ("cachedReadTokens", "cachedWriteTokens", "thoughtTokens")


@dataclass
class ServedPrompt:
    """A prompt that started the engine, and what the client has been told about it."""

    number: int
    request_id: frames.Id
    blocks: list[Json]
    engine: TimedEngine
    tool_is_open: dict[str, bool] = field(default_factory=dict)
    requests: list[str] = field(default_factory=list)  # those that have not been dropped
    reported: dict[str, int] = field(default_factory=dict)  # the sum of its `token_usage` updates

    @property
    def open_tools(self) -> list[str]:
        return [id for id, is_open in self.tool_is_open.items() if is_open]


class TimedAgent(Timed):
    """`limits` may have `max_total_turns`, `max_total_tokens`, `token_budget` and `max_depth`."""

    intended = AGENT
    tool_updates = ("tool_call", "tool_call_update")
    permission_request = staticmethod(frames.permission_request)

    def __init__(
        self,
        table: Table | None = None,
        limits: Mapping[str, int] | None = None,
        set_up: SetUp = "plain",
        caps: Caps | None = None,
    ) -> None:
        super().__init__(table, caps)
        self.limits = limits or {}
        self.set_up = set_up
        self.initialized = set_up != "none"
        self.reports_usage = set_up == "token_usage"
        self.turns: list[ServedPrompt] = []
        self.other_sessions = 0
        self.requests = 0
        self.failures = 0
        self.awaited: set[str] = set()
        self.replies: dict[str, str] = {}  # what became of each of the engine's requests
        self.timers: dict[str, int] = {}  # when `grace` and `last_write` are due, if they run
        self.connected = True
        self._close_id: frames.Id = 0
        self._cancel_raised = False
        self._prepare()

    def apply(self, step: agent_script.AgentInput) -> None:
        self.firings = 0
        for due, timer in sorted((due, timer) for timer, due in self.timers.items()):
            if due <= step.at and timer in self.timers:
                self.now = self.timers.pop(timer)
                getattr(self, f"_expire_{timer}")()
                self._settle()
        self.now = step.at
        getattr(self, f"_on_{step.do}")(step)
        self._settle()

    def view(self) -> Json:
        sent = map(frames.request_id, range(1, self.requests + 1))
        view = {
            "frames": self._frames(),
            "engines": [
                {"told_to_stop": engine.told_to_stop, "child_causes": engine.child_causes}
                for engine in (turn.engine for turn in self.turns)
            ],
            "replies": dict.fromkeys(sent, "waiting") | self.replies,
            "failures_logged": self.failures,
            "serving": self.connected or self.engine_runs,
            "prompts": [turn.blocks for turn in self.turns],
            "timers_left": 0,
            **self._caps_view(AGENT_CAPS),
        }
        is_forgotten = self.machine.state in RESTING and not self._has_session(frames.SESSION)
        return view if is_forgotten or not self.connected else {"phase": self.machine.state} | view

    @property
    def turn(self) -> ServedPrompt:
        if not self.turns:
            raise NoRule("an output needs a turn, and there is none")
        return self.turns[-1]

    @property
    def engine_runs(self) -> bool:
        return bool(self.turns and self.turn.engine.workers)

    # What follows from an event by itself

    def _happen(self, event: str, subject: Any = None, /, **fields: str) -> None:
        self._fire(event, subject, **fields)
        while self._cancel_raised:
            self._cancel_raised = False
            self._fire("cancel")
        if self.machine.variables["close_request"] == "pending" and self.machine.state in NO_PROMPT:
            self._fire("close_due")
        if self.machine.state == "cancelling":
            self.timers.setdefault("grace", self.now + AGENT_GRACE_MS)
        else:
            self.timers.pop("grace", None)

    def _settle(self) -> None:
        if not self.connected:
            return
        self._write()
        unwritten = [each.turn for each in (self.writing, *self.queue) if each]
        if self.machine.state in MAPPING and self.turn.number not in unwritten:
            self._cite("P-agent-updates-first")
            self._happen("flushed")
            self._write()
        if not (self.output_open or self.writing) and self.machine.state in NO_PROMPT:
            self._expire_last_write()

    def _expire_grace(self) -> None:
        self._cite("P-agent-in-grace")
        self._drop_requests()
        self._happen("grace_expired")

    def _expire_last_write(self) -> None:
        self._cite("P-agent-exits")
        self.timers.pop("last_write", None)
        self.connected, self.writing = False, None

    # The client's inputs

    def _read(self, message: Json) -> None:
        if "method" not in message:
            has_error = message.get("error") is not None
            self._settle_request(message["id"], "error" if has_error else "result")
        elif "id" in message:
            self._read_request(message)
        else:
            self._read_notification(message["method"], member(message, "params", dict) or {})

    def _has_session(self, id: object) -> bool:
        is_open = self.set_up != "none" and self.machine.variables["close_request"] == "none"
        return is_open and id == frames.SESSION

    def _read_notification(self, method: str, params: Json) -> None:
        if method == "$/cancel_request":
            self._read_cancel_request(whole(params.get("requestId")))
        elif method != "session/cancel":
            self._cite("P-agent-other-notification", "ACP-respond")
        elif self._has_session(params.get("sessionId")):
            self._happen("cancel")
        else:
            self._cite("P-agent-stray-cancel")

    def _read_cancel_request(self, id: object) -> None:
        if self._is_the_prompt(id):
            self._cite("ACP-cancel-request")
            self._happen("cancel_request")
        else:
            self._cite("P-agent-stray-cancel")

    def _is_the_prompt(self, id: object) -> bool:
        is_served = bool(self.turns) and self._has_session(frames.SESSION)
        return is_served and type(id) in (int, str) and id == self.turn.request_id

    def _read_request(self, request: Json) -> None:
        id, params = request["id"], member(request, "params", dict) or {}
        if request["method"] == "initialize":
            self._initialize(id, params)
        elif self.initialized:
            self._serve(request, params)
        else:
            self._respond(frames.error(id, code=frames.INVALID_REQUEST), "ACP-initialize-first")

    def _initialize(self, id: frames.Id, params: Json) -> None:
        self.initialized = True
        self._respond(frames.result(id, protocolVersion=1))

    def _serve(self, request: Json, params: Json) -> None:
        id, method, session = request["id"], request["method"], member(params, "sessionId", str)
        if method == "session/new":
            self._open_session(id, params)
        elif method not in ("session/prompt", "session/close"):
            self._respond(frames.error(id, code=frames.METHOD_NOT_FOUND), "ACP-unknown-method")
        elif session is None:
            self._refuse_params(id)
        elif method == "session/prompt" and self._has_session(session):
            self._take_prompt(request)
        elif method == "session/prompt":
            self._refuse_session(id, session)
        elif self._has_session(session):
            self._close_id = id
            self._happen("close")
        else:
            self._respond(frames.result(id), "ACP-close-unknown")

    def _open_session(self, id: frames.Id, params: Json) -> None:
        """A script cannot name the new session, so it stays idle."""
        if not is_opening(params):
            self._respond(frames.error(id, code=frames.INVALID_PARAMS))
        elif self.other_sessions + self._has_session(frames.SESSION) >= self.caps["sessions"]:
            self._respond(frames.error(id, code=frames.INVALID_REQUEST), "P-agent-caps")
        else:
            self.other_sessions += 1
            self._respond(frames.result(id))

    def _take_prompt(self, request: Json) -> None:
        blocks = member(request["params"], "prompt", list)
        if self.machine.state in RESTING and (blocks is None or not all(map(is_block, blocks))):
            self._refuse_params(request["id"])
        else:
            self._happen("prompt", request)

    def _refuse_params(self, id: frames.Id) -> None:
        self._respond(frames.error(id, code=frames.INVALID_PARAMS), "P-agent-bad-params")

    def _refuse_session(self, id: frames.Id, session: str) -> None:
        refusal = frames.error(id, code=RESOURCE_NOT_FOUND, data={"sessionId": session})
        self._respond(refusal, "ACP-unknown-session")

    def _respond(self, response: Json, *clauses: str) -> None:
        """Queue a response that no rule of the table has a part in."""
        self._cite(*clauses, "ACP-respond")
        self.queue.append(QueuedFrame(response, [*clauses, "ACP-respond"], 0))

    def _output_ended(self) -> None:
        self.timers["last_write"] = self.now + LAST_WRITE_MS
        for number in range(1, self.requests + 1):
            self.replies.setdefault(frames.request_id(number), "lost")
        self._happen("output_ended")

    # The engine's requests

    def _settle_request(self, id: str, reply: str) -> None:
        if id in self.awaited:
            self.replies.setdefault(id, reply)

    def _write_began(self, outgoing: QueuedFrame) -> None:
        if _is_request(outgoing.frame):
            self.awaited.add(outgoing.frame["id"])

    def _write_ended(self, outgoing: QueuedFrame, result: str) -> None:
        if result == "failed" and _is_request(outgoing.frame):
            self._settle_request(outgoing.frame["id"], "lost")

    def _on_give_up(self, step: agent_script.GiveUp) -> None:
        if step.request in map(frames.request_id, range(1, self.requests + 1)):
            self._drop_request(step.request)
            self.replies.setdefault(step.request, "given up")

    def _drop_requests(self) -> None:
        for id in self.turn.requests.copy():
            self._drop_request(id)

    def _drop_request(self, id: str) -> None:
        if id in self.turn.requests and id not in self.replies:
            self.turn.requests.remove(id)
            self._happen("request_dropped", id)

    # The engine's inputs

    def _on_emit(self, step: agent_script.Emit) -> None:
        self._output(step.turn, frames.notification("session/update", update=step.update))

    def _on_ask(self, step: agent_script.Ask) -> None:
        self._output(step.turn, self.permission_request(frames.request_id(self.requests + 1)))

    def _output(self, turn: int, frame: Json) -> None:
        if 1 <= turn <= len(self.turns):
            age = "current" if turn == self.turn.number else "earlier"
            self._happen("engine_output", frame, turn=age)

    def _on_spend(self, step: agent_script.Spend) -> None:
        if not self.engine_runs:
            return
        if self.machine.state == "abandoned":
            self._cite("P-agent-no-late-call")
            if not step.goes_on:
                self._stop_worker("cancelled")
        elif self.turn.engine.call_model(step):
            self._report_usage()
        elif not step.goes_on:
            self._stop_worker(None)

    def _report_usage(self) -> None:
        usage, reported = dict(self.turn.engine.usage), self.turn.reported
        if self.reports_usage and usage != reported:
            news = {name: count - reported.get(name, 0) for name, count in usage.items()}
            self._cite("P-agent-token-usage")
            update = frames.update("token_usage", usage=news)
            self.queue.append(QueuedFrame(update, ["P-agent-token-usage"], self.turn.number))
            self.turn.reported = usage

    def _on_delegate(self, _: agent_script.Delegate) -> None:
        if self.engine_runs:
            self.turn.engine.delegate()

    def _on_stop(self, step: agent_script.Stop) -> None:
        if self.engine_runs:
            self._stop_worker(step.cause)

    def _stop_worker(self, cause: str | None) -> None:
        if cause == "error":
            self.failures += 1
            if self.turn.engine.told_to_stop:
                self._cite("ACP-abort-not-error")
        if root_cause := self.turn.engine.stop_worker(cause):
            self._drop_requests()
            self._happen("engine_stopped", cause=root_cause)

    # Outputs

    def _do_start_engine(self, prompt: Json) -> None:
        engine, blocks = TimedEngine(self.limits, self._cite), prompt["params"]["prompt"]
        self.turns.append(ServedPrompt(len(self.turns) + 1, prompt["id"], blocks, engine))

    def _do_stop_engine(self, _: object) -> None:
        self.turn.engine.told_to_stop = True

    def _do_raise_cancel(self, _: object) -> None:
        self._cancel_raised = True

    def _do_refuse(self, prompt: Json) -> None:
        self._send(frames.error(prompt["id"], code=frames.INVALID_REQUEST), 0)

    def _do_answer_close(self, _: object) -> None:
        self._send(frames.result(self._close_id), 0)

    def _do_withdraw_request(self, id: str) -> None:
        self._send(frames.cancel_request(id), self.turn.number)

    def _do_send(self, frame: Json) -> None:
        self._send(frame, self.turn.number)
        if not _is_request(frame):
            self._note_tool(frame["params"]["update"])
            return
        self.requests += 1
        self.turn.requests.append(frame["id"])
        if not self.output_open:
            self.replies[frame["id"]] = "lost"

    def _note_tool(self, update: Json) -> None:
        """A call that has had a final status does not open again."""
        id, tools = member(update, "toolCallId", str), self.turn.tool_is_open
        if update.get("sessionUpdate") in self.tool_updates and id is not None:
            is_final = member(update, "status", str) in FINAL_TOOL_STATUSES
            tools[id] = tools.get(id, True) and not is_final

    def _do_close_tools(self, _: object) -> None:
        for id in self.turn.open_tools:
            closing = frames.tool_update(id, status=self._closing_status())
            self._send(closing, self.turn.number, "P-agent-closes-tools")

    def _closing_status(self) -> str:
        return "failed"

    def _answer_frame(self, answer: str, body: Json) -> Json:
        self._cite("ACP-answer")
        if answer == "error":
            return frames.error(self.turn.request_id, code=frames.INTERNAL_ERROR, data=body)
        self._cite("ACP-stop-reason")
        return frames.result(self.turn.request_id, stopReason=answer, **body)

    def _do_send_answer(self, _: object, answer: str) -> None:
        usage = self.turn.engine.usage
        snapshot = {
            "last_stop_reason": self.machine.variables["cause"],
            "engine_running": self.engine_runs or None,
        }
        body = {
            "usage": dict.fromkeys(OPTIONAL_COUNTS) | usage if usage else None,
            "_meta": {SNAPSHOT_KEY: snapshot},
        }
        frame = self._answer_frame(answer, body)
        self._send(frame, 0, "P-agent-usage" if usage else "P-agent-no-usage", "P-agent-snapshot")
        if self.engine_runs:
            self._cite("P-agent-engine-running")
            self.queue[-1].rests_on.append("P-agent-engine-running")
        else:
            mapped_by = [rule.id for rule in self.machine.fired if rule.dest in MAPPING][-1:]
            self.queue[-1].rests_on[:0] = mapped_by


def _is_request(frame: Json) -> bool:
    return "method" in frame and "id" in frame


def is_opening(params: Json) -> bool:
    """Whether these are fit to open a session with."""
    return isinstance(params.get("cwd"), str) and isinstance(params.get("mcpServers", []), list)


def is_block(block: object) -> bool:
    kind = member(block, "type", str)
    return kind is not None and (kind != "text" or member(block, "text", str) is not None)
