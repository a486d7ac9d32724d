"""`acp-turn test-client`."""

from collections import UserDict
from dataclasses import replace
from functools import cache, cached_property, partial

import anyio
import click

from acp_turn_tools.conformance.client import cases, cases_v2, random_turns
from acp_turn_tools.conformance.client.acp_only import (
    VERSION_CASE,
    WIRE_CASES,
    WireCase,
    wire_cases_v2,
)
from acp_turn_tools.conformance.client.adapter import AdapterFault
from acp_turn_tools.conformance.client.case import Case
from acp_turn_tools.conformance.client.dialogues import DIALOGUES, DIALOGUES_V2, Dialogue
from acp_turn_tools.conformance.client.random_turns_v2 import AuthorV2
from acp_turn_tools.conformance.client.suite import AnyCase, MakeCase, Suite
from acp_turn_tools.conformance.runner import Runner, runner_options
from acp_turn_tools.terminal import BadInput

CASES = {1: cases.cases, 2: cases_v2.cases}


@cache
def acp_cases(protocol: int) -> dict[str, Case | WireCase]:
    wire_cases = WIRE_CASES if protocol == 1 else wire_cases_v2()
    too_new = CASES[protocol]()[f"handshake-fails-on-version-{protocol + 1}"]
    return {**wire_cases, VERSION_CASE: replace(too_new, needs=())}


def fixed_cases(protocol: int) -> dict[str, Case | Dialogue]:
    return {**CASES[protocol](), **(DIALOGUES if protocol == 1 else DIALOGUES_V2)}


class About(UserDict[str, str]):
    """What `--list` says of each case. Making v2's takes seconds, so it is done on demand."""

    def __init__(self, protocol: int) -> None:
        self._protocol = protocol

    def __bool__(self) -> bool:
        return True

    @cached_property
    def data(self) -> dict[str, str]:  # type: ignore[override]
        return {
            **{
                name: f"needs {', '.join(case.features) or 'no feature'}"
                for name, case in fixed_cases(self._protocol).items()
            },
            **dict.fromkeys(random_turns.NAMES, "uses whichever features there are"),
            **dict.fromkeys(acp_cases(self._protocol), "runs with --acp-only"),
        }


def makers(acp_only: bool, seed: int, protocol: int = 1) -> dict[str, MakeCase]:
    def fixed(case: AnyCase) -> MakeCase:
        return lambda _: case

    if acp_only:
        return {name: fixed(case) for name, case in acp_cases(protocol).items()}
    make = partial(random_turns.random_case, kind=AuthorV2 if protocol == 2 else None)
    random = {name: partial(make, name, seed) for name in random_turns.NAMES}
    return {**{name: fixed(case) for name, case in fixed_cases(protocol).items()}, **random}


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
@runner_options("test-client", About(1), v2_cases=About(2), strict=True)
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
    level = makers(acp_only, seed, runner.protocol)
    runner.selected = [name for name in runner.selected if name in level]
    if not runner.selected:
        raise BadInput(
            f"--case: those cases run only {'without' if acp_only else 'with'} --acp-only"
        )

    async def run() -> None:
        await Suite(adapter, timeout, jobs, runner.protocol).run(runner, level, fail_fast)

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
