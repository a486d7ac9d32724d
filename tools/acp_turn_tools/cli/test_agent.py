"""`acp-turn test-agent`."""

import os
from pathlib import Path

import anyio
import click

from acp_turn.errors import SpawnFailed
from acp_turn_tools.cli.time_option import seconds
from acp_turn_tools.conformance.agent.probes import PROBES
from acp_turn_tools.conformance.agent.subject import Settings
from acp_turn_tools.conformance.agent.suite import FATAL_POLICIES, run_probes
from acp_turn_tools.conformance.runner import Runner, runner_options
from acp_turn_tools.terminal import BadInput

PROMPT = (
    "Say in a few sentences what you are about to do. Then run the shell command "
    "`sleep 2 && touch probe.txt` in the current directory, and say how it went."
)


@click.command(context_settings={"allow_interspersed_args": False, "show_default": True})
@click.option(
    "--prompt",
    default=PROMPT,
    show_default=False,
    help="What to ask in each turn. By default, to run one short shell command.",
)
@click.option("--auth", metavar="METHOD", help="Authenticate with this method id first.")
@click.option(
    "--permission",
    type=click.Choice(["reject", "allow"]),
    default="reject",
    help="How to answer the agent's permission requests.",
)
@seconds(
    "--timeout",
    "How long to wait for the handshake, or for a turn that is not cancelled.",
    zero=False,
    default=40,
)
@seconds("--cancel-timeout", "How long to wait for the answer to a cancel.", zero=False, default=15)
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    default=len(PROBES),
    metavar="N",
    help="How many copies of the agent to run at once.",
)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@runner_options("test-agent", {name: probe.about for name, probe in PROBES.items()})
@click.argument("agent", nargs=-1, required=True, metavar="-- AGENT...")
def command(
    runner: Runner,
    agent: tuple[str, ...],
    prompt: str,
    auth: str | None,
    permission: str,
    timeout: float,
    cancel_timeout: float,
    jobs: int,
    strict: bool,
) -> None:
    """Probe how an agent ends its turns.

    Each case starts AGENT in an empty scratch directory. A full run sends about 25 prompts, and
    cancels most of them early.
    """
    runner.strict, runner.fatal, runner.argv = strict, FATAL_POLICIES, agent
    argv = [anchored(argument) for argument in agent]
    settings = Settings(argv, prompt, auth, permission == "allow", timeout, cancel_timeout)
    try:
        inconclusive = anyio.run(run_probes, runner, settings, jobs)
    except SpawnFailed as error:
        raise BadInput(str(error)) from error
    runner.finish(inconclusive)


def anchored(argument: str) -> str:
    """Keep a file such as `agent.js` within reach. A bare word may be a subcommand, so it stays."""
    if ("/" in argument or "." in argument) and os.path.isfile(argument):  # noqa: PTH113
        return str(Path(argument).absolute())
    return argument
