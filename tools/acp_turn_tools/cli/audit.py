import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import click

from acp_turn_tools.audit.connection import CannotJudge
from acp_turn_tools.audit.report import LogReport
from acp_turn_tools.diagrams import drawing, sequence
from acp_turn_tools.terminal import BadInput, file_errors
from acp_turn_tools.traces.scanning import Unreadable


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each file.")
@click.option(
    "--taken-at",
    type=click.Choice(["client", "agent"]),
    help="The end at which the log was taken. By default, its labels decide, else the client's.",
)
@click.option(
    "--diagram",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw one turn as a sequence diagram, in a .svg, .mmd or .dot file.",
)
@click.option(
    "--turn",
    type=click.IntRange(min=1),
    metavar="N",
    help="The turn to draw. By default, the first with the gravest finding.",
)
def command(
    files: tuple[str, ...],
    as_json: bool,
    taken_at: str | None,
    diagram: Path | None,
    turn: int | None,
) -> None:
    """Judge recorded ACP traffic against the specification, turn by turn.

    FILE is a trace, bare JSON-RPC lines, Zed's log copy, JSON that wraps each message, or a text
    log, of ACP v1 or v2; - is standard input. Exit status: 0 no violation, 1 a violation, 2 a file
    that cannot be judged.
    """
    if turn and not diagram:
        raise click.UsageError("--turn chooses the turn for --diagram, which is missing")
    if diagram:
        drawing.format_of(diagram)
        if len(files) > 1:
            raise click.UsageError("--diagram takes one FILE")
    status = 0
    for name in files:
        report = LogReport(name, as_json=as_json, draws=bool(diagram), turn_to_draw=turn)
        with closing(report):
            try:
                _read(report, None if taken_at is None else taken_at == "agent")
            except BadInput as error:  # the other files are still judged
                error.show()
                status = error.exit_code
                continue
            with file_errors():
                report.write(sys.stdout)
                sys.stdout.flush()
            status = max(status, 1 if report.levels["violation"] else 0)
            if diagram:
                if not (drawn := report.diagram()):
                    raise BadInput(f"{name}: no turn {turn or 1} to draw; it has {report.turns}")
                sequence.save(drawn, diagram)
    sys.exit(status)


def _read(report: LogReport, at_agent: bool | None) -> None:
    if report.name == "-" and sys.stdin is None:
        raise BadInput("-: standard input is closed")
    try:
        with (
            file_errors(),
            click.open_file(report.name, encoding="utf-8-sig", errors="replace") as file,
        ):
            report.read(file, at_agent=at_agent)
    except (Unreadable, CannotJudge) as error:
        raise BadInput(f"{report.name}: {error}") from None
    except RecursionError:  # just shallow enough to be read, and too deep to be shown
        raise BadInput(f"{report.name}: the JSON is nested too deeply") from None
    except sqlite3.OperationalError as error:
        raise BadInput(f"cannot keep the report in the temporary directory: {error}") from None
