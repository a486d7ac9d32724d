"""A port is whatever takes a script: a timed machine, the reference, or a program behind a pipe.

The last two know nothing of a script's placeholders. They are *drivers*: bytes go in, and a view
with the lines written comes out. `ClientPort` and `AgentPort` make a port of a driver, by playing
the peer's part in the handshake and by translating the ids in both directions.
"""

import json
import re
from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self

from acp_turn_model.timed import agent_script, frames, frames_v2, script
from acp_turn_model.timed.agent_script import AgentInput, SetUp
from acp_turn_model.timed.reading import bytes_of, member, message_in
from acp_turn_model.timed.script import ClientInput, Json, brief
from acp_turn_model.timed.versions import AGENTS, agreed

PEER = {"name": "acp-turn script", "version": "1"}
PLACEHOLDER = re.compile(rb'"(\$(?:prompt|request)-\d+(?:-retyped)?|\$next-id)"')


class Port(Protocol):
    def apply(self, step: Any) -> None: ...

    def view(self) -> Json: ...


@dataclass(frozen=True)
class Read(script.Input):
    """What a `receive` is to a driver: these bytes arrive."""

    hex: str
    stalled: bool = False
    do: Literal["read"] = "read"


@dataclass(frozen=True)
class Request(script.Input):
    """What an `ask` is to a driver. `request` is the name that its view and `give_up` use."""

    turn: int
    request: str
    method: str
    params: Json
    do: Literal["request"] = "request"


Command = ClientInput | AgentInput | Read | Request


class Driver(Protocol):
    def obey(self, command: Command) -> Json:
        """Gives the view. Its `writes` have each `line` begun, and the time `at` which it ended."""

    def close(self) -> None: ...


class Breach(AssertionError):
    """A driver's view breaks a rule, whatever the model does."""

    def __init__(self, rule: str, seen: str, allowed: str) -> None:
        super().__init__(f"{rule}: {seen}, and not {allowed}")
        self.rule, self.seen, self.allowed = rule, seen, allowed


class DrivenPort(ABC):
    """The client offers `protocol`. If the script `falls_back`, it then offers v1."""

    def __init__(self, driver: Driver, protocol: int = 1, falls_back: bool = False) -> None:
        self.driver = driver
        self.protocol = agreed(protocol, falls_back)
        self.offers = [protocol, *[1] * falls_back]
        self.greetings: list[Json] = []  # the driver's part in each `initialize`
        self.session_id = frames.SESSION
        self._view: Json = {}
        self._begun: list[Json] = []  # the frame of each write, with placeholders
        self._real_ids: dict[str, Any] = {}  # by the placeholder that scripts use for each
        self._asked_as: dict[Any, Any] = {}  # the script's id for each real id of a request read
        self._held = b""
        self._next_id = 0
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._shake_hands()
            on_failure.pop_all()
        self._handshake_writes = len(self._begun)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.driver.close()

    def apply(self, step: ClientInput | AgentInput) -> None:
        self._view = self.driver.obey(self._command(step))
        new_writes = self._view["writes"][len(self._begun) :]
        self._begun += [self._as_scripted(_frame_on(each["line"])) for each in new_writes]

    def view(self) -> Json:
        view = self._view.copy()
        writes = list(zip(view.pop("writes"), self._begun, strict=True))[self._handshake_writes :]
        ended = [{"at": w["at"], "frame": frame} for w, frame in writes if w.get("at") is not None]
        return view | {"frames": ended}

    @abstractmethod
    def _shake_hands(self) -> None: ...

    @abstractmethod
    def _name_request(self, request: Json) -> str:
        """The placeholder by which scripts know a request that the driver is writing."""

    def _command(self, step: ClientInput | AgentInput) -> Command:
        if not isinstance(step, script.Receive):
            return step
        lines = [self._held, *(self._as_real(line, step.encoding) for line in step.frames)]
        data = b"".join(lines)
        cut = len(data) - min(step.held, len(lines[-1]))
        self._held = data[cut:]
        return Read(step.at, data[:cut].hex(), step.stalled)

    def _as_real(self, line: Json | str, encoding: str) -> bytes:
        def real_id(match: re.Match[bytes]) -> bytes:
            placeholder = match[1].decode()
            real = self._next_id if placeholder == frames.NEXT_ID else placeholder
            return json.dumps(self._real_ids.get(placeholder, real)).encode()

        if (message := message_in(line)) and message.keys() >= {"method", "id"}:
            self._asked_as[self._real_ids.get(message["id"], message["id"])] = message["id"]
            if message["method"] == "session/request_permission":  # Its handler's name must stay.
                real = message | {"id": self._real_ids.get(message["id"])}
                return bytes_of(real if message["id"] in self._real_ids else line, encoding)
        data = PLACEHOLDER.sub(real_id, bytes_of(line, encoding))
        return data.replace(f'"{frames.SESSION}"'.encode(), json.dumps(self.session_id).encode())

    def _as_scripted(self, frame: Json) -> Json:
        if self.session_id != frames.SESSION:
            text = json.dumps(frame).replace(json.dumps(self.session_id), f'"{frames.SESSION}"')
            frame = json.loads(text)
        if "method" not in frame:
            frame["id"] = self._asked_as.get(frame["id"], frame["id"])
        elif "id" in frame:
            placeholder = self._name_request(frame)
            self._next_id = frame["id"] + 1 if type(frame["id"]) is int else 0
            self._real_ids[placeholder], frame["id"] = frame["id"], placeholder
        elif frame["method"] == "$/cancel_request":
            named = member(frame.get("params"), "requestId", object)
            for placeholder, real in self._real_ids.items():
                if real == named:
                    frame["params"]["requestId"] = placeholder
        return frame

    def _exchange(self, frame: Json) -> None:
        self.apply(script.Receive(0, (frame,)))

    def _last_written(self) -> Json:
        return self._begun[-1] if self._begun else {}


