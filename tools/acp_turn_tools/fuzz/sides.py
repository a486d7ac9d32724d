"""What differs between fuzzing a client and fuzzing an agent.

The modules that build vectors are slow to import, and most runs need none of them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from acp_turn.tracing.format import Sender
from acp_turn_model.timed import script
from acp_turn_model.timed.agent import TimedAgent
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.timed.script import Json, brief
from acp_turn_tools.fuzz.agent_machine import AgentMachine
from acp_turn_tools.fuzz.client_machine import ClientMachine
from acp_turn_tools.fuzz.contract import AgentView, ClientView, Reply
from acp_turn_tools.lockstep.matching import fits
from acp_turn_tools.lockstep.port import AgentPort, Breach, ClientPort, DrivenPort, Driver
from acp_turn_tools.vectors.agent_schema import AgentFeature, AgentVectors
from acp_turn_tools.vectors.schema import ClientFeature, ClientVectors


@dataclass(frozen=True)
class Script:
    options: Json  # of the model and of the port
    inputs: list[Any] = field(default_factory=list)


class Side(ABC):
    name: Sender
    features: frozenset[str]
    option_names: tuple[str, ...]  # as a vector has them
    view: type[Reply]
    vectors: type[ClientVectors] | type[AgentVectors]
    machine: type[ClientMachine] | type[AgentMachine]
    model: Callable[..., TimedClient | TimedAgent]

    def script_of(self, case: Any) -> Script:
        options = {name: getattr(case, name) for name in self.option_names}
        return Script(options | ({"caps": case.caps} if case.caps else {}), case.inputs)

    @abstractmethod
    def port(self, driver: Driver, options: Json, features: frozenset[str]) -> DrivenPort:
        """Shake hands with a driver that has been started, and check its part in that."""

    @abstractmethod
    def reference(self, options: Json) -> DrivenPort: ...

    @abstractmethod
    def needs(self, played: Script, used: list[str]) -> Iterable[str]:
        """The features that a script takes, given the ids that the model used on it."""

    @abstractmethod
    def as_vectors(self, name: str, played: Script) -> ClientVectors | AgentVectors: ...

    def options_within(self, options: Json, features: frozenset[str]) -> Json:
        return options

    def input_within(self, step: Any, features: frozenset[str]) -> Any:
        return step


class Client(Side):
    name = "client"
    features = frozenset(get_args(ClientFeature))
    option_names = ("permission_handler",)
    view, vectors, machine, model = ClientView, ClientVectors, ClientMachine, TimedClient

    def port(self, driver: Driver, options: Json, features: frozenset[str]) -> DrivenPort:
        port = ClientPort(driver)
        greeting: Json = {"protocolVersion": 1}
        if "token_usage" in features:
            greeting["clientCapabilities"] = {"session": {"tokenUsage": {}}}
        _require("P-handshake", greeting, port.greetings[-1])
        _require("P-initialize", {"mcpServers": []}, port.opening)
        if not str(port.opening.get("cwd")).startswith("/"):
            raise Breach("P-initialize", brief(port.opening), "an absolute cwd")
        return port

    def reference(self, options: Json) -> DrivenPort:
        from acp_turn_tools.lockstep.client_driver import ClientDriver

        return ClientDriver("asyncio", **options)

    def needs(self, played: Script, used: list[str]) -> Iterable[str]:
        from acp_turn_tools.vectors.client_cases import features_of

        return features_of(played.inputs, used, played.options.get("caps"))

    def as_vectors(self, name: str, played: Script) -> ClientVectors:
        from acp_turn_tools.vectors.client_cases import client_case

        # A vector has an outcome for each turn, and the script may stop in the middle of one.
        inputs = [*played.inputs, script.EndOutput(played.inputs[-1].at)]
        return ClientVectors(cases=[client_case(name, inputs, **played.options)])

    def options_within(self, options: Json, features: frozenset[str]) -> Json:
        has_handler = options["permission_handler"] and "permissions" in features
        return {"permission_handler": has_handler} | _caps_if("caps" in features, options)

    def input_within(self, step: Any, features: frozenset[str]) -> Any:
        if not isinstance(step, script.Submit):
            return step
        fields = {"wall": "wall", "idle": "idle", "update_callback": "on_update"}
        lacking = [name for feature, name in fields.items() if feature not in features]
        return replace(step, **{name: getattr(script.Submit, name) for name in lacking})


class Agent(Side):
    name = "agent"
    features = frozenset(get_args(AgentFeature))
    option_names = ("limits", "set_up")
    view, vectors, machine, model = AgentView, AgentVectors, AgentMachine, TimedAgent

    def port(self, driver: Driver, options: Json, features: frozenset[str]) -> DrivenPort:
        port = AgentPort(driver, options["set_up"])
        if options["set_up"] != "none" and "close" in features:
            offer: Json = {"agentCapabilities": {"sessionCapabilities": {"close": {}}}}
            _require("P-agent-offers-close", offer, port.greetings[-1])
        return port

    def reference(self, options: Json) -> DrivenPort:
        from acp_turn_tools.lockstep.agent_driver import AgentDriver

        return AgentDriver("asyncio", **options)

    def needs(self, played: Script, used: list[str]) -> Iterable[str]:
        from acp_turn_tools.vectors.agent_cases import features_of

        return features_of(played.inputs, used, **played.options)

    def as_vectors(self, name: str, played: Script) -> AgentVectors:
        from acp_turn_tools.vectors.agent_cases import agent_case

        return AgentVectors(cases=[agent_case(name, played.inputs, **played.options)])

    def options_within(self, options: Json, features: frozenset[str]) -> Json:
        set_up = options["set_up"]
        return {
            "limits": options["limits"] if "limits" in features else {},
            "set_up": set_up if {"none": "no_set_up"}.get(set_up, set_up) in features else "plain",
        } | _caps_if("caps" in features, options)


def _caps_if(is_wanted: bool, options: Json) -> Json:
    """A driver that lacks the feature never meets the member."""
    return {"caps": options["caps"]} if is_wanted and options.get("caps") else {}


def _require(rule: str, expected: Json, seen: Json) -> None:
    if not fits(expected, seen):
        raise Breach(rule, f"its handshake has {brief(seen)}", f"at least {brief(expected)}")


SIDES: dict[str, Side] = {"client": Client(), "agent": Agent()}
