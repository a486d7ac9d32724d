import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

import click

from acp_turn_tools.terminal import BadInput, file_errors, one_line
from acp_turn_tools.traces.recorder import record
from acp_turn_tools.traces.trace_file import TraceFile


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, readable=False, path_type=Path))
@click.argument("agent", nargs=-1, required=True, metavar="-- AGENT...")
def command(file: Path, agent: tuple[str, ...]) -> None:
    """Stand between an editor and an agent, and write a trace to FILE.

    Bytes, signals and the exit status pass through unchanged. The trace is readable by you alone,
    and credentials are removed from it. If FILE exists, the trace takes the next free name:
    trace.jsonl, then trace.2.jsonl, and so on.
    """
    if not shutil.which(agent[0]):
        raise BadInput(f"cannot start the agent: {agent[0]!r} is not a program")
    with suppress(RuntimeError):  # as in a shell, an unknown ~user stays as it is
        file = file.expanduser()  # an editor's setting passes through no shell
    with file_errors():
        record(agent, _trace(file))


def _trace(file: Path) -> TraceFile:
    try:
        return TraceFile(file)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        with suppress(OSError):
            click.echo(one_line(f"acp-turn: {file}: {error.strerror}; no trace"), err=True)
        return TraceFile(os.devnull)
