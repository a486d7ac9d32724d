"""A design's tables as JSON."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from acp_turn_model.language.rules import Table
from acp_turn_model.language.spec import Spec


class Tables(BaseModel):
    """The rule tables of an acp-turn design. SPEC.md says how to read a rule."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    version: Literal[1] = 1
    protocol: int = Field(default=1, description="The version of ACP.")
    name: str
    summary: str
    durations_ms: dict[str, int] = Field(description="`cleanup`, `grace` and `drain`.")
    changed_rules: list[str] = Field(description="The ids that differ from the intended design.")
    client: Table
    agent: Table
    properties: dict[str, str]


def tables(design: Spec) -> dict[str, Any]:
    return Tables(
        protocol=design.protocol,
        name=design.name,
        summary=design.summary,
        durations_ms=design.durations._asdict(),
        changed_rules=design.changed_rules,
        client=design.client,
        agent=design.agent,
        properties={id: each.text for id, each in design.properties.items()},
    ).model_dump(mode="json", fallback=dict, warnings=False)
