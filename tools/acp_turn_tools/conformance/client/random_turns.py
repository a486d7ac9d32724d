"""Seeded random turns that need no timer, made only of what the adapter's features allow.

One case is many turns on one connection, with no pauses. So before each command the agent sends a
request, whose response shows that the client has read everything ahead of it.
"""

from collections.abc import Collection
from itertools import count
from random import Random
from typing import Any, get_args

from acp_turn_model.common.stop_reasons import ENDING_FOR_HIDDEN_CAUSE
from acp_turn_model.common.vocabulary import HOUSEKEEPING_UPDATES, REQUEST_CANCELLED, Cause
from acp_turn_model.timed import frames as f
from acp_turn_model.timed import script
from acp_turn_model.timed.evidence import COUNTS, STOP_REASONS
from acp_turn_model.timed.script import Json
from acp_turn_tools.conformance.client.case import Case
from acp_turn_tools.vectors import client_frames as c
from acp_turn_tools.vectors.client_cases import case_without_races
from acp_turn_tools.vectors.client_odd_scripts import BAD_USAGES, chunk, reverse

NAMES = [f"random-turns-{number}" for number in range(1, 13)]
TURNS_IN_A_CASE = 25
NO_HURRY_MS = 600_000  # a budget that no machine is slow enough to spend
WORDS = ("Reading. ", "é", "🙂", "\n", "", '"quoted"', "\\", "\u2028", "\0", " and so on")
STATUSES = ("pending", "in_progress", "completed", "failed", "cancelled", "paused", None, 5)
OPTION_KINDS = ("allow_once", "allow_always", "reject_once", "reject_always")


def random_case(
    name: str, seed: int, features: Collection[str], kind: "type[Author] | None" = None
) -> Case:
    author = (kind or Author)(Random(f"{seed} {name}"), features)
    for turn in range(1, 1 + (TURNS_IN_A_CASE if "several_turns" in features else 1)):
        author.write_turn(turn)
    vector = case_without_races(
        name, author.inputs, permission_handler=author.has_handler, protocol=author.protocol
    )
    return Case(vector, is_hurried=True)


class Author:
    protocol = 1

    def __init__(self, random: Random, features: Collection[str]) -> None:
        self.inputs: list[script.ClientInput] = []
        self.has_handler = "permissions" in features and random.random() < 0.5
        self._random, self._features = random, features
        self._numbers = count(1000)  # for request ids, well clear of the client's own
        self._asked: list[f.Id] = []  # the permission requests of this turn that are not decided

    def write_turn(self, turn: int) -> None:
        self._asked.clear()
        self.inputs.append(script.Submit(self._now, cleanup=NO_HURRY_MS))
        self._receive(*self._frames(turn, 8), self._barrier())
        self._command(turn)
        before, after = self._frames(turn, 3), self._frames(turn, 2)
        self._receive(*before, self._answer(turn), *after, self._barrier())

    def _command(self, turn: int) -> None:
        if self.has_handler and self._asked and self._may("decisions", 0.7):
            request = self._asked.pop(self._random.randrange(len(self._asked)))
            option = self._pick(None, "unoffered", *(f"{kind}-1" for kind in OPTION_KINDS))
            self.inputs.append(script.Decide(self._now, request, option))
        if self._may("user_cancel", 0.25):
            self.inputs.append(script.Cancel(self._now, turn))
        elif self._may("abort", 0.15):
            self.inputs.append(script.Abort(self._now))

    @property
    def _now(self) -> int:
        return len(self.inputs)

    def _receive(self, *frames: Json | str) -> None:
        self.inputs.append(script.Receive(self._now, frames))

    def _barrier(self) -> Json:
        return c.unknown_request(self._new_id())

    def _new_id(self) -> f.Id:
        number = next(self._numbers)
        return number if self._random.random() < 0.5 else f"request-{number}"

    def _may(self, feature: str, chance: float = 1) -> bool:
        return feature in self._features and self._random.random() < chance

    def _pick(self, *choices: Any) -> Any:
        return self._random.choice(choices)

    def _some(self, **members: Any) -> Json:
        return {key: value for key, value in members.items() if self._random.random() < 0.6}

    def _frames(self, turn: int, most: int) -> list[Json | str]:
        return [self._frame(turn) for _ in range(self._random.randint(0, most))]

    def _frame(self, turn: int) -> Json | str:
        session = self._pick(*[f.SESSION] * 5, "session-2")
        if self._may("permissions", 0.12):
            kinds = tuple(self._random.choices(OPTION_KINDS, k=self._random.randint(0, 4)))
            self._asked.append(id := self._new_id())
            return f.permission_request(id, kinds, session)
        if self._asked and self._may("withdrawal", 0.1):
            return f.cancel_request(self._pick(*self._asked))
        if self._random.random() < 0.15:
            return self._stray(turn)
        frame = self._update()
        frame = frame | {"params": frame["params"] | {"sessionId": session}}
        return reverse(frame) if self._random.random() < 0.3 else frame

    def _stray(self, turn: int) -> Json | str:
        refusal = f.answer(turn, "refusal")
        strays: list[Json | str] = [
            "A log line", "{", "[]", f.notification("_example/ping"), self._barrier(),
            refusal | {"id": f.retyped_id(turn)}, refusal | {"id": self._new_id()},
            f.answer(turn - 1, "refusal"), refusal | {"jsonrpc": "1.0"},
        ]  # fmt: skip
        return self._random.choice(strays)

    def _update(self) -> Json:
        if self._may("token_usage", 0.15):
            return c.spend(self._usage())
        if self._may("cost", 0.08):
            return c.cost(self._pick(0, 0.25, 3, "free", None))
        if self._may("dialects", 0.08):
            spent = c.with_meta({"usage": self._usage()})
            failing = [c.CODEX_FAILS] if {"cause", "hidden_cause"} <= {*self._features} else []
            return self._random.choice([spent, c.CODEX_WORKS, *failing])
        patch = self._some(
            status=self._pick(*STATUSES),
            title=self._pick("Read", "Write", None),
            kind=self._pick("read", "execute", 5),
        )
        kind, call = self._pick("tool_call", "tool_call_update"), self._pick("t1", "t2", "t3")
        words = self._pick(*WORDS)
        return self._random.choice([
            *[f.say(words), f.update(kind, toolCallId=call, **patch)] * 4,
            c.think(words), chunk({"type": "image", "text": words}), f.occupancy(),
            f.update(self._pick("plan", "_example", *sorted(HOUSEKEEPING_UPDATES))),
        ])  # fmt: skip

    def _usage(self) -> Any:
        if self._random.random() < 0.15:
            return self._pick(*BAD_USAGES)
        counts = {key: self._random.randrange(500) for key in COUNTS.values()}
        return self._pick(counts, self._some(**counts))

    def _answer(self, turn: int) -> Json:
        body = self._some(usage=self._usage())
        if self._may("cause", 0.4):
            unknown = () if "hidden_cause" in self._features else ENDING_FOR_HIDDEN_CAUSE
            causes = [each for each in (*get_args(Cause), "bored") if each not in unknown]
            keys = self._random.sample("amz", 3 if self._may("odd_values", 0.4) else 1)
            body["_meta"] = c.snapshots(**{key: self._pick(*causes) for key in keys})
        if self._random.random() < 0.2:
            code = self._pick(f.INTERNAL_ERROR, REQUEST_CANCELLED, 7)
            return f.error(f.prompt_id(turn), code=code, message="It failed", data=body)
        return f.answer(turn, self._pick(*STOP_REASONS, "end_turn", "end_turn", "odd"), **body)
