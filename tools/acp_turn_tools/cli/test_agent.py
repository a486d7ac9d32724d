"""`acp-turn test-agent`."""

import os
from pathlib import Path
from typing import Any

import anyio
import click

from acp_turn.errors import SpawnFailed
from acp_turn_model.common.stop_reasons import ANSWER_FOR_CAUSE
from acp_turn_tools.cli.session_options import session_options
from acp_turn_tools.cli.time_option import seconds
from acp_turn_tools.conformance.agent.probes import PROBES
from acp_turn_tools.conformance.agent.subject import LISTEN_S, PROMPT, Settings
from acp_turn_tools.conformance.agent.suite import run_probes
from acp_turn_tools.conformance.runner import Runner, runner_options
from acp_turn_tools.scripted_model.environment import URL_PLACEHOLDER
from acp_turn_tools.terminal import BadInput


def _cases(protocol: int) -> dict[str, str]:
    return {
        name: f"{probe.about} Needs {probe.needs}." if probe.needs else probe.about
        for name, probe in PROBES[protocol].items()
    }


@click.command(context_settings={"allow_interspersed_args": False, "show_default": True})
@click.option(
    "--scripted-model",
    is_flag=True,
    help="Serve the agent a scripted model, and add the cases in which the truth is known.",
)
@click.option(
    "--prompt",
    default=PROMPT,
    show_default=False,
    help="What to ask in each turn. By default, to run one short shell command.",
)
@click.option(
    "--expect",
    type=click.Choice(list(ANSWER_FOR_CAUSE)),
    metavar="CAUSE",
    help=f"Check only that the turn ends as this cause should: {', '.join(ANSWER_FOR_CAUSE)}.",
)
@click.option("--auth", metavar="METHOD", help="Authenticate with this method id first.")
@session_options
@click.option(
    "--permission",
    type=click.Choice(["reject", "allow"]),
    default="reject",
    help="How to answer permission requests. The scripted model's commands are always allowed.",
)
@seconds(
    "--timeout",
    "How long to wait for the handshake, or for a turn that is not cancelled.",
    zero=False,
    default=40,
)
@seconds("--cancel-timeout", "How long to wait for the answer to a cancel.", zero=False, default=15)
@seconds("--listen", "How long to listen for updates behind an answer.", default=LISTEN_S)
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    default=8,
    metavar="N",
    help="How many copies of the agent to run at once.",
)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@runner_options("test-agent", _cases(1), v2_cases=_cases(2))
@click.argument("agent", nargs=-1, required=True, metavar="-- AGENT...")
def command(
    runner: Runner, agent: tuple[str, ...], permission: str, jobs: int, strict: bool, **others: Any
) -> None:
    """Test how an agent in any language ends its turns.

    Each case starts AGENT in an empty scratch directory. With --scripted-model it needs no key and
    spends nothing, and {model_url} in AGENT stands for that model's address. On its own model, a
    full run sends about 50 prompts, and cancels most of them early.
    """
    argv = [anchored(each) for each in agent]
    settings = Settings(argv, allow=permission == "allow", protocol=runner.protocol, **others)
    if not settings.scripted_model and any(URL_PLACEHOLDER in each for each in agent):
        raise BadInput(f"{URL_PLACEHOLDER} in the agent's command needs --scripted-model")
    runner.strict, runner.argv = strict, agent
    runner.selected = _runnable(runner, settings)
    try:
        inconclusive = anyio.run(run_probes, runner, settings, jobs)
    except SpawnFailed as error:
        raise BadInput(str(error)) from error
    runner.finish(inconclusive)


def _runnable(runner: Runner, settings: Settings) -> list[str]:
    if settings.expect and not runner.patterns:  # The other cases need a prompt that goes well.
        return ["expected-ending"]
    given = {None: True, "--scripted-model": settings.scripted_model, "--expect": settings.expect}
    probes = PROBES[settings.protocol]
    runnable = [name for name in runner.selected if given[probes[name].needs]]
    for name in runner.selected:
        if name not in runnable and (name in runner.patterns or not runnable):
            raise BadInput(f"--case: {name} needs {probes[name].needs}")
    return runnable


def anchored(argument: str) -> str:
    """Keep a file such as `agent.js` within reach. A bare word may be a subcommand, so it stays."""
    if ("/" in argument or "." in argument) and os.path.isfile(argument):  # noqa: PTH113
        return str(Path(argument).absolute())
    return argument
