"""`acp-turn fuzz`."""

import signal
import sys
import time
from pathlib import Path

import click

from acp_turn_tools.protocol_option import protocol_option
from acp_turn_tools.terminal import file_errors, one_line

DEFAULT_SCRIPTS = 1000
SECONDS = click.FloatRange(min=0, min_open=True, max=10**6)
FILE = click.Path(dir_okay=False, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.argument("side_name", type=click.Choice(["client", "agent"]), metavar="client|agent")
@protocol_option("The version of ACP to test. For 2, the driver must declare the feature `v2`.")
@click.option("--seed", default=0, metavar="N", help="The same seed gives the same scripts.")
@click.option("--scripts", type=click.IntRange(min=0), metavar="N",
              help=f"How many random scripts to play.  [default: {DEFAULT_SCRIPTS}]")  # fmt: skip
@click.option("--seconds", type=SECONDS, metavar="S",
              help="Play random scripts for this long, or up to --scripts.")  # fmt: skip
@click.option(
    "--replay", type=FILE, help="Play only this file of vectors, such as a saved failure."
)
@click.option("--no-shrink", is_flag=True, help="Report the first failure as it was found.")
@click.option("--no-skips", is_flag=True, help="Do not pass if the driver lacks a feature.")
@click.option("--failures", type=click.Path(file_okay=False, path_type=Path),
              default="acp-turn-failures", help="Where to save a failing script.")  # fmt: skip
@click.option("--timeout", type=SECONDS, default=10, metavar="S",
              help="How long the driver may take over one command.")  # fmt: skip
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--junit", type=FILE, help="Also write the report as JUnit XML.")
@click.argument("driver", nargs=-1, required=True, metavar="-- DRIVER...")
def command(
    side_name: str,
    driver: tuple[str, ...],
    protocol: int,
    seed: int,
    scripts: int | None,
    seconds: float | None,
    replay: Path | None,
    no_shrink: bool,
    no_skips: bool,
    failures: Path,
    timeout: float,
    as_json: bool,
    junit: Path | None,
) -> None:
    """Compare a client or an agent in any language with the model, on a virtual clock.

    It plays the vectors and then random scripts, and shrinks the first failure to a few inputs.
    DRIVER is a small program around your port. docs/porting.md has its contract.
    """
    from acp_turn.tracing.redaction import Redactor
    from acp_turn_tools.fuzz import saved
    from acp_turn_tools.fuzz.campaign import Campaign, Progress
    from acp_turn_tools.fuzz.pipe import Pipe
    from acp_turn_tools.fuzz.report import FuzzResult
    from acp_turn_tools.fuzz.sides import SIDES
    from acp_turn_tools.vectors import COMMITTED, file_name

    side, began = SIDES[side_name], time.monotonic()
    if scripts is None and seconds is None:
        scripts = DEFAULT_SCRIPTS
    cases = saved.load(side, replay or COMMITTED / file_name(side_name, protocol))
    protocol = max([protocol, *(case.protocol for case in cases)])  # A saved file names its own.
    if junit:  # Fail before the run, and leave no stale report if the run dies.
        with file_errors():
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.write_bytes(b"")

    report = FuzzResult(side_name, Redactor(driver).command, seed, protocol)
    pipe, progress = Pipe(driver, side_name, side.view, timeout, protocol), Progress()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        campaign = Campaign(side, pipe, report, progress)
        campaign.play(cases)
        if not (replay or report.failure or scripts == 0):
            campaign.search(scripts, seconds)
        if not (replay or no_shrink):
            campaign.shrink()
    except KeyboardInterrupt:
        report.inconclusive = "The run was interrupted."
    finally:
        progress.clear()
        pipe.quit()
    report.seconds = time.monotonic() - began

    if report.failure and report.failure.script.inputs and not replay:
        try:
            report.saved = saved.save(side, report.failure.script, failures)
        except OSError as error:  # The story is worth more than its file.
            click.echo(one_line(f"Cannot save the script in {failures}: {error}"), err=True)
    elif no_skips and report.lacking:
        report.inconclusive = "The driver lacks features."
    elif not (report.failure or report.inconclusive or report.count("passed") or report.scripts):
        report.inconclusive = "Nothing was played."
    click.echo(report.as_json() if as_json else report.as_text())
    if junit:
        with file_errors():
            junit.write_bytes(report.as_junit())
    sys.exit(0 if report.verdict == "passed" else 1)
