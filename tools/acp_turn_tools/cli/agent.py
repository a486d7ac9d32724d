"""`acp-turn agent`."""

from importlib.metadata import version

import anyio
import click

from acp_turn.agent import Agent, serve_stdio
from acp_turn_tools.run.bundled_engine import SCENARIOS, ScriptedEngine

EPILOG = "\b\nScenarios:\n" + "\n".join(
    f"  {name:<19}{scenario.about}" for name, scenario in SCENARIOS.items()
)


@click.command(epilog=EPILOG)
@click.option(
    "--scenario",
    type=click.Choice(list(SCENARIOS)),
    default="long-tool",
    show_default=True,
    metavar="NAME",
    help="What the scripted model does in each turn.",
)
@click.option(
    "--tool-seconds",
    type=click.FloatRange(min=0),
    default=30,
    show_default=True,
    metavar="S",
    help="How long the long tool call takes.",
)
@click.option(
    "--max-protocol",
    type=click.IntRange(1, 2),
    default=2,
    show_default=True,
    metavar="N",
    help="The newest version of ACP to speak, if the client offers it.",
)
def command(scenario: str, tool_seconds: float, max_protocol: int) -> None:
    """Serve the reference agent on stdio, with a scripted model.

    No real model is called, no file is touched, and the prompt does not change the script.
    """
    chosen = SCENARIOS[scenario]
    engine = ScriptedEngine(chosen, tool_seconds)
    info = {"name": "acp-turn (scripted model)", "version": version("acp-turn")}
    anyio.run(serve_stdio, Agent(engine, chosen.limits, info=info, max_protocol=max_protocol))
