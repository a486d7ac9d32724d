"""The counterexamples that the explorer ships with."""

import json

from acp_turn_model.protocols import PROTOCOLS, shelf
from acp_turn_tools.explorer.data import COUNTEREXAMPLES, as_story


def files() -> dict[str, str]:
    stories = {
        f"v{protocol}": {
            name: as_story(each) for name, each in shelf(protocol).counterexamples.items()
        }
        for protocol in PROTOCOLS
    }
    path = f"tools/acp_turn_tools/explorer/{COUNTEREXAMPLES.name}"
    return {path: json.dumps(stories, indent=2) + "\n"}
