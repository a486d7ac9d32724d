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
def command(scenario: str, tool_seconds: float) -> None:
    """Serve the reference agent on stdio, with a scripted model.

    No real model is called, no file is touched, and the prompt does not change the script.
    """
    chosen = SCENARIOS[scenario]
    engine = ScriptedEngine(chosen, tool_seconds)
    info = {"name": "acp-turn (scripted model)", "version": version("acp-turn")}
    anyio.run(serve_stdio, Agent(engine, chosen.limits, info=info))
