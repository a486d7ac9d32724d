"""`acp-turn model`."""

import os

import anyio
import click

from acp_turn_tools.scripted_model.environment import model_variables
from acp_turn_tools.scripted_model.model import ScriptedModel
from acp_turn_tools.scripted_model.scripts import SCRIPTS
from acp_turn_tools.signals import stop_signals
from acp_turn_tools.terminal import BadInput, one_line

EPILOG = "\b\nScripts:\n" + "\n".join(f"  {name:<15}{it.about}" for name, it in SCRIPTS.items())


@click.command(epilog=EPILOG)
@click.option(
    "--script",
    type=click.Choice(list(SCRIPTS)),
    default="finish",
    show_default=True,
    metavar="NAME",
    help="What to do in a turn whose prompt has no cue such as [script: refusal].",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default, a free one."
)
def command(script: str, port: int) -> None:
    """Serve a scripted model on loopback, until interrupted.

    It speaks OpenAI chat and responses, Anthropic messages and Gemini. The variables that lead an
    agent to it go to stdout, and a line for each request goes to stderr.
    """
    anyio.run(_serve, script, port)


async def _serve(script: str, port: int) -> None:
    from acp_turn_tools.scripted_model.server import serve  # `--help` need not load aiohttp.

    def log(line: str) -> None:
        click.echo(one_line(line), err=True)

    try:
        with anyio.open_signal_receiver(*stop_signals()) as signals:
            async with serve(ScriptedModel(script), port, log) as url:
                variables = model_variables(url).items()
                click.echo("\n".join(f"export {name}={value}" for name, value in variables))
                await anext(signals)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise BadInput(f"cannot serve on port {port}: {reason}") from error
