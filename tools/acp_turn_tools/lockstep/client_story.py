"""Gives the client's part of an untimed run a clock, and so makes a script of it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

from acp_turn_model.common.dialects import DIALECTS
from acp_turn_model.common.vocabulary import REQUEST_CANCELLED
from acp_turn_model.language.domains import Frame
from acp_turn_model.language.interpreter import Moment
from acp_turn_model.language.spec import Spec
from acp_turn_model.timed import frames, script
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.timed.machine import NoRule
from acp_turn_model.timed.script import ClientInput, Json
from acp_turn_model.timed.versions import CLIENTS, client_model

GAP_MS = 500
USAGE = frames.usage(100, 20)
METERED = frames.in_dialect(next(d for d in DIALECTS if d.means == "usage"), USAGE)
# The answer to this occupies the writer, so that a prompt stays in the queue.
BLOCKER = frames.request("blocker", "_example/unknown")
# This occupies the update callback, and leaves no trace in the outcome.
FILLER = frames.update("session_info_update", title="A session")
WRITE_STEPS = ("end_prompt", "write")
TIMER_STEPS = {f"{timer}_expires": timer for timer in ("wall", "idle", "grace", "drain")}


def timed_client(design: Spec, inputs: Sequence[ClientInput] = ()) -> TimedClient:
    model = CLIENTS[design.protocol](design.client, design.durations._asdict())
    for step in inputs:
        model.apply(step)
    return model


def run_out(inputs: Sequence[ClientInput], **options: Any) -> list[ClientInput]:
    """The script, with a last wait if the intended client still has a timer running."""
    model = client_model(**options)
    for step in inputs:
        model.apply(step)
    last_input = model.now
    while timers := model.deadlines():
        model.apply(script.Wait(timers[0][0]))
    return [*inputs, script.Wait(model.now)] if model.now > last_input else list(inputs)


def client_scripts(
    kind: type["Director"], design: Spec, moments: Sequence[Moment]
) -> Iterator[list[ClientInput]]:
    """Ways to play the run, the plainest first. The caller checks which of them keep to it.

    A run stops where its property breaks, which may be before anything shows. So each way has an
    ending: the agent answers, or the timers run out, or everything that is pending happens.
    """
    endings = (kind.answer, None, kind.play_on)
    for holds_writes, holds_tasks, ending in product((False, True), (False, True), endings):
        director = kind(design, moments, holds_writes, holds_tasks)
        with suppress(NoRule):  # The script ends on the input that the design cannot take.
            for index, moment in enumerate(moments):
                director.play(moment, moments[index + 1 :])
            if ending:
                ending(director)
        yield run_out(director.inputs, protocol=design.protocol)


class Director:
    """Writes the script a step at a time, and asks the design's timed model where that has led."""

    def __init__(
        self, design: Spec, moments: Sequence[Moment], holds_writes: bool, holds_tasks: bool
    ) -> None:
        self.design = design
        self.holds_writes, self.holds_tasks = holds_writes, holds_tasks
        self.handlers_resist = any(each.step.procedure == "decide_late" for each in moments)
        self.inputs: list[ClientInput] = [script.Writes(0, "stall")] if holds_writes else []
        self.model = timed_client(design, self.inputs)
        self.queue_length = 0
        self.has_wall = False

    def play(self, moment: Moment, rest: Sequence[Moment]) -> None:
        if not self.holds_writes and len(moment.after["queue"]) > self.queue_length:
            self._settle_fate(moment, rest)
        self.queue_length, self.has_wall = len(moment.after["queue"]), moment.after["has_wall"]
        model, at, method = self.model, self._soon(), moment.step.procedure
        argument = next(iter(moment.step.arguments), "")
        turns = list(model.turns)
        answered = [id for id, each in model.handlers.items() if each not in model.permissions]
        match method:
            case "submit":
                self._submit(at if turns or model.now else 0, rest)
            case _ if method in TIMER_STEPS:
                self._expire(TIMER_STEPS[method], turns[-1:])
            case "leftover_expires":
                self._expire(argument, turns[:-1])
            case "user_cancels" | "user_cancels_earlier":
                self._add(script.Cancel(at, turns[-1 if method == "user_cancels" else 0]))
            case "abort":
                self._add(script.Abort(at))
            case "decide" if model.permissions:
                self._add(script.Decide(at, model.permissions[0].request["id"], "allow_once-1"))
            case "decide_late" if answered:
                self._add(script.Decide(at, answered[0], "allow_once-1"))
            case "tasks_end" if self.holds_tasks:
                self._add(script.Release(at, turns[-1]))
            case "callback_returns" if self.holds_tasks:
                self._add(script.Release(at, turns[-1], once=True))
            case "start_prompt" | "end_prompt" | "write" if self.holds_writes:
                if model.writing and model.writing.frame.get("id") == BLOCKER["id"]:
                    self._add(script.Writes(at, "finish_one"))
                if argument:
                    self._add(
                        script.Writes(at, "fail_one" if argument == "failed" else "finish_one")
                    )
            case "client_reads" if moment.frame:
                self._read(at, moment.frame)
            case "output_ends":
                self._add(script.EndOutput(at))

    def answer(self) -> None:
        turn = self.model.prompted.get(frames.prompt_id(max(self.model.turns, default=0)))
        if turn and turn in self.model.unanswered:
            triggered = self.model.machine.variables["trigger"] != "none"
            answer = frames.answer(
                turn.number, "cancelled" if triggered else "end_turn", usage=USAGE
            )
            self._add(script.Receive(self._soon(), (answer,)))

    def play_on(self) -> None:
        """Pass a wall deadline that the story set but did not reach, and release every write."""
        if self.has_wall and self.model.turn.options.wall is None:
            self._set_deadline("wall", self.model.turn.options)
        for step in run_out(self.inputs, protocol=self.design.protocol)[len(self.inputs) :]:
            self._add(step)
        if self.holds_writes:
            self._add(script.Writes(self._soon(), "flow"))

    def _add(self, step: ClientInput) -> None:
        self.inputs.append(step)
        self.model.apply(step)

    def _soon(self) -> int:
        """A time for the next input, before any timer fires."""
        now = self.model.now
        return now + min([GAP_MS, *((due - now) // 2 for due, _, _ in self.model.deadlines())])

    def _settle_fate(self, moment: Moment, rest: Sequence[Moment]) -> None:
        """A write that is not held ends at once, so its result is chosen before it is queued."""
        ahead = self.queue_length + bool(moment.after["writing_prompt"])
        results = [each.step.arguments[0] for each in rest if each.step.procedure in WRITE_STEPS]
        fails = "failed" in results[ahead : ahead + 1]
        if fails != (self.model.write_mode == "fail"):
            at = self._soon() if self.inputs else 0
            self._add(script.Writes(at, "fail" if fails else "flow"))

    def _submit(self, at: int, rest: Sequence[Moment]) -> None:
        events = (firing.event for each in rest for firing in each.firings)
        if self.holds_writes and next(events, None) != "prompt_started":
            self._add(script.Receive(at, (BLOCKER,)))
        submit = script.Submit(at, cleanup=self.design.durations.cleanup)
        self._add(replace(submit, on_update="resists") if self.holds_tasks else submit)
        if self.holds_tasks:
            self._add(script.Receive(at, (FILLER,)))

    def _expire(self, timer: str, turns: list[int]) -> None:
        """Wait for this timer of one of these turns."""
        turn = next(
            (t for name, t in self.model.timers if name == timer and t.number in turns), None
        )
        if turn and timer in ("wall", "idle"):
            self._set_deadline(timer, turn.options)
        for due, name, owner in self.model.deadlines():
            if turn and (name, owner.number) == (timer, turn.number):
                self._add(script.Wait(due))

    def _set_deadline(self, timer: str, submit: script.Submit) -> None:
        """Go back and give a turn a deadline that falls just after all that has happened since."""
        length: dict[str, Any] = {timer: self._soon() - submit.at}
        self.inputs = [replace(submit, **length) if s is submit else s for s in self.inputs]
        self.model = timed_client(self.design, self.inputs)

    def _read(self, at: int, frame: Frame) -> None:
        id = f"ask-{len(self.inputs)}"
        if frame.kind == "permission_request":
            self._add(script.Receive(at, (frames.permission_request(id),)))
            if self.handlers_resist:
                self._add(script.Resist(at, id))
        elif frame.kind == "withdrawal":
            asked = [each.request["id"] for each in self.model.permissions]
            self._add(script.Receive(at, (frames.cancel_request([*asked, id][0]),)))
        elif frame.kind.endswith("answer"):
            self._add(script.Receive(at, (self._answer(frame),)))
        else:
            open_tools = self.model.turn.evidence.open_tools if self.model.turns else []
            self._add(script.Receive(at, tuple(updates_for(frame.kind, open_tools))))

    def _answer(self, frame: Frame) -> Json:
        body: Json = {"usage": USAGE} if frame.kind == "answer" else {}
        if frame.cause != "none":
            body["_meta"] = frames.snapshot(frame.cause)
        number = list(self.model.turns)[frame.turn - 1]
        if not frame.answer.startswith("error"):
            return frames.answer(number, frame.answer, **body)
        code = REQUEST_CANCELLED if frame.answer == "error_cancelled" else frames.INTERNAL_ERROR
        return frames.error(frames.prompt_id(number), code=code, message="It failed", data=body)


def updates_for(kind: str, open_tools: list[str]) -> list[Json]:
    """Real updates for one of the kinds that the client's table knows."""
    return {
        "content": [frames.say("Working.")],
        "metered": [frames.update("agent_message_chunk", content=frames.text(""), _meta=METERED)],
        "occupancy": [frames.occupancy()],
        "spend": [frames.update("token_usage", usage=USAGE)],
        "tool_open": [frames.tool_call(f"t{len(open_tools) + 1}", status="in_progress")],
        "tools_closed": [frames.tool_update(id, status="completed") for id in open_tools or ["t1"]],
    }[kind]
