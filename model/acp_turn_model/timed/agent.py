"""The agent's table with ids, token counts and limits. It has no timers."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from acp_turn_model.language.rules import Table
from acp_turn_model.timed import agent_script, frames, script
from acp_turn_model.timed.base import QueuedFrame, Timed
from acp_turn_model.timed.evidence import COUNTS, Evidence
from acp_turn_model.timed.machine import NoRule
from acp_turn_model.timed.script import Json
from acp_turn_model.v1.agent import AGENT, MAPPING, RESTING


@dataclass
class Worker:
    """The root agent of a turn, or a child."""

    output_tokens: int = 0
    stopped_by: str | None = None


@dataclass
class Turn:
    number: int
    request_id: frames.Id
    told: Evidence = field(default_factory=lambda: Evidence(lambda _: None))
    workers: list[Worker] = field(default_factory=lambda: [Worker()])  # the innermost is last
    model_calls: int = 0
    usage: Counter[str] = field(default_factory=Counter)
    stopped_by: str | None = None  # the shared limit that refused a model call
    told_to_stop: bool = False
    child_causes: list[str] = field(default_factory=list)


class TimedAgent(Timed):
    """`limits` may have `max_total_turns`, `max_total_tokens`, `token_budget` and `max_depth`."""

    def __init__(self, table: Table = AGENT, limits: Mapping[str, int] | None = None) -> None:
        super().__init__(table)
        self.limits = limits or {}
        self.turns: list[Turn] = []  # those for which an engine was started
        self.requests = 0
        self.failures = 0
        self.awaited: set[str] = set()
        self.replies: dict[str, str] = {}  # what became of each of the engine's requests

    def apply(self, step: agent_script.AgentInput) -> None:
        self.now, self.firings = step.at, 0
        getattr(self, f"_on_{step.do}")(step)
        self._write()
        if self.machine.state in MAPPING and not self._is_flushing():
            self._cite("P-agent-updates-first")
            self._fire("flushed")
            self._write()

    def view(self) -> Json:
        return {
            "phase": self.machine.state,
            "frames": self._frames(),
            "engines": [
                {"told_to_stop": turn.told_to_stop, "child_causes": turn.child_causes}
                for turn in self.turns
            ],
            "replies": self.replies,
            "failures_logged": self.failures,
            "serving": self.output_open or self.machine.state not in RESTING or bool(self.writing),
        }

    @property
    def turn(self) -> Turn:
        if not self.turns:
            raise NoRule("an output needs a turn, and there is none")
        return self.turns[-1]

    @property
    def engine_runs(self) -> bool:
        return bool(self.turns and self.turn.workers)

    def _is_flushing(self) -> bool:
        return any(each and each.turn == self.turn.number for each in (self.writing, *self.queue))

    # The client's inputs

    def _on_receive(self, step: script.Receive) -> None:
        for frame in step.frames if self.output_open else ():
            if isinstance(frame, str):
                self._cite("P-framing")
            elif "method" not in frame:
                self._settle_request(frame["id"], "error" if "error" in frame else "result")
            elif frame["method"] == "session/prompt":
                self._read_prompt(frame)
            elif frame == frames.cancel():
                self._fire("cancel")
            elif frame["method"] == "$/cancel_request":
                self._cite("ACP-cancel-request")
                if self.turns and frame["params"]["requestId"] == self.turn.request_id:
                    self._fire("cancel")

    def _read_prompt(self, frame: Json) -> None:
        blocks = frame["params"]["prompt"]
        is_valid = isinstance(blocks, list) and all(
            b["type"] != "text" or "text" in b for b in blocks
        )
        if is_valid or self.machine.state not in RESTING:
            self._fire("prompt", frame)
        else:
            refusal = frames.error(frame["id"], code=frames.INVALID_PARAMS)
            self.queue.append(QueuedFrame(refusal, ["ACP-respond"], 0))

    def _on_end_output(self, _: script.EndOutput) -> None:
        """Nobody is left to cancel the turn, so the end of the client's output does."""
        if self.output_open:
            self.output_open = False
            self._fire("cancel")
            for number in range(1, self.requests + 1):
                self.replies.setdefault(frames.request_id(number), "lost")

    def _settle_request(self, id: str, reply: str) -> None:
        if id in self.awaited:
            self.replies.setdefault(id, reply)

    def _write_began(self, outgoing: QueuedFrame) -> None:
        if outgoing.frame.get("method") == "session/request_permission":
            self.awaited.add(outgoing.frame["id"])

    def _write_ended(self, outgoing: QueuedFrame, result: str) -> None:
        if result == "failed" and "id" in outgoing.frame:
            self._settle_request(outgoing.frame["id"], "lost")

    # The engine's inputs

    def _on_emit(self, step: agent_script.Emit) -> None:
        self._output(step.turn, frames.notification("session/update", update=step.update))

    def _on_ask(self, step: agent_script.Ask) -> None:
        self._output(step.turn, frames.permission_request(frames.request_id(self.requests + 1)))

    def _output(self, turn: int, frame: Json) -> None:
        if turn <= len(self.turns):
            age = "current" if turn == self.turn.number else "earlier"
            self._fire("engine_output", frame, turn=age)

    def _on_spend(self, step: agent_script.Spend) -> None:
        if not self.engine_runs:
            return
        turn, worker = self.turn, self.turn.workers[-1]
        if self._reached("token_budget", worker.output_tokens):
            worker.stopped_by = "token_budget"
        elif self._reached("max_total_turns", turn.model_calls):
            turn.stopped_by = turn.stopped_by or "max_total_turns"
        elif self._reached("max_total_tokens", turn.usage["totalTokens"]):
            turn.stopped_by = turn.stopped_by or "max_total_tokens"
        else:
            counts = {key: getattr(step, name, None) for name, key in COUNTS.items()}
            counts["totalTokens"] = step.input_tokens + step.output_tokens
            turn.usage.update({key: count for key, count in counts.items() if count is not None})
            turn.model_calls += 1
            worker.output_tokens += step.output_tokens
            return
        if not step.goes_on:
            self._stop_worker("done")

    def _on_delegate(self, _: agent_script.Delegate) -> None:
        if not self.engine_runs:
            return
        if self._reached("max_depth", len(self.turn.workers) - 1):
            self.turn.child_causes.append("depth_limit")
        else:
            self.turn.workers.append(Worker())

    def _on_stop(self, step: agent_script.Stop) -> None:
        if self.engine_runs:
            self._stop_worker(step.cause)

    def _reached(self, limit: str, spent: int) -> bool:
        if limit in self.limits:
            self._cite("P-agent-limits")
        return limit in self.limits and spent >= self.limits[limit]

    def _stop_worker(self, cause: str) -> None:
        """A limit that refused a model call outranks the worker's own account."""
        turn = self.turn
        if cause == "error":
            self.failures += 1
            if turn.told_to_stop:
                self._cite("ACP-abort-not-error")
            while len(turn.workers) > 1 and not turn.workers[-1].stopped_by:
                turn.workers.pop()  # The exception goes on to the parent.
        worker = turn.workers.pop()
        cause = turn.stopped_by or worker.stopped_by or cause
        if turn.workers and not turn.stopped_by:
            turn.child_causes.append(cause)
            return
        turn.workers.clear()
        self._fire("engine_stopped", cause=cause)

    # Outputs

    def _do_start_engine(self, prompt: Json) -> None:
        self.turns.append(Turn(len(self.turns) + 1, prompt["id"]))

    def _do_stop_engine(self, _: object) -> None:
        self.turn.told_to_stop = True

    def _do_refuse(self, prompt: Json) -> None:
        self._send(frames.error(prompt["id"], code=frames.INVALID_REQUEST), 0)

    def _do_send(self, frame: Json) -> None:
        self._send(frame, self.turn.number)
        if "id" not in frame:
            self.turn.told.add(frame["params"]["update"], self.now)
            return
        self.requests += 1
        if not self.output_open:
            self.replies[frame["id"]] = "lost"

    def _do_close_tools(self, _: object) -> None:
        for id in self.turn.told.open_tools:
            closing = frames.tool_update(id, status="failed")
            self._send(closing, self.turn.number, "P-agent-closes-tools")

    def _do_send_answer(self, _: object, answer: str) -> None:
        turn = self.turn
        body = {
            "usage": dict(turn.usage) or None,
            "_meta": frames.snapshot(self.machine.variables["cause"]),
        }
        if answer == "error":
            frame = frames.error(turn.request_id, code=frames.INTERNAL_ERROR, data=body)
        else:
            self._cite("ACP-stop-reason")
            frame = frames.result(turn.request_id, stopReason=answer, **body)
        mapped_by = [rule.id for rule in self.machine.fired if rule.dest in MAPPING][-1:]
        self._send(frame, 0, "P-agent-usage", "P-agent-snapshot")
        self.queue[-1].rests_on[:0] = mapped_by