class ClientPort(DrivenPort):
    _is_opening = False  # whether the response to `session/new` is still held back

    def _shake_hands(self) -> None:
        self.apply(script.Wait(0))
        choice: Json = {"protocolVersion": self.protocol}
        if self.protocol == 2:
            choice |= {"info": PEER, "capabilities": {"session": {}}}
        for _ in self.offers:
            self.greetings.append(self._params_of("initialize"))
            self._exchange(frames.result(self._real_ids["initialize"], **choice))
        self.opening = self._params_of("session/new")
        response = frames.result(self._real_ids["session/new"], sessionId=frames.SESSION)
        self._held, self._is_opening = bytes_of(response, "utf-8"), True

    def apply(self, step: ClientInput | AgentInput) -> None:
        """Frames that open a script at time 0 share a read with the session's id."""
        if self._is_opening:
            self._is_opening = False
            if not (isinstance(step, script.Receive) and step.frames and step.at == 0):
                super().apply(script.Receive(0, ()))
        super().apply(step)

    def close(self) -> None:
        if self._is_opening:  # A script with no input must not leave the handshake to time out.
            self.apply(script.Wait(0))
        super().close()

    def _params_of(self, method: str) -> Json:
        """Those of the request that the client must just have written."""
        request = self._last_written()
        if request.get("id") != method:
            raise Breach(
                "P-initialize", f"it wrote {brief(request or None)}", f"a request {method}"
            )
        return member(request, "params", dict) or {}

    def _name_request(self, request: Json) -> str:
        turn = re.search(r'"text": "turn (\d+)"', json.dumps(request))
        if not turn:
            return str(request["method"])
        self._real_ids[frames.retyped_id(int(turn[1]))] = _in_the_other_type(request["id"])
        return frames.prompt_id(int(turn[1]))


class AgentPort(DrivenPort):
    def __init__(
        self, driver: Driver, set_up: SetUp = "plain", protocol: int = 1, falls_back: bool = False
    ) -> None:
        self._set_up = set_up
        self._messages: dict[str, str] = {}  # the placeholder for each id that the agent chose
        super().__init__(driver, protocol, falls_back)

    def _shake_hands(self) -> None:
        if self._set_up == "none":
            self.apply(script.Wait(0))
            return
        capabilities: Json = {"session": {"tokenUsage": {}}} if self._set_up != "plain" else {}
        offers = {1: {"clientCapabilities": capabilities}, 2: {"info": PEER, "capabilities": {}}}
        call: Json = {"jsonrpc": "2.0", "id": "set-up"}
        for version in self.offers:
            params = {"protocolVersion": version, **offers[version]}
            self._exchange(call | {"method": "initialize", "params": params})
            self.greetings.append(member(self._last_written(), "result", dict) or {})
        self._exchange(call | {"method": "session/new", "params": {"cwd": "/", "mcpServers": []}})
        response = self._last_written()
        if (session_id := member(response.get("result"), "sessionId", str)) is None:
            raise Breach("ACP-respond", f"it wrote {brief(response or None)}", "a new sessionId")
        self.session_id = session_id

    def _name_request(self, request: Json) -> str:
        return frames.request_id(len(self._real_ids) + 1)

    def _as_scripted(self, frame: Json) -> Json:
        frame = super()._as_scripted(frame)
        update = member(frame.get("params"), "update", dict) or {}
        holder = update if update.get("sessionUpdate") == "user_message" else frame.get("result")
        if holder and (id := member(holder, "messageId", str)) is not None:
            placeholder = frames_v2.message_id(len(self._messages) + 1)
            holder["messageId"] = self._messages.setdefault(id, placeholder)
        return frame

    def _command(self, step: ClientInput | AgentInput) -> Command:
        if not isinstance(step, agent_script.Ask):
            return super()._command(step)
        id = frames.request_id(len(self._view["replies"]) + 1)
        request = AGENTS[self.protocol].permission_request(id)
        params = {key: value for key, value in request["params"].items() if key != "sessionId"}
        return Request(step.at, step.turn, request["id"], request["method"], params)


def _frame_on(line: str) -> Json:
    frame = message_in(line)
    if frame is None or line.find("\n") != len(line) - 1:
        raise Breach("P-framing", f"it wrote {line!r}", "one JSON-RPC message and a line feed")
    error = frame.get("error")
    if error is not None and None in (member(error, "code", int), member(error, "message", str)):
        raise Breach("ACP-respond", f"it wrote {brief(frame)}", "an error with code and message")
    return frame


def _in_the_other_type(id: object) -> object:
    if isinstance(id, str):
        return int(id) if id.isdecimal() else f"{id} "
    return str(id)
