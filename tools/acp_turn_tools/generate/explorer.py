"""The counterexamples that the explorer ships with."""

import json

from acp_turn_model.v1.designs import counterexamples
from acp_turn_tools.explorer.data import COUNTEREXAMPLES, as_story


def files() -> dict[str, str]:
    stories = {name: as_story(each) for name, each in counterexamples().items()}
    path = f"tools/acp_turn_tools/explorer/{COUNTEREXAMPLES.name}"
    return {path: json.dumps(stories, indent=2) + "\n"}
