import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

import click

from acp_turn.tracing.files import tell
from acp_turn.tracing.live_trace import LiveTrace
from acp_turn_tools.terminal import BadInput, file_errors
from acp_turn_tools.traces.content_option import keep_content_option
from acp_turn_tools.traces.recorder import record


@click.command()
@keep_content_option
@click.argument("file", type=click.Path(dir_okay=False, readable=False, path_type=Path))
@click.argument("agent", nargs=-1, required=True, metavar="-- AGENT...")
def command(keep_content: bool, file: Path, agent: tuple[str, ...]) -> None:
    """Stand between an editor and an agent, and write a trace to FILE.

    Bytes, signals and the exit status pass through unchanged. The trace is readable by you alone,
    and holds what `audit` judges, with the length of all other text. If FILE exists, the trace
    takes the next free name: trace.jsonl, then trace.2.jsonl, and so on.
    """
    if not shutil.which(agent[0]):
        raise BadInput(f"cannot start the agent: {agent[0]!r} is not a program")
    with suppress(RuntimeError):  # as in a shell, an unknown ~user stays as it is
        file = file.expanduser()  # an editor's setting passes through no shell
    with file_errors():
        record(agent, _trace(file, keep_content, agent))


def _trace(file: Path, keep_content: bool, agent: tuple[str, ...]) -> LiveTrace:
    try:
        return LiveTrace(file, keep_content=keep_content, argv=agent)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        tell(f"{file}: {error.strerror}; no trace")
        return LiveTrace(os.devnull)
