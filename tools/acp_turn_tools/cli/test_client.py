"""`acp-turn test-client`."""

import anyio
import click

from acp_turn_tools.conformance.client.adapter import AdapterFault
from acp_turn_tools.conformance.client.cases import cases
from acp_turn_tools.conformance.client.suite import run_cases
from acp_turn_tools.conformance.runner import Runner, runner_options
from acp_turn_tools.terminal import BadInput

CASES = cases()
NEEDS = {name: f"needs {', '.join(case.features) or 'no feature'}" for name, case in CASES.items()}


@click.command(context_settings={"allow_interspersed_args": False, "show_default": True})
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=30,
    metavar="S",
    help="How long the adapter may take to open a session, or to exit.",
)
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    default=16,
    metavar="N",
    help="How many copies of the adapter to run at once.",
)
@click.option("--no-skips", is_flag=True, help="Do not pass if a case is skipped.")
@runner_options("test-client", NEEDS, strict=True)
@click.argument("adapter", nargs=-1, required=True, metavar="-- ADAPTER...")
def command(
    runner: Runner, adapter: tuple[str, ...], timeout: float, jobs: int, no_skips: bool
) -> None:
    """Test a client in any language, as a black box.

    ADAPTER is a small program around your client. It takes commands on stdin, and prints each
    turn's outcome. docs/porting.md has the contract.
    """
    runner.argv = adapter
    try:
        anyio.run(run_cases, runner, CASES, adapter, timeout, jobs)
    except AdapterFault as fault:
        raise BadInput(str(fault)) from fault
    statuses = {case.status for case in runner.results.values()}
    inconclusive = ""
    if "not_exercised" in statuses:
        inconclusive = "The timing of some cases is in doubt. On a busy machine, try fewer --jobs."
    elif no_skips and "skipped" in statuses:
        inconclusive = "The adapter lacks features that some cases need."
    runner.finish(inconclusive)
