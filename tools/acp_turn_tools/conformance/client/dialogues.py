"""Cases for what a client need not do at all: serve files and terminals, and load a session.

The model has neither, so each case spells out the frames that must come.
"""

from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import anyio

from acp_turn.wire.v1_services import FILE_CAPABILITIES, TERMINAL_METHODS
from acp_turn_model.common.caps import Caps
from acp_turn_model.common.vocabulary import REQUEST_CANCELLED
from acp_turn_model.timed import frames as f
from acp_turn_model.timed import frames_v2 as v2
from acp_turn_model.timed.script import Abort, Cancel, ClientInput, Json, Receive, Submit
from acp_turn_tools.conformance.client.play import LINGER_MS, Play
from acp_turn_tools.conformance.client.scripted_agent import LOAD_ID
from acp_turn_tools.conformance.client.wording import Fault
from acp_turn_tools.lockstep.matching import fits
from acp_turn_tools.vectors.client_frames import FINISHED, agent, unknown_request
from acp_turn_tools.vectors.client_scripts_v2 import BEGUN, OTHERS
from acp_turn_tools.vectors.difference import quote

EXTENSION = "_example/served"  # v2 has no methods for files or terminals.
SERVED = {1: [*FILE_CAPABILITIES, *TERMINAL_METHODS], 2: [EXTENSION]}


@dataclass(frozen=True)
class Exchange:
    rule: str
    given: ClientInput | Json | None  # An object is a command for the adapter, and None its end.
    frames: list[Json] = field(default_factory=list)  # all that must follow, in any order
    line: Json | None = None  # what the adapter must print
    quiet_ms: int = LINGER_MS  # how long no other frame may come


@dataclass(frozen=True)
class Dialogue:
    features: list[str]
    exchanges: list[Exchange]
    caps: Caps = field(default_factory=dict)

    @property
    def shows(self) -> list[str]:
        return [each.rule for each in self.exchanges]


def asks(id: str, method: str = "fs/read_text_file", *, waits: bool = False) -> Json:
    """Its params are those of all the methods together."""
    place = {"path": "/file", "content": "", "command": "true", "terminalId": "t"}
    return f.request(id, method, f.SESSION, **place, _meta={"waits": waits})


def stopped(id: str) -> Json:
    return f.error(id, code=REQUEST_CANCELLED)


def unserved(rule: str, *requests: Json, quiet_ms: int = LINGER_MS) -> Exchange:
    """The response to a last request shows that the client has read the others."""
    refusal = f.error("last", code=f.METHOD_NOT_FOUND)
    return Exchange(rule, agent(0, *requests, unknown_request("last")), [refusal], None, quiet_ms)


def prompted(idle: int | None = None) -> Exchange:
    return Exchange("C-submit", Submit(0, idle=idle), [f.prompt(1)], quiet_ms=0)


REPLAYED = f.say("Long ago.")
RESUME = Exchange("P-history", {"do": "load"}, [f.request(LOAD_ID, "session/resume")], quiet_ms=0)
ENDED = v2.idle("end_turn")
COMPLETED = {"turn": 1, "outcome": {"verdict": "completed", "usage": None}}


def resumed(state: Json) -> Exchange:
    frames = v2.restated(REPLAYED), f.update("replay_complete"), state, f.result(LOAD_ID)
    history = [each["params"]["update"] for each in frames[:-1]]
    return Exchange("P-history-kept", agent(0, *frames), line={"history": history}, quiet_ms=0)


def restated(dialogue: Dialogue) -> Dialogue:
    """A dialogue of v1 on served requests, in v2's frames."""

    def in_v2(frame: Any) -> tuple[Json, ...]:
        if frame.get("method") in SERVED[1]:
            return (frame | {"method": EXTENSION},)
        return (*BEGUN, ENDED) if frame == FINISHED else (frame,)

    exchanges = [
        replace(each, given=agent(0, *chain(*map(in_v2, each.given.frames))))
        if isinstance(each.given, Receive)
        else each
        for each in dialogue.exchanges
        if each.rule != "P-tidy-terminals"
    ]
    return replace(dialogue, exchanges=exchanges)


