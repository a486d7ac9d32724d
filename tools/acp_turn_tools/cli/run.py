"""`acp-turn run`."""

import os
import select
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import anyio
import click

from acp_turn import AcpError, AuthenticationRequired, Deadlines, SpawnFailed
from acp_turn.client.agent import DEFAULT_HANDSHAKE_S
from acp_turn.tracing.live_trace import LiveTrace
from acp_turn.tracing.redaction import Redactor
from acp_turn_tools.cli.session_options import session_options
from acp_turn_tools.cli.time_option import seconds
from acp_turn_tools.protocol_option import protocol_option
from acp_turn_tools.run.conversation import Conversation, Policy
from acp_turn_tools.run.screen import OutputAbandoned, Screen
from acp_turn_tools.terminal import BadInput, file_errors, printable
from acp_turn_tools.traces.content_option import keep_content_option

# With -P, a file in the working directory cannot stand in for one of our modules.
BUNDLED_AGENT = (sys.executable, "-P", "-m", "acp_turn_tools", "agent")
STDERR = 2
DEFAULT_PROMPT = "Say hello, and what you can do."


@click.command(context_settings={"allow_interspersed_args": False})
@seconds("--wall", "Cancel a turn this long after its prompt.")
@seconds("--idle", "Cancel a turn when the agent has been silent this long.", zero=False)
@seconds("--cleanup", "The longest that ending a turn may take.", default=Deadlines().cleanup)
@click.option(
    "--prompt", "prompts", multiple=True, metavar="TEXT", help="Repeat for more turns in a session."
)
@click.option(
    "--permission",
    "policy",
    type=click.Choice(["reject", "allow", "ask"]),
    default="reject",
    show_default=True,
    help="How to answer the agent's permission requests.",
)
@click.option(
    "--cwd",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    help="The session's working directory.  [default: this one]",
)
@protocol_option("The version of ACP to offer. An agent that lacks v2 gets v1.")
@click.option("--auth", metavar="METHOD", help="Authenticate first, by this method of the agent's.")
@session_options
@seconds(
    "--handshake",
    "How long each step of start-up may take.",
    zero=False,
    default=DEFAULT_HANDSHAKE_S,
)
@click.option(
    "--trace", type=click.Path(dir_okay=False, path_type=Path), help="Write a trace for `audit`."
)
@keep_content_option
@click.option("--json", "as_json", is_flag=True, help="Print each outcome as one line of JSON.")
@click.argument("agent", nargs=-1, type=click.UNPROCESSED, metavar="[-- AGENT...]")
def command(
    wall: float | None,
    idle: float | None,
    cleanup: float,
    prompts: tuple[str, ...],
    policy: Policy,
    cwd: Path,
    protocol: int,
    auth: str | None,
    mode: str | None,
    config: dict[str, str],
    handshake: float,
    trace: Path | None,
    keep_content: bool,
    as_json: bool,
    agent: tuple[str, ...],
) -> None:
    """Run real turns against an agent, with deadlines. With no AGENT, the bundled one.

    Ctrl-C, SIGTERM or SIGHUP cancels the turn and waits for the agent's answer. A second one
    stops waiting.

    \b
    Examples:
      acp-turn run --wall 1
      acp-turn run --wall 600 --idle 120 --prompt "Fix the tests" -- my-agent --acp
    """
    if sys.platform == "win32":
        raise BadInput("`run` needs POSIX process groups and signals. On Windows, use WSL.")
    if keep_content and not trace:
        raise BadInput("--keep-content is about the trace, so it needs --trace FILE.")
    argv = agent or BUNDLED_AGENT
    redactor = Redactor(argv)
    with _exit_if_output_is_abandoned(), ExitStack() as stack:
        tap = None
        if trace:
            with file_errors():
                tap = stack.enter_context(
                    LiveTrace(trace, keep_content=keep_content, argv=argv)
                ).tap
        conversation = Conversation(
            argv=argv,
            protocol=protocol,
            prompts=prompts or [DEFAULT_PROMPT if agent else "Run the tests."],
            deadlines=Deadlines(wall=wall, idle=idle, cleanup=cleanup),
            cwd=cwd,
            policy=policy,
            auth=auth,
            mode=mode,
            config=config,
            handshake=handshake,
            as_json=as_json,
            screen=stack.enter_context(Screen()),
            tap=tap,
            redactor=redactor,
        )
        try:
            anyio.run(conversation.run)
        except SpawnFailed as error:
            raise BadInput(redactor.text(str(error))) from error
        except AcpError as error:
            hint = "\nLog in with the agent's own command, or pass --auth METHOD."
            wanted = isinstance(error, AuthenticationRequired)
            message = redactor.text(str(error)) + hint * wanted
            raise click.ClickException(printable(message)) from error
    with file_errors():
        if conversation.screen.error:
            raise conversation.screen.error
    completed = sum(outcome.verdict == "completed" for outcome in conversation.outcomes)
    sys.exit(0 if completed == len(conversation.prompts) else 1)


@contextmanager
def _exit_if_output_is_abandoned() -> Iterator[None]:
    try:
        yield
    except OutputAbandoned:
        with suppress(OSError):
            if select.select([], [STDERR], [], 0)[1]:  # It may be the same stalled pipe.
                os.write(STDERR, b"Standard output is not being read, so the rest of it is lost.\n")
        os._exit(1)
