"""The form of a vector file. `vectors/*.schema.json` is generated from these types."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from acp_turn_model.timed.script import ClientInput, Json

OPTIONS = {"permission_handler", "limits", "set_up", "caps", "protocol", "falls_back"}

ClientFeature = Literal[
    "wall",
    "idle",
    "user_cancel",
    "abort",
    "permissions",
    "several_turns",
    "token_usage",
    "write_failure",
    "write_stall",
    "update_callback",
    "resisting_task",
    "stalled_loop",
    "hidden_cause",
    "dialects",
    "cost",
    "withdrawal",
    "patient_drain",
    "split_frames",
    "bad_bytes",
    "surrogate_pairs",
    "odd_values",
    "caps",
]

# A case of v2 needs the first. With the second, v2 is offered, and the peers then agree on v1.
VersionFeature = Literal["v2", "fallback"]


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )


class ExpectedFrame(Record):
    at: int
    """When its write ends, in milliseconds."""
    frame: Json
    """The real frame has these members, and may have more."""
    rests_on: list[str]


class ExpectedTurn(Record):
    refused: bool
    outcome: dict[str, Any] | None
    """With the keys of `acp-turn run --json`. Objects in the real one may have more members."""
    rests_on: dict[str, list[str]]
    """For `refused` and each key of the outcome, the ids behind it, the most specific first."""


class Expectation(Record):
    frames: list[ExpectedFrame]
    """Every frame that is written after the session is set up, in order."""
    no_more_frames_rests_on: list[str]


class ClientExpectation(Expectation):
    turns: list[ExpectedTurn]
    """One for each `submit`, as it stands after the last input."""


class Case(Record):
    name: str
    covers: list[str]
    """The id of each rule and clause of the specification that the case uses."""
    refutes: list[str]
    """The rejected design whose counterexample this is, if any."""
    caps: dict[str, int] = Field(default={}, exclude_if=lambda caps: not caps)
    """Caps that take the place of the defaults. Only a case with the feature `caps` has any."""
    protocol: Literal[1, 2] = Field(default=1, exclude_if=lambda protocol: protocol == 1)
    """The version of ACP that the client offers."""
    falls_back: bool = Field(default=False, exclude_if=lambda falls_back: not falls_back)
    """Whether a second `initialize`, of v1, follows that offer. The case is then one of v1."""

    @property
    def options(self) -> Json:
        """What a timed model or a port needs in order to play the case."""
        return self.model_dump(include=OPTIONS)


def version_features(protocol: int, falls_back: bool) -> list[VersionFeature]:
    needs: dict[VersionFeature, bool] = {"v2": protocol == 2, "fallback": falls_back}
    return [feature for feature, is_needed in needs.items() if is_needed]


class ClientCase(Case):
    features: list[ClientFeature | VersionFeature]
    """What a client, or the harness around it, must have in order to take this case."""
    exact_timing: bool
    """An input or a timer is within 400 ms of another timer, so the case needs a virtual clock."""
    permission_handler: bool
    """Whether the session has a permission handler. It waits for a `decide` input."""
    inputs: list[Annotated[ClientInput, Field(discriminator="do")]]
    allowed: list[ClientExpectation]
    """A run must match one of these. There are several only where a race allows it."""


class ClientVectors(Record):
    """Test cases for an ACP client. The session's id is `session-1`, and the id `$prompt-N`
    stands for whichever id the client gives the prompt of turn N."""

    version: Literal[1] = 1
    side: Literal["client"] = "client"
    cases: list[ClientCase]