# fmt: off
DIALOGUES = {
    "served-request-is-stopped-by-a-cancel": Dialogue(["serves", "user_cancel"], [
        prompted(),
        unserved("P-served-requests", asks("a", waits=True)),
        Exchange("P-served-stopped", Cancel(0, 1), [f.cancel(), stopped("a")], quiet_ms=0),
        Exchange("P-served-refused", agent(0, asks("b")), [stopped("b")], quiet_ms=0),
        Exchange("P-tidy-terminals", agent(0, asks("c", "terminal/kill")), [f.result("c")]),
    ]),
    "served-request-is-stopped-by-the-answer": Dialogue(["serves"], [
        prompted(),
        Exchange("P-served-requests", agent(0, asks("a", "fs/write_text_file")), [f.result("a")]),
        unserved("P-served-requests", asks("b", waits=True)),
        Exchange("P-served-stopped", agent(0, FINISHED), [stopped("b")]),
    ]),
    "served-kill-outlasts-the-turn": Dialogue(["serves"], [
        prompted(),
        unserved("P-tidy-terminals", asks("a", "terminal/kill", waits=True), FINISHED),
    ]),
    "served-request-changes-nothing-between-turns": Dialogue(["serves"], [
        Exchange(
            "P-served-between",
            agent(0, asks("a", "fs/write_text_file"), asks("b", "terminal/create"), asks("c")),
            [stopped("a"), stopped("b"), f.result("c")],
        ),
    ]),
    "served-request-past-the-cap-is-an-error": Dialogue(["serves", "caps"], [
        prompted(),
        Exchange(
            "P-served-cap", agent(0, asks("a", waits=True), asks("b")),
            [f.error("b", code=f.INTERNAL_ERROR)],
        ),
    ], {"open_requests": 1}),
    "served-request-suspends-idle": Dialogue(["serves", "idle"], [
        prompted(idle=1500),
        unserved("P-idle-served", asks("a", waits=True), quiet_ms=2500),
    ]),
    "served-wait-for-a-command-does-not-suspend-idle": Dialogue(["serves", "idle"], [
        prompted(idle=1500),
        Exchange(
            "P-idle-served", agent(0, asks("a", "terminal/wait_for_exit", waits=True)),
            [f.cancel(), stopped("a")],
        ),
    ]),
    "load-overlaps-no-turn": Dialogue(["load", "several_turns", "caps"], [
        prompted(),
        Exchange("P-history", {"do": "load"}),
        Exchange("P-history", agent(0, FINISHED), [f.request(LOAD_ID, "session/load")]),
        Exchange("P-history", Submit(0), line={"turn": 2, "outcome": None}),
        Exchange(
            "P-history-kept", agent(0, REPLAYED, f.result(LOAD_ID)),
            line={"history": [REPLAYED["params"]["update"]]},
        ),
    ], {"late_bytes": 0}),
}
DIALOGUES_V2 = {
    name: restated(DIALOGUES[name])
    for name in (
        "served-request-is-stopped-by-a-cancel", "served-request-is-stopped-by-the-answer",
        "served-request-past-the-cap-is-an-error", "served-request-suspends-idle",
    )
} | {
    "resume-overlaps-no-turn": Dialogue(["load", "several_turns", "caps"], [
        prompted(),
        Exchange("P-history", {"do": "load"}),
        unserved("P-history", *BEGUN),
        Exchange("P-history", agent(0, ENDED), RESUME.frames),
        Exchange("P-history", Submit(0), line={"turn": 2, "outcome": None}),
        resumed(OTHERS),
    ], {"late_bytes": 0}),
    "resumed-work-keeps-the-prompt-back": Dialogue(["load"], [
        RESUME,
        resumed(v2.running()),
        Exchange("C-keep-back", Submit(0)),
        Exchange("C-other-ending", agent(0, OTHERS), [f.prompt(1)], quiet_ms=0),
        Exchange("C-ending", agent(0, *BEGUN, ENDED), line=COMPLETED),
    ]),
    "resume-makes-the-echo-needed": Dialogue(["load"], [
        RESUME,
        resumed(OTHERS),
        prompted(),
        Exchange(
            "P-resumed-echoes",
            agent(0, v2.ack(1), v2.running(), OTHERS, v2.echo(1), v2.running(), ENDED),
            line=COMPLETED,
        ),
    ]),
    "resumed-idle-is-doubted": Dialogue(["load", "abort", "late_evidence"], [
        prompted(),
        unserved("C-ack-echoed", *BEGUN, quiet_ms=0),
        Exchange("C-abort", Abort(0), [f.cancel()], {"turn": 1}, quiet_ms=0),
        RESUME,
        resumed(OTHERS),
        Exchange("P-resumed-idle", None, line={"turn": 1, "late_usage": None}, quiet_ms=0),
    ]),
}
# fmt: on


async def play_dialogue(dialogue: Dialogue, play: Play) -> list[Fault]:
    """It stops at the first exchange that goes wrong."""
    play.begin()
    try:
        for number, exchange in enumerate(dialogue.exchanges, 1):
            if wrong := await _what_is_wrong(exchange, play):
                return [Fault(exchange.rule, *wrong, f"input {number}")]
    finally:
        play.end()
    return []


async def _what_is_wrong(exchange: Exchange, play: Play) -> tuple[str, str] | None:
    """What was seen, and what is allowed."""
    heard, before = play.agent.heard, len(play.agent.heard)
    lines, printed = play.adapter.lines, len(play.adapter.lines)

    def has_printed() -> bool:
        return not exchange.line or any(fits(exchange.line, each) for each in lines[printed:])

    if exchange.given is None:
        await play.close()
    elif isinstance(exchange.given, dict):
        await play.tell(exchange.given)
    else:
        await play.give(exchange.given)
    await play.wait_for(lambda: len(heard) >= before + len(exchange.frames) and has_printed())
    await anyio.sleep(exchange.quiet_ms / 1000)
    frames = [each.frame for each in heard[before:]]
    has_each = all(any(fits(due, each) for each in frames) for due in exchange.frames)
    if not (has_each and len(frames) == len(exchange.frames)):
        return f"the frames {quote(frames)}", quote(exchange.frames)
    return None if has_printed() else ("no such line from the adapter", quote(exchange.line))
