"""The form of a vector file. `vectors/*.schema.json` is generated from these types."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from acp_turn_model.timed.script import ClientInput, Json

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
    """The id of each rule and clause of SPEC.md that the case uses."""
    refutes: list[str]
    """The rejected design whose counterexample this is, if any."""
    caps: dict[str, int] = Field(default={}, exclude_if=lambda caps: not caps)
    """Caps that take the place of the defaults. Only a case with the feature `caps` has any."""


class ClientCase(Case):
    features: list[ClientFeature]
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
