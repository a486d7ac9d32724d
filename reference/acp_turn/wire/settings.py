"""A session's mode, model and options, and the requests that set them. No I/O.

An agent may accept an id that it does not know, and go on as it was. So each id is checked against
what the agent offered.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from acp_turn.errors import HandshakeFailed
from acp_turn.rpc.framing import Json
from acp_turn.wire import v1
from acp_turn.wire.common import Call, Wire, object_at, objects_at, string_at

SETTING_UPDATES = ("current_mode_update", "config_option_update")

Category = Literal["mode", "model"]


@dataclass(frozen=True)
class Choice:
    """The value of one setting, if the agent has told it, and the values on offer."""

    current: str | bool | None
    offered: tuple[str | bool, ...]


class Settings:
    """An agent gives modes and models as options of that category. In v1 it may list them too."""

    def __init__(self, session_id: str, wire: Wire = v1) -> None:
        self._session_id, self._wire, self._id = session_id, wire, wire.OPTION_ID
        self.read_opening({})

    def read_opening(self, result: Any) -> None:
        """Take in the result of the request that opened the session."""
        self.opened: Json = result if type(result) is dict else {}
        self._options = objects_at(result, "configOptions")
        modes, models = object_at(result, "modes"), object_at(result, "models")
        self._listed = {
            "mode": _strings(objects_at(modes, "availableModes"), "id"),
            "model": _strings(objects_at(models, "availableModels"), "modelId"),
        }
        self._current = {
            "mode": string_at(modes, "currentModeId"),
            "model": string_at(models, "currentModelId"),
        }

    def read_change(self, news: Any) -> None:
        """Take in one of `SETTING_UPDATES`, or the result of a request that set something."""
        if (mode := string_at(news, "currentModeId")) is not None:
            self._note("mode", mode)
        if options := objects_at(news, "configOptions"):  # One option may change the others.
            self._options = options
            for category in self._current:
                if value := string_at(self._option_for(category), "currentValue"):
                    self._current[category] = value

    def read_acceptance(self, call: Call, result: Any) -> None:
        """Take in that the agent has accepted one of the requests below."""
        for category in self._current:
            if (value := call.params.get(f"{category}Id")) is not None:
                self._note(category, value)
        if "configId" in call.params:
            self._set_value(call.params["configId"], call.params["value"])
        self.read_change(result)

    @property
    def options(self) -> dict[str, Choice]:
        return {id: _choice(each) for each in self._options if (id := string_at(each, self._id))}

    def choice(self, category: Category) -> Choice:
        if not self._listed[category] and (option := self._option_for(category)):
            return _choice(option)
        return Choice(self._current[category], self._listed[category])

    def choose(self, category: Category, value: str) -> Call:
        _require(category, value, self.choice(category).offered)
        if not self._listed[category]:
            return self.set_option(self._option_for(category)[self._id], value)
        params = {"sessionId": self._session_id, f"{category}Id": value}
        return Call(f"session/set_{category}", params)

    def set_option(self, option_id: str, value: str | bool) -> Call:
        """A boolean option also takes `true` and `false` as text, as a command line gives them."""
        _require("option", option_id, self.options)
        offered = self.options[option_id].offered
        _require(f"{option_id} of", value, offered)
        params: Json = {"sessionId": self._session_id, "configId": option_id, "value": _text(value)}
        if True in offered:
            params |= {"type": "boolean", "value": _text(value) == "true"}
        else:
            params |= self._wire.CHOICE_FIELDS
        return Call("session/set_config_option", params)

    def _option_for(self, category: str) -> Json:
        named = (each for each in self._options if string_at(each, self._id))
        return next((each for each in named if each.get("category") == category), {})

    def _note(self, category: str, value: str) -> None:
        self._current[category] = value
        if option := self._option_for(category):
            self._set_value(option[self._id], value)

    def _set_value(self, option_id: str, value: str | bool) -> None:
        self._options = [
            each | {"currentValue": value} if each.get(self._id) == option_id else each
            for each in self._options
        ]


def _choice(option: Json) -> Choice:
    value = option.get("currentValue")
    current = value if isinstance(value, str | bool) else None
    if option.get("type") == "boolean":
        return Choice(current, (True, False))
    choices = objects_at(option, "options")
    grouped = [each for group in choices for each in objects_at(group, "options")]
    return Choice(current, _strings(choices + grouped, "value"))


def _strings(holders: list[Json], key: str) -> tuple[str, ...]:
    return tuple(value for each in holders if (value := string_at(each, key)) is not None)


def _text(value: str | bool) -> str:
    return str(value).lower() if isinstance(value, bool) else value


def _require(what: str, wanted: str | bool, offered: Collection[str | bool]) -> None:
    names = [_text(each) for each in offered]
    if _text(wanted) not in names:
        others = ", ".join(names) or "none"
        raise HandshakeFailed(f"the agent offers no {what} {wanted!r}. It offers: {others}")
