"""Lets `acp-turn fuzz` drive the reference, as either side. docs/porting.md has the contract.

The virtual clock, the streams and the scripted callbacks are those of our own stateful tests.
"""

import json
import sys
from typing import Annotated, get_args

from pydantic import Field, TypeAdapter

from acp_turn_model.timed.script import Wait
from acp_turn_tools.lockstep.agent_driver import ReferenceAgent
from acp_turn_tools.lockstep.client_driver import ReferenceClient
from acp_turn_tools.lockstep.port import Command
from acp_turn_tools.vectors.agent_schema import AgentFeature
from acp_turn_tools.vectors.schema import ClientFeature

COMMANDS = TypeAdapter(Annotated[Command, Field(discriminator="do")])


def main():
    side = reference = None
    for command in map(json.loads, sys.stdin):
        if command["do"] == "hello":
            side = command["side"]
            features = get_args(ClientFeature if side == "client" else AgentFeature)
            reply = {"features": [*features, "v2", "fallback"]}
        elif command["do"] == "start":
            if reference:
                reference.close()
            reference = start(side, command)
            reply = reference.obey(Wait(0))
        else:
            reply = reference.obey(COMMANDS.validate_python(command))
        print(json.dumps(reply), flush=True)
    if reference:
        reference.close()


def start(side, command):
    caps = command.get("caps")
    if side == "client":
        return ReferenceClient(
            "asyncio",
            permission_handler=command["permission_handler"],
            caps=caps,
            protocol=command.get("protocol", 1),
        )
    return ReferenceAgent("asyncio", command["limits"], caps)


if __name__ == "__main__":
    main()
