"""Standard output, written by a thread: a stalled terminal or pipe must not delay a deadline."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from io import TextIOWrapper
from queue import SimpleQueue
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from acp_turn_tools.terminal import printable

NARROWEST_BODY = 20
LONGEST_LIVE_BACKLOG = 2000  # jobs
LONGEST_BACKLOG_BYTES = 64 * 2**20
JOB_OVERHEAD_BYTES = 500
STALL_S = 2.0


class OutputAbandoned(Exception):
    """The thread is stuck in a write. It holds stdout's lock, so Python cannot exit normally."""


class Screen:
    """Rows with a margin, and text that streams. On a terminal, a live line stays below them."""

    def __init__(self) -> None:
        self.error: OSError | None = None
        self.on_error: Callable[[], object] = lambda: None  # called from the thread
        self.is_patient = True  # whether leaving waits for a reader that has stalled
        self._bytes_put = self._bytes_done = 0  # Each thread adds to one, so neither needs a lock.
        self._console = Console(soft_wrap=True, highlight=False)
        self._is_live = sys.stdout.isatty() and self._console.is_interactive
        self._margin: Text | None = None  # of the row that is still streaming
        self._body = Text()  # on a terminal, the last line of that row
        self._status: Callable[[], Text] | None = None
        self._spinner = Spinner("dots")
        self._live = Live(
            console=self._console,
            get_renderable=self._live_lines,
            transient=True,
            redirect_stdout=False,
        )
        self._jobs: SimpleQueue[tuple[Callable[[], object], int] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._finished: list[Text] = []  # lines to print at the end of this batch of jobs

    def __enter__(self) -> Self:
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.status(None)
        self.end_row()
        self._jobs.put(None)
        try:
            while self._thread.is_alive():
                done = self._bytes_done
                self._thread.join(STALL_S)
                if done == self._bytes_done and self._thread.is_alive() and not self.is_patient:
                    raise OutputAbandoned
        except KeyboardInterrupt:
            raise OutputAbandoned from None

    @property
    def is_full(self) -> bool:
        """So much is unread that the caller must leave out whatever the agent can repeat."""
        return self._bytes_put - self._bytes_done > LONGEST_BACKLOG_BYTES

    def row(self, margin: Text, text: str, style: str = "") -> None:
        """Begin a row. Its later lines are indented, so its text cannot pose as another row."""
        self._put(partial(self._begin_row, margin, text, style), text)

    def more(self, text: str) -> None:
        self._put(partial(self._add, text), text)

    def end_row(self) -> None:
        self._put(self._end_row)

    def raw(self, line: str) -> None:
        self._put(partial(sys.stdout.write, f"{line}\n"), line)

    def tell(self, text: str) -> None:
        """Write to stderr, after everything so far has gone to stdout."""
        self._put(partial(self._tell, text), text)

    def status(self, describe: Callable[[], Text] | None) -> None:
        """Keep a line up to date below the rows, or stop doing so."""
        if self._is_live:
            self._put(partial(self._show_status, describe))

    def _put(self, job: Callable[[], object], text: str = "") -> None:
        size = sys.getsizeof(text) + JOB_OVERHEAD_BYTES
        self._bytes_put += size
        self._jobs.put((job, size))

    # The thread

    def _work(self) -> None:
        while entry := self._jobs.get():
            job, size = entry
            if self._is_live and self._jobs.qsize() > LONGEST_LIVE_BACKLOG:
                self._attempt(self._go_plain)
            self._attempt(job)
            self._bytes_done += size
            if self._jobs.empty() or len(self._finished) > 1000:
                self._attempt(self._flush)
        self._attempt(self._flush)

    def _attempt(self, job: Callable[[], object]) -> None:
        try:
            job()
        except OSError as error:
            if not self.error:
                self.error = error
                with suppress(OSError), open(os.devnull, "w") as nowhere:  # noqa: PTH123
                    os.dup2(nowhere.fileno(), sys.stdout.fileno())
                self.on_error()

    def _go_plain(self) -> None:
        """Wrapping cannot keep up with a flood, so write as to a pipe from here on."""
        margin, body = self._margin, self._body.plain
        self._margin = None
        self._flush()
        self._live.stop()
        self._is_live = False
        if margin is not None:
            self._begin_row(margin, body, "")

    def _begin_row(self, margin: Text, text: str, style: str) -> None:
        self._end_row()
        self._body, self._margin = Text(style=style), margin
        if not self._is_live:
            sys.stdout.write(margin.plain)
        self._add(text)

    def _add(self, text: str) -> None:
        assert self._margin is not None
        indent = " " * len(self._margin)
        text = printable(text.replace("\r\n", "\n"))
        if not self._is_live:
            sys.stdout.write(text.replace("\n", f"\n{indent}"))
            return
        width = max(self._console.width - len(indent), NARROWEST_BODY)
        whole = self._body + text
        *full, last = whole.wrap(self._console, width)
        for line in full:
            self._finished.append(self._margin + line)
            self._margin = Text(indent)
        if text.endswith(" ") and not last.plain.endswith(" "):  # The wrap dropped it.
            last.append(" ")
        self._body = last

    def _end_row(self) -> None:
        if self._margin is not None:
            if self._is_live:
                self._finished.append(self._margin + self._body)
            else:
                sys.stdout.write("\n")
            self._margin = None

    def _flush(self) -> None:
        if self._finished:
            lines, self._finished = self._finished, []
            self._live.refresh()
            self._console.print(Text("\n").join(lines))
        sys.stdout.flush()

    def _tell(self, text: str) -> None:
        self._end_row()
        self._flush()
        with suppress(OSError):
            print(printable(text), end="", file=sys.stderr, flush=True)

    def _show_status(self, describe: Callable[[], Text] | None) -> None:
        self._status = describe
        if describe and self._is_live:
            self._live.start()
        else:
            self._live.stop()

    def _live_lines(self) -> Group:
        margin, describe = self._margin, self._status
        streaming = [] if margin is None else [margin + self._body]
        if describe is None:
            return Group(*streaming)
        self._spinner.update(text=describe())
        return Group(*streaming, self._spinner)
