"""`acp-turn test-client`."""

from dataclasses import replace
from functools import partial

import anyio
import click

from acp_turn_tools.conformance.client import random_turns
from acp_turn_tools.conformance.client.acp_only import VERSION_CASE, WIRE_CASES, WireCase
from acp_turn_tools.conformance.client.adapter import AdapterFault
from acp_turn_tools.conformance.client.case import Case
from acp_turn_tools.conformance.client.cases import cases
from acp_turn_tools.conformance.client.dialogues import DIALOGUES
from acp_turn_tools.conformance.client.suite import AnyCase, MakeCase, Suite
from acp_turn_tools.conformance.runner import Runner, runner_options
from acp_turn_tools.terminal import BadInput

CASES = cases()
ACP_CASES: dict[str, Case | WireCase] = {
    **WIRE_CASES,
    VERSION_CASE: replace(CASES["handshake-fails-on-version-2"], needs=()),
}
ABOUT = {
    **{name: f"needs {', '.join(case.features) or 'no feature'}" for name, case in CASES.items()},
    **{name: f"needs {', '.join(case.features)}" for name, case in DIALOGUES.items()},
    **dict.fromkeys(random_turns.NAMES, "uses whichever features there are"),
    **dict.fromkeys(ACP_CASES, "runs with --acp-only"),
}


def makers(acp_only: bool, seed: int) -> dict[str, MakeCase]:
    def fixed(case: AnyCase) -> MakeCase:
        return lambda _: case

    if acp_only:
        return {name: fixed(case) for name, case in ACP_CASES.items()}
    every: dict[str, AnyCase] = {**CASES, **DIALOGUES}
    random = {name: partial(random_turns.random_case, name, seed) for name in random_turns.NAMES}
    return {**{name: fixed(case) for name, case in every.items()}, **random}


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
    default=24,
    metavar="N",
    help="How many copies of the adapter to run at once.",
)
@click.option("--no-skips", is_flag=True, help="Do not pass if a case is skipped.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first case that fails.")
@click.option("--seed", default=0, metavar="N", help="Which random turns to play.")
@click.option("--acp-only", is_flag=True, help="Judge only the wire, by ACP's MUSTs and SHOULDs.")
@runner_options("test-client", ABOUT, strict=True)
@click.argument("adapter", nargs=-1, required=True, metavar="-- ADAPTER...")
def command(
    runner: Runner,
    adapter: tuple[str, ...],
    timeout: float,
    jobs: int,
    no_skips: bool,
    fail_fast: bool,
    seed: int,
    acp_only: bool,
) -> None:
    """Test a client in any language, as a black box.

    ADAPTER is a small program around your client. It takes commands on stdin, and prints each
    turn's outcome. docs/test-client.md has the contract.
    """
    runner.argv = adapter
    level = makers(acp_only, seed)
    runner.selected = [name for name in runner.selected if name in level]
    if not runner.selected:
        raise BadInput(
            f"--case: those cases run only {'without' if acp_only else 'with'} --acp-only"
        )

    async def run() -> None:
        await Suite(adapter, timeout, jobs).run(runner, level, fail_fast)

    try:
        anyio.run(run)
    except AdapterFault as fault:
        raise BadInput(str(fault)) from fault
    statuses = {case.status for case in runner.results.values()}
    inconclusive = ""
    if "not_exercised" in statuses:
        inconclusive = "Some cases showed nothing. If the machine is busy, try fewer --jobs."
    elif no_skips and "skipped" in statuses:
        inconclusive = "The adapter lacks features that some cases need."
    runner.finish(inconclusive)
