"""What differs between fuzzing a client and fuzzing an agent.

The modules that build vectors are slow to import, and most runs need none of them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, get_args

from acp_turn.tracing.format import Sender
from acp_turn_model.timed import script
from acp_turn_model.timed.agent import TimedAgent
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.timed.script import Json, brief
from acp_turn_model.timed.versions import agent_model, client_model
from acp_turn_tools.fuzz.agent_machine import AgentMachine
from acp_turn_tools.fuzz.agent_machine_v2 import AgentFallbackMachine, AgentMachineV2
from acp_turn_tools.fuzz.client_machine import ClientMachine
from acp_turn_tools.fuzz.client_machine_v2 import ClientFallbackMachine, ClientMachineV2
from acp_turn_tools.fuzz.contract import AgentView, ClientView, Reply
from acp_turn_tools.fuzz.machine import InLockstep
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
    view: type[Reply]
    vectors: type[ClientVectors] | type[AgentVectors]
    machines: Mapping[int, type[InLockstep]]  # by the version of ACP
    fallback_machine: type[InLockstep]
    model: Callable[..., TimedClient | TimedAgent]

    def script_of(self, case: Any) -> Script:
        return Script(case.options, case.inputs)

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
        """A driver that lacks the feature `caps` never meets the member."""
        has_caps = "caps" in features and options.get("caps")
        return {name: value for name, value in options.items() if name != "caps" or has_caps}

    def input_within(self, step: Any, features: frozenset[str]) -> Any:
        return step


class Client(Side):
    name = "client"
    features = frozenset(get_args(ClientFeature))
    view, vectors, model = ClientView, ClientVectors, staticmethod(client_model)
    machines = MappingProxyType({1: ClientMachine, 2: ClientMachineV2})
    fallback_machine = ClientFallbackMachine

    def port(self, driver: Driver, options: Json, features: frozenset[str]) -> DrivenPort:
        port = ClientPort(driver, *_version_in(options))
        opt_in: Json = {"clientCapabilities": {"session": {"tokenUsage": {}}}}
        shapes = {1: opt_in if "token_usage" in features else {}, 2: {"info": {}}}
        for version, greeting in zip(port.offers, port.greetings, strict=True):
            _require("P-handshake", {"protocolVersion": version, **shapes[version]}, greeting)
        if port.protocol == 1:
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
        return super().options_within(options, features) | {"permission_handler": has_handler}

    def input_within(self, step: Any, features: frozenset[str]) -> Any:
        if not isinstance(step, script.Submit):
            return step
        fields = {"wall": "wall", "idle": "idle", "update_callback": "on_update"}
        lacking = [name for feature, name in fields.items() if feature not in features]
        return replace(step, **{name: getattr(script.Submit, name) for name in lacking})


class Agent(Side):
    name = "agent"
    features = frozenset(get_args(AgentFeature))
    view, vectors, model = AgentView, AgentVectors, staticmethod(agent_model)
    machines = MappingProxyType({1: AgentMachine, 2: AgentMachineV2})
    fallback_machine = AgentFallbackMachine

    def port(self, driver: Driver, options: Json, features: frozenset[str]) -> DrivenPort:
        port = AgentPort(driver, options["set_up"], *_version_in(options))
        for version, greeting in zip(port.offers, port.greetings, strict=False):
            if version == 2:
                choice = {"protocolVersion": 2, "info": {}, "capabilities": {"session": {}}}
                _require("ACP-negotiate", choice, greeting)
            elif "close" in features:
                offer: Json = {"agentCapabilities": {"sessionCapabilities": {"close": {}}}}
                _require("P-agent-offers-close", offer, greeting)
        return port

    def reference(self, options: Json) -> DrivenPort:
        from acp_turn_tools.lockstep.agent_driver import AgentDriver

        return AgentDriver("asyncio", **options)

    def needs(self, played: Script, used: list[str]) -> Iterable[str]:
        from acp_turn_tools.vectors.agent_cases import features_of

        options = played.options
        return features_of(
            played.inputs, used, options["limits"], options["set_up"], options.get("caps")
        )

    def as_vectors(self, name: str, played: Script) -> AgentVectors:
        from acp_turn_tools.vectors.agent_cases import agent_case

        return AgentVectors(cases=[agent_case(name, played.inputs, **played.options)])

    def options_within(self, options: Json, features: frozenset[str]) -> Json:
        set_up = options["set_up"]
        return super().options_within(options, features) | {
            "limits": options["limits"] if "limits" in features else {},
            "set_up": set_up if {"none": "no_set_up"}.get(set_up, set_up) in features else "plain",
        }


def _version_in(options: Json) -> tuple[int, bool]:
    return options.get("protocol", 1), options.get("falls_back", False)


def _require(rule: str, expected: Json, seen: Json) -> None:
    if not fits(expected, seen):
        raise Breach(rule, f"its handshake has {brief(seen)}", f"at least {brief(expected)}")


SIDES: dict[str, Side] = {"client": Client(), "agent": Agent()}
