"""What a design file may hold. The JSON Schema for editors is made from these classes."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from acp_turn_model.language.rules import FIELD

STAY = "stay"
MOST_ENTRIES = 16  # of each kind that adds to the state

T = TypeVar("T")
Word = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
RuleId = Annotated[str, Field(pattern=r"^[CMA]-[A-Za-z0-9-]{1,60}$")]
PropertyId = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,39}$")]
Seconds = Annotated[float, Field(ge=0.002, le=86_400)]
Values = Annotated[list[Word], Field(min_length=2, max_length=8)]
Times = Annotated[int, Field(ge=1, le=9)]
Side = Literal["client", "agent"]
Direction = Literal["to_client", "to_agent", "both"]
Few = Annotated[dict[Word, T], Field(max_length=MOST_ENTRIES)]


def _listed(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


def _flat(guard: Any) -> Any:
    """TOML reads an unquoted `event.turn` as a table within the table."""
    if isinstance(guard, dict) and isinstance(fields := guard.get("event"), dict):
        others = {name: values for name, values in guard.items() if name != "event"}
        return {FIELD + name: values for name, values in fields.items()} | others
    return guard


OneOrMore = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
Guard = Annotated[
    dict[str, OneOrMore],
    BeforeValidator(_flat, json_schema_input_type=dict[str, OneOrMore | dict[str, OneOrMore]]),
]
Needs = Annotated[
    Word | None, Field(description="A capability. The entry counts only if both peers have it.")
]


def said(description: str, default: Any = ...) -> Any:
    return Field(default, description=description)


class Entry(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class RuleEntry(Entry):
    """A rule. In a replacement, a key that is left out keeps the old rule's value."""

    source: OneOrMore = said("The states in which it applies, or `any`.", [])
    event: str = said("The event that it takes.", "")
    guard: Guard = said("For each variable or `event.FIELD`, the values allowed.", {})
    assign: dict[str, str] = said("For each variable, a value or `event.FIELD`.", {})
    outputs: OneOrMore = said("What it does, in order. `...` stands for the old outputs.", [])
    dest: str = said("The next state, or `stay`.", STAY)
    instead_of: OneOrMore = said("Rules that give way to it, where both would apply.", [])
    level: str = said("`must`, `should` or `policy`.", "policy")
    reason: str = said("One sentence.", "")
    needs: Needs = None


class DurationsEntry(Entry):
    """In seconds. Those left out follow from `P-budget`."""

    cleanup: Seconds | None = None
    grace: Seconds | None = None
    drain: Seconds | None = None


class VariablesEntry(Entry):
    """Each with its values. The first is the initial one."""

    client: Annotated[dict[Word, Values], Field(max_length=8)] = {}
    agent: Annotated[dict[Word, Values], Field(max_length=8)] = {}


class StateEntry(Entry):
    says: str = said("What the state means.", "Added by this design.")
    like: str | None = said("A state whose rules apply in this one too.", None)


class StatesEntry(Entry):
    client: Few[StateEntry] = {}
    agent: Few[StateEntry] = {}


class FrameEntry(Entry):
    """A new kind of frame. Under the name of a frame or event that exists, it adds to that."""

    sender: Side | None = Field(None, alias="from", description="Who sends a new kind.")
    says: str | None = said("What a story calls it.", None)
    event: Word | None = said("The event that it raises. The default is its own name.", None)
    fields: Annotated[dict[Word, Values | Word], Field(max_length=4)] = said(
        "Each with its values, or with the sender's variable that fills it in.", {}
    )
    names_turn: bool = said("Whether the reader can tell its turn, as `event.turn`.", False)
    max: Times | None = said("No action sends it once it has been sent this often.", None)


class ActionEntry(Entry):
    """Something that may happen. If a rule takes an event of this name, it raises that too."""

    at: Side = said("Whose variables and outputs it uses.")
    when: str = said("A condition.", "true")
    assign: dict[str, str] = said("For each variable, a value.", {})
    do: OneOrMore = said("Outputs, in order.", [])
    says: str | None = said("The sentence for a story.", None)
    times: Times | Literal["any"] = said("How often it can happen in a run.", 1)
    fair: bool = said("If it stays possible, it happens in the end.", False)
    at_once: bool = said("While it is possible, nothing else happens.", False)
    needs: Needs = None


class StepEntry(Entry):
    """A built-in step that one side puts off, such as `flush`, by which the agent answers."""

    at: Side = said("Who puts it off.")
    when: str = said("A condition. The step can happen only while it is true.")
    needs: Needs = None


class TimerEntry(Entry):
    """A timer for `arm NAME` and `disarm NAME`. Its expiry raises `NAME_expired`."""

    at: Side = said("Whose timer it is.")
    says: str | None = said("The sentence for its expiry.", None)


class WireEntry(Entry):
    """Faults of the link. An outage raises `link_down` at both sides, and its end `link_up`."""

    drops: Direction | None = said("Where a single frame can be lost, unnoticed.", None)
    breaks: Direction | None = said("Where the link can go down.", None)
    comes_back: bool = said("Whether a link that is down comes back in the end.", True)
    replays: bool = said("Whether frames wait out an outage. If not, they are lost.", False)
    times: Times = said("How often each fault can happen in a run.", 1)


class PropertyEntry(Entry):
    """It has one of `always`, `possible` and `leads_to`."""

    always: str | None = said("A condition that is true in every state.", None)
    possible: str | None = said("A condition that some run makes true.", None)
    leads_to: Annotated[list[str], Field(min_length=2, max_length=2)] | None = said(
        "Two conditions. Whenever the first is true, the second is true then or later.", None
    )
    says: str | None = said("The property in words.", None)
    needs: Needs = None


class DesignFile(Entry):
    """Changes to the intended design of acp-turn. Nothing in the file is executed."""

    version: Literal[1, 2] = 1
    protocol: Literal[1, 2] | None = said("The version of ACP that the design is for.", None)
    summary: str = said("One sentence, shown in reports and diagrams.", "")
    breaks: str | None = said("The property whose story to tell first.", None)
    builds_on: str | None = said("A design file beside this one, or a rejected design.", None)
    remove: list[str] = said("Rules, states as `SIDE.STATE`, or entries that it builds on.", [])
    replace: dict[str, RuleEntry] = {}
    add: dict[RuleId, RuleEntry] = {}
    durations: DurationsEntry = Field(default_factory=DurationsEntry)
    variables: VariablesEntry = Field(default_factory=VariablesEntry)
    states: StatesEntry = Field(default_factory=StatesEntry)
    frames: Few[FrameEntry] = {}
    actions: Few[ActionEntry] = {}
    steps: Few[StepEntry] = {}
    timers: Few[TimerEntry] = {}
    wire: WireEntry = Field(default_factory=WireEntry)
    terms: Few[str] = said("Names for conditions. Each may use those above it.", {})
    properties: Annotated[dict[PropertyId, PropertyEntry], Field(max_length=MOST_ENTRIES)] = {}
    waive: dict[str, Annotated[str, Field(min_length=1)]] = said(
        "Policies that the design sets aside, each with its reason.", {}
    )


# Only a file of version 2 has these.
NEWER_KEYS = (
    "builds_on", "states", "frames", "actions", "steps", "timers", "wire", "terms", "properties",
    "waive",
)  # fmt: skip
