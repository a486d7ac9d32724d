"""The client's table with a clock. `apply` takes a script's inputs, and `view` is what shows."""

from collections import deque
from collections.abc import Mapping
from math import ceil

from acp_turn_model.common.caps import CLIENT_CAPS, Caps
from acp_turn_model.common.mapping_rules import MAPPING
from acp_turn_model.common.vocabulary import (
    HOUSEKEEPING_UPDATES,
    LONGEST_DRAIN_MS,
    REQUEST_CANCELLED,
    TIMERS,
)
from acp_turn_model.language.rules import Table
from acp_turn_model.timed import frames, script
from acp_turn_model.timed.base import QueuedFrame, Timed
from acp_turn_model.timed.client_records import Permission, TimedTurn
from acp_turn_model.timed.evidence import Answer, Evidence
from acp_turn_model.timed.machine import NoRule
from acp_turn_model.timed.reading import member, whole
from acp_turn_model.timed.script import Json
from acp_turn_model.v1.client import CLIENT

# The subject of an event in which the connection fails. A seal on such an event records it.
CONNECTION_FAILURE = object()


class TimedClient(Timed):
    """`durations` replaces the grace and drain that each turn would work out from its budget."""

    intended = CLIENT
    evidence_kind = Evidence
    housekeeping = HOUSEKEEPING_UPDATES

    def __init__(
        self,
        table: Table | None = None,
        durations: Mapping[str, int] | None = None,
        *,
        permission_handler: bool = True,
        caps: Caps | None = None,
    ) -> None:
        super().__init__(table, caps)
        self.durations = durations or {}
        self.permission_handler = permission_handler
        self.submissions = 0
        self.turns: dict[int, TimedTurn] = {}  # those that were not refused
        self.cancelled: set[int] = set()
        self.instant: float = 0  # `now`, exactly: half of an odd `cleanup` is no whole number
        self.timers: dict[tuple[str, TimedTurn], float] = {}  # each with the time it was armed
        self.prompted: dict[str, TimedTurn] = {}  # by request id, from the first byte of the prompt
        self.unanswered: set[TimedTurn] = set()  # those whose prompt has had no response
        self.permissions: list[Permission] = []  # those not yet answered
        self.asking: list[Permission] = []  # those whose handler runs
        self.late_frames = [0]  # before the first turn, and after each
        self.late_dropped = [0]
        self.late_bytes = 0  # since the last turn began
        self._prepare()

    def apply(self, step: script.ClientInput) -> None:
        self.firings = 0
        if not (isinstance(step, script.Receive) and step.stalled):
            self._advance(step.at)
        elif any(due <= step.at for due, _, _ in self.deadlines()):
            self._cite("P-tie-answer")
        self.instant = self.now = step.at
        getattr(self, f"_on_{step.do}")(step)
        self._settle()
        self._advance(step.at)

    def view(self) -> Json:
        numbers = range(1, self.submissions + 1)
        return {
            "phase": self.machine.state,
            "frames": self._frames(),
            "outcomes": [self.turns[n].outcome if n in self.turns else "refused" for n in numbers],
            "answered": [turn.evidence.answer.kind != "none" for turn in self.turns.values()],
            "phases_heard": [turn.phases for turn in self.turns.values() if turn.hears_phases],
            "updates_delivered": [turn.delivered for turn in self.turns.values()],
            "callbacks_running": [turn.in_callback for turn in self.turns.values()],
            "handlers_running": [each.name for each in self.asking],
            "late_frames": self.late_frames,
            "late_dropped": self.late_dropped,
            "late_usage": [turn.late_usage for turn in self.turns.values()],
            "undelivered": [turn.undelivered for turn in self.turns.values()],
            "timers_left": 0,
            **self._caps_view(CLIENT_CAPS),
        }

    @property
    def turn(self) -> TimedTurn:
        if not self.turns:
            raise NoRule("an output needs a turn, and there is none")
        return next(reversed(self.turns.values()))

    @property
    def handlers(self) -> dict[frames.Id, Permission]:
        """The running handlers that an input can name. Of two with one name, it is the older."""
        named: dict[frames.Id, Permission] = {}
        for each in self.asking:
            if isinstance(each.name, str | int) and not isinstance(each.name, bool):
                named.setdefault(each.name, each)
        return named

    def _fire(self, event: str, subject: object = None, /, **fields: str) -> None:
        self._apply_rule(event, subject, fields)

    def _apply_rule(self, event: str, subject: object, fields: Mapping[str, str]) -> None:
        before = self.machine.state
        super()._fire(event, subject, **fields)
        if self.turns and self.machine.state not in (before, "done", *MAPPING):
            self.turn.phases.append(self.machine.state)

    # Time

    def deadlines(self) -> list[tuple[int, str, TimedTurn]]:
        """The timers that will fire if nothing happens, each with the first whole ms after it."""
        return [(ceil(due), name, turn) for due, name, turn in self._exact_deadlines()]

    def _exact_deadlines(self) -> list[tuple[float, str, TimedTurn]]:
        """The soonest is first, and wall wins a tie."""
        due = [(self._due(name, turn, at), name, turn) for (name, turn), at in self.timers.items()]
        running = [(max(at, self.instant), name, turn) for at, name, turn in due if at is not None]
        return sorted(running, key=lambda timer: (timer[0], TIMERS.index(timer[1])))

    def _due(self, name: str, turn: TimedTurn, armed_at: float) -> float | None:
        options = turn.options
        if name == "wall":
            return None if options.wall is None else armed_at + options.wall
        if name == "idle":
            is_suspended = any(each.turn is turn for each in self.permissions)
            return None if is_suspended else turn.idle_at(armed_at)
        if name == "drain" and self._is_patient(turn):
            return armed_at + options.cleanup
        drain = min(LONGEST_DRAIN_MS, options.cleanup / 2)
        usual = drain if name == "drain" else options.cleanup - drain
        return armed_at + self.durations.get(name, usual)

    def _is_patient(self, turn: TimedTurn) -> bool:
        """Whether the drain timer is timing a call of the update callback."""
        return turn.in_callback and self.machine.variables["trigger"] == "none"

    def clause_for(self, timer: str, turn: TimedTurn) -> str:
        """The clause whose formula gives this timer its time."""
        if timer in ("wall", "idle"):
            return f"P-{timer}"
        return "P-drain" if timer == "drain" and self._is_patient(turn) else "P-budget"

    def _advance(self, until: int) -> None:
        while (timers := self._exact_deadlines()) and timers[0][0] <= until:
            due, name, turn = timers[0]
            self.instant, self.now = due, ceil(due)
            del self.timers[name, turn]
            self._cite(self.clause_for(name, turn))
            if name in ("wall", "idle"):
                if name == "wall" and (due, "idle", turn) in timers:
                    self._cite("P-tie-wall")
                self._stop("trigger", by=name, turn=self._age(turn))
            else:
                self._fire(f"{name}_expired", turn=self._age(turn))
            self._settle()

    def _stop(self, event: str, **fields: str) -> None:
        """Fire a trigger or an abort, and the `hurry` that follows one in the drain."""
        was_draining = self.machine.state == "draining" and fields.get("turn") != "earlier"
        self._fire(event, **fields)
        if was_draining and self.machine.state == "draining":
            self._fire("hurry")

    def _call_ended(self, turn: TimedTurn) -> None:
        turn.in_callback = False
        if turn is self.turn and self.machine.state == "draining":
            self._fire("progress")

    def _age(self, turn: TimedTurn) -> str:
        return "current" if turn is self.turn else "earlier"

    def _cite_if_idle_runs(self, clause: str) -> None:
        if self.turns and self.turn.options.idle and ("idle", self.turn) in self.timers:
            self._cite(clause)

    def _note_activity(self) -> None:
        if self.turns:
            self.turn.last_activity = self.now

    # Everything that takes no time

    def _settle(self) -> None:
        self._write()
        for turn in self.turns.values():
            while turn.unread and not turn.in_callback:
                turn.unread.popleft()
                turn.delivered += 1
                turn.in_callback = True
                if turn.on_update != "returns":
                    self._cite("P-callbacks")
                if turn.on_update not in ("blocks", "resists"):
                    self._call_ended(turn)
        if self.machine.state == "draining" and self.turn.tasks_stopped and not self._tasks():
            self.turn.tasks_stopped = False
            self._fire("drained")
        for _ in MAPPING:
            if self.machine.state in MAPPING:
                self._fire("map")
        if self.turns and self.turn.finished_at is not None:
            self.turn.outcome = self._outcome(self.turn, self.turn.finished_at)

    def _tasks(self) -> int:
        handlers = [each for each in self.asking if each.turn is self.turn]
        return self.turn.in_callback + len(handlers)

    def _outcome(self, turn: TimedTurn, finished_at: float) -> Json:
        """Built after every step, so that a design which changes a final outcome shows it."""
        variables = self.machine.variables
        return {
            name: None if variables[name] == "none" else variables[name]
            for name in ("verdict", "stop_condition", "trigger")
        } | {
            **turn.evidence.report(variables),
            **({"error": {"code": None}} if turn.connection_failed else {}),
            "abandoned_tasks": turn.abandoned_tasks,
            "undelivered_updates": len(turn.undelivered) + turn.past_the_backlog,
            **(turn.evidence.dropped if self.handed_caps else {}),
            "elapsed_s": (finished_at - turn.options.at) / 1000,
        }

    # Inputs

    def _on_submit(self, step: script.Submit) -> None:
        self.submissions += 1
        evidence = self.evidence_kind(self._cite, self.caps)
        turn = TimedTurn(self.submissions, step, evidence, step.on_update)
        self._fire("submit", turn)
        if turn.number in self.cancelled:
            self._on_cancel(script.Cancel(self.now, turn.number))

    def _on_cancel(self, step: script.Cancel) -> None:
        self.cancelled.add(step.turn)
        if step.turn in self.turns:
            self._stop("trigger", by="user", turn=self._age(self.turns[step.turn]))

    def _on_abort(self, _: script.Abort) -> None:
        if self.machine.state not in ("ready", "done"):
            self._stop("abort")

    def _output_ended(self) -> None:
        self._fire("output_ended", CONNECTION_FAILURE)

    def _on_decide(self, step: script.Decide) -> None:
        if permission := self.handlers.get(step.request):
            self.asking.remove(permission)
            self._decide(permission, step.option)

    def _on_resist(self, step: script.Resist) -> None:
        if permission := self.handlers.get(step.request):
            permission.resists = True

    def _on_release(self, step: script.Release) -> None:
        if (turn := self.turns.get(step.turn)) and turn.on_update != "absent":
            turn.on_update = turn.on_update if step.once else "returns"
            if turn.in_callback:
                self._call_ended(turn)

    def _read(self, frame: Json) -> None:
        if "method" not in frame:
            self._read_answer(frame)
        elif "id" in frame:
            self._read_request(frame)
        elif frame["method"] == "$/cancel_request":
            self._read_withdrawal(whole(member(frame.get("params"), "requestId", object)))
        elif frame["method"] != "session/update":
            self._cite("P-other-notification")
        elif not _is_ours(frame):
            self._cite("P-stray-update", "P-sessions")
        else:
            self._read_update(member(frame["params"], "update", dict) or {})

    def _read_answer(self, frame: Json) -> None:
        turn = self.prompted.get(frame["id"])
        if turn in self.unanswered:
            self.unanswered.remove(turn)
            self._read_response(turn, frame)
        elif turn:
            self._cite("P-second-answer")
        else:
            is_retyped = str(frame["id"]).endswith("-retyped")
            self._cite("P-id-type" if is_retyped else "P-stray-response")

    def _read_response(self, turn: TimedTurn, frame: Json) -> None:
        self._take_answer(turn, Answer.read(frame, self._cite))

    def _take_answer(self, turn: TimedTurn, answer: Answer) -> None:
        if not turn.sealed:
            self._cite("P-usage")
            answer = self.turn.evidence.keep(answer)
        self._fire("answer", answer, **answer.fields, turn=self._age(turn))

    def _read_request(self, frame: Json) -> None:
        if frame["id"] in self.prompted:
            self._cite("P-own-ids")
        if _is_ours(frame):
            self._note_activity()
        if frame["method"] == "session/request_permission" and _is_ours(frame):
            tool_call = self._tool_call_in(frame["params"])
            self._read_permission_request(Permission(frame, tool_call, self.lines.size))
        elif frame["method"] == "session/request_permission":
            self._cite(*(clauses := ["P-stray-permission", "P-sessions"]))
            answer = frames.permission_answer(frame["id"], None)
            self.queue.append(QueuedFrame(answer, clauses, self.submissions))
        else:
            self._cite("P-unknown-request")
            refusal = frames.error(frame["id"], code=frames.METHOD_NOT_FOUND)
            self.queue.append(QueuedFrame(refusal, ["P-unknown-request"], self.submissions))

    def _tool_call_in(self, params: Json) -> Json:
        return member(params, "toolCall", dict) or {}

    def _read_permission_request(self, permission: Permission) -> None:
        self.permissions.append(permission)
        self._fire("permission_request", permission)

    def _read_withdrawal(self, id: object) -> None:
        candidates = self.permissions if type(id) in (int, str) else []
        named = [each for each in candidates if each.request["id"] == id]
        self._fire("withdrawal", next(iter(named), None), request="open" if named else "answered")
        if len(named) > 1:
            self._cite("P-withdrawal-oldest")

    def _read_update(self, update: Json) -> None:
        if member(update, "sessionUpdate", str) in self.housekeeping:
            self._cite_if_idle_runs("P-idle-housekeeping")
        else:
            self._note_activity()
        self._take_update(update)

    def _take_update(self, update: Json) -> None:
        evidence = self.turn.evidence if self.turns else self.evidence_kind(self._cite, self.caps)
        kind = evidence.kind_of(update)
        if kind == "tool_open":
            self._cite_if_idle_runs("P-idle-tool")
        spent_before = evidence.spent_in_meta
        self._fire("update", update, kind=kind)
        if evidence.spent_in_meta is not spent_before:
            self._fire("meta_usage")

    def _decide(self, permission: Permission, option: str | None) -> None:
        state = "open" if permission in self.permissions else "answered"
        self._fire("decision", (permission, option), request=state)

    def _write_began(self, outgoing: QueuedFrame) -> None:
        if outgoing.frame.get("method") == "session/prompt":
            turn = self.prompted[outgoing.frame["id"]] = self.turns[outgoing.turn]
            self.unanswered.add(turn)
            self._fire("prompt_started")

    def _write_ended(self, outgoing: QueuedFrame, result: str) -> None:
        if method := outgoing.frame.get("method"):
            kind, turn = method.removeprefix("session/"), self.turns[outgoing.turn]
            if (kind, result) == ("prompt", "failed"):
                del self.prompted[outgoing.frame["id"]]
            failure = CONNECTION_FAILURE if result == "failed" else None
            self._fire("write_ended", failure, frame=kind, result=result, turn=self._age(turn))

    # Outputs

    def _begin_turn(self, turn: TimedTurn) -> None:
        self.turns[turn.number] = turn
        self.late_frames.append(0)
        self.late_dropped.append(0)
        self.late_bytes = 0

    def _do_queue_prompt(self, turn: TimedTurn) -> None:
        self._begin_turn(turn)
        self._send(frames.prompt(turn.number), turn.number)

    def _do_withdraw_prompt(self, _: object) -> None:
        prompt = frames.prompt(self.turn.number)
        self.queue = deque(each for each in self.queue if each.frame != prompt)

    def _do_queue_cancel(self, _: object) -> None:
        self._send(frames.cancel(), self.turn.number, "ACP-cancel-notification")

    def _do_refuse(self, _: object) -> None:
        pass  # a submission with no entry in `turns` was refused

    def _do_arm(self, _: object, timer: str) -> None:
        self.timers[timer, self.turn] = self.instant

    def _do_disarm(self, _: object, timer: str) -> None:
        self.timers.pop((timer, self.turn), None)

    def _do_deliver(self, update: Json) -> None:
        self.turn.evidence.add(update, self.now)
        self._queue_for_callback(update)

    def _queue_for_callback(self, update: Json) -> None:
        if sum(size for _, size in self.turn.unread) > self.caps["backlog_bytes"]:
            self._cite("P-backlog-cap")
            self.turn.past_the_backlog += 1
        elif self.turn.on_update != "absent":
            self.turn.unread.append((update, self.lines.size))

    def _do_keep_late(self, subject: object) -> None:
        if not isinstance(subject, Answer):
            self.late_bytes += self.lines.size
            if self.late_bytes > self.caps["late_bytes"]:
                self._cite("P-cap-passed")
                self.late_dropped[-1] += 1
                return
        self.late_frames[-1] += 1
        if isinstance(subject, Answer) and subject.usage:
            self._cite("P-late-usage")
            self.turn.late_usage = subject.usage

    def _do_ask_user(self, permission: Permission) -> None:
        permission.turn = self.turn
        self._cite_if_idle_runs("P-idle-permission")
        others = [each.size for each in self.permissions if each is not permission]
        if (
            len(others) >= self.caps["open_requests"]
            or sum(others) > self.caps["open_request_bytes"]
        ):
            self._cite("P-permissions-cap")
            self._decide(permission, None)
        elif self.permission_handler:
            self.asking.append(permission)
        else:
            self._decide(permission, None)

    def _do_answer_permission(
        self, subject: Permission | tuple[Permission, str | None], answer: str
    ) -> None:
        permission, option = subject if isinstance(subject, tuple) else (subject, None)
        if answer == "cancelled":
            self._answer(permission, None)
        elif option not in [each["optionId"] for each in permission.options]:
            unoffered = [] if option is None else ["P-permission-unoffered"]
            self._answer(permission, permission.default_option, *unoffered, "P-default-permission")
        else:
            self._answer(permission, option)
        self._cite_if_idle_runs("P-idle-decision")
        self._note_activity()

    def _do_cancel_permissions(self, _: object) -> None:
        for permission in list(self.permissions):
            self._answer(permission, None, "ACP-permission-cancelled")
            self._cancel_handler(permission)

    def _do_drop_permission(self, permission: Permission | None) -> None:
        if permission is None:
            raise NoRule("the output drop_permission has no open request to act on")
        self._respond(permission, self._withdrawn(permission.request["id"]), "ACP-cancel-request")
        self._cancel_handler(permission)
        self._note_activity()

    def _withdrawn(self, id: frames.Id) -> Json:
        return frames.error(id, code=REQUEST_CANCELLED)

    def _answer(self, permission: Permission, option: str | None, *clauses: str) -> None:
        answer = frames.permission_answer(permission.request["id"], option)
        self._respond(permission, answer, *clauses)

    def _respond(self, permission: Permission, response: Json, *clauses: str) -> None:
        self.permissions = [each for each in self.permissions if each is not permission]
        self._send(response, self.submissions, *clauses)

    def _cancel_handler(self, permission: Permission) -> None:
        if permission in self.asking and not permission.resists:
            self.asking.remove(permission)

    def _do_seal(self, subject: object) -> None:
        self.turn.sealed = True
        self.turn.connection_failed = subject is CONNECTION_FAILURE

    def _do_stop_tasks(self, _: object) -> None:
        self.turn.tasks_stopped = True
        for permission in list(self.asking):
            self._cancel_handler(permission)

    def _do_abandon_tasks(self, _: object) -> None:
        self.turn.abandoned_tasks = self._tasks()
        self.turn.tasks_stopped = False
        self.turn.undelivered += [update for update, _ in self.turn.unread]
        self.turn.unread.clear()
        self.turn.in_callback &= self.turn.on_update == "resists"

    def _do_finish(self, _: object) -> None:
        self.turn.finished_at = self.instant


def _is_ours(frame: Json) -> bool:
    return member(frame.get("params"), "sessionId", str) == frames.SESSION
