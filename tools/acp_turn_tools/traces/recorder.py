"""Stand in for an agent: the same bytes, signals and exit status, and a trace on the side."""

import os
import resource
import select
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NoReturn

from acp_turn.tracing.live_trace import LiveTrace

# Job control stays as it is, since it acts on the whole process group.
PASSED_ON = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGWINCH,
}
WHOLE_PIPE = 2**20
STDIN, STDOUT = 0, 1


def record(argv: Sequence[str], trace: LiveTrace) -> NoReturn:
    """Run the agent, and end as it ends. Raises `OSError` if it cannot be started."""
    awaited = {*PASSED_ON, signal.SIGCHLD}
    signal.signal(signal.SIGCHLD, lambda *_: None)  # some systems drop a signal with no handler
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    (its_stdin, to_agent), (from_agent, its_stdout) = os.pipe(), os.pipe()
    agent = os.posix_spawnp(
        argv[0],
        list(argv),
        os.environ,
        file_actions=[
            (os.POSIX_SPAWN_DUP2, its_stdin, STDIN),
            (os.POSIX_SPAWN_DUP2, its_stdout, STDOUT),
        ],
        setsigmask=mask,
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these two
    )
    os.close(its_stdin)
    os.close(its_stdout)
    witness = _Witness(agent, without=(STDIN, STDOUT, to_agent, from_agent))

    exited, announce_exit = os.pipe()
    _start(partial(_relay, STDIN, to_agent, partial(trace.feed, "client"), exited))
    output = _start(partial(_relay, from_agent, STDOUT, partial(trace.feed, "agent"), exited))
    while not (ended := os.waitpid(agent, os.WNOHANG))[0]:
        number = signal.sigwait(awaited)
        if number in PASSED_ON and not witness.also_got(number):
            os.kill(agent, number)

    witness.dismiss()
    os.close(announce_exit)
    # The last write can block on an editor that has stopped reading, so let a signal end us.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, awaited)
    output.join()
    trace.close()
    _end_with(os.waitstatus_to_exitcode(ended[1]))


def _start(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def _relay(source: int, sink: int, note: Callable[[bytes], None], exited: int) -> None:
    """Copy one direction, and pass on the closing of either end.

    The trace gets the bytes before the peer does, so a reply can never precede its cause in it.
    After the agent's exit, one more read empties the pipe, which a grandchild may keep open.
    """
    with suppress(OSError):
        while source in (ready := select.select([source, exited], [], [])[0]):
            if not (chunk := os.read(source, WHOLE_PIPE)):
                break
            note(chunk)
            _write_all(sink, memoryview(chunk))
            if exited in ready:
                break
    note(b"")
    os.close(source)
    os.close(sink)


def _write_all(sink: int, rest: memoryview) -> None:
    while rest:
        try:
            rest = rest[os.write(sink, rest) :]
        except BlockingIOError:  # an editor may hand us a non-blocking pipe
            select.select([], [sink], [])


class _Witness:
    """A second process in our process group, for the two things that we cannot do ourselves.

    A signal that reached it too was sent to the group, so the agent has it and must not get it
    twice. And if we die of SIGKILL, which cannot be caught, it passes that on.
    """

    def __init__(self, agent: int, without: Sequence[int]) -> None:
        (questions, self._ask), (self._answers, reply) = os.pipe(), os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            with suppress(OSError):
                for descriptor in (*without, self._ask):
                    os.close(descriptor)
                while asked := os.read(questions, 1):
                    got_it = asked[0] in signal.sigpending() and signal.sigwait({asked[0]})
                    os.write(reply, b"y" if got_it else b"n")
                os.kill(agent, signal.SIGKILL)
            os._exit(0)
        os.close(questions)
        os.close(reply)

    def also_got(self, number: int) -> bool:
        with suppress(BrokenPipeError):
            os.write(self._ask, bytes([number]))
        return os.read(self._answers, 1) == b"y"

    def dismiss(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)


def _end_with(status: int) -> NoReturn:
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # our core would replace the agent's
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status if status >= 0 else 128 - status)
