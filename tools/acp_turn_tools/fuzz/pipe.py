"""A driver in another process: one line of JSON goes in, and one comes out."""

import json
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from acp_turn.rpc.guard import Guard
from acp_turn_model.timed.script import Json
from acp_turn_tools.fuzz.contract import Hello, Reply
from acp_turn_tools.lockstep.port import Command
from acp_turn_tools.vectors.difference import quote

LONGEST_REPLY_BYTES = 16 * 2**20
LOG_TAIL_BYTES = 2000
EXIT_WAIT_S = 1


class DriverFault(Exception):
    """The driver broke its contract. The text follows the words "The driver"."""


class DriverHung(DriverFault):
    pass


class Pipe:
    """One process plays script after script. After a fault, the next script gets a new one."""

    def __init__(
        self, argv: Sequence[str], side: str, view: type[Reply], timeout: float, protocol: int = 1
    ) -> None:
        self._argv, self._view, self._timeout = argv, view, timeout
        self._hello = {"do": "hello", "side": side, "protocol": protocol}
        self._process: subprocess.Popen[bytes] | None = None
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._lines: list[str] = []  # of the writes in this script so far

    def launch(self) -> list[str]:
        """Start the process, and give the features that it declares."""
        self._guard = Guard()
        try:
            self._process = subprocess.Popen(
                self._argv,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                start_new_session=True,
            )
        except OSError as error:
            self._guard.dismiss()
            raise DriverFault(f"cannot be started: {self._argv[0]}: {error.strerror}") from error
        self._guard.watch(self._process.pid)
        assert self._process.stdin
        os.set_blocking(self._process.stdin.fileno(), False)
        features: list[str] = self._ask(self._hello, Hello)["features"]
        return features

    def start(self, options: Json) -> None:
        if self._process is None:
            self.launch()
        self._log.truncate(0)
        self._lines = []
        self._ask({"do": "start", **options}, self._view)

    def obey(self, command: Command) -> Json:
        view: Json = self._ask({"do": command.do} | vars(command), self._view)
        before, self._lines = self._lines, [each["line"] for each in view["writes"]]
        if self._lines[: len(before)] != before:
            raise DriverFault("left out or changed `writes` that it had shown since `start`")
        return view

    def close(self) -> None:
        """A script is over. The next `start` tells the driver so."""

    def log(self) -> str:
        """The end of what the driver wrote to stderr during this script."""
        size = os.fstat(self._log.fileno()).st_size
        tail = os.pread(self._log.fileno(), LOG_TAIL_BYTES, max(0, size - LOG_TAIL_BYTES))
        return tail.decode(errors="replace").strip()

    def quit(self) -> None:
        self._end_process(EXIT_WAIT_S)  # A driver may have a coverage report to write.
        self._log.close()

    def _end_process(self, wait: float) -> int | None:
        """Gives its status, if it exited by itself."""
        process, self._process = self._process, None
        if process is None:
            return None
        with process:
            assert process.stdin
            process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(wait)
            status = process.returncode
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        self._guard.dismiss()
        return status

    def _ask(self, command: Json, form: type[Reply]) -> Any:
        try:
            return _read_reply(self._exchange(f"{json.dumps(command)}\n".encode()), form)
        except DriverFault:
            self._end_process(0)
            raise

    def _exchange(self, unsent: bytes) -> bytearray:
        assert self._process
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin
        assert stdout
        reply, deadline = bytearray(), time.monotonic() + self._timeout
        while True:
            left = deadline - time.monotonic()
            ready = select.select([stdout], [stdin] if unsent else [], [], max(0, left))
            if ready[1]:
                try:
                    unsent = unsent[os.write(stdin.fileno(), unsent) :]
                except BrokenPipeError:
                    unsent = b""  # Its output will tell what became of it.
            if ready[0]:
                if not (chunk := stdout.read(2**16)):
                    raise DriverFault(_death(self._end_process(EXIT_WAIT_S)))
                reply += chunk
                if b"\n" in chunk and reply.strip():
                    return reply
                if len(reply) > LONGEST_REPLY_BYTES:
                    raise DriverFault(f"printed a line of over {LONGEST_REPLY_BYTES >> 20} MiB")
            if left <= 0:
                raise DriverHung(
                    f"printed no whole line in {self._timeout:g} s. If it does not hang, "
                    "flush its output after each line, or raise --timeout"
                )


def _death(status: int | None) -> str:
    if status is None:
        return "closed its output"
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"


def _read_reply(data: bytearray, form: type[Reply]) -> Any:
    line, _, more = data.decode("utf-8-sig", "replace").strip().partition("\n")
    try:
        reply = json.loads(line)
        form.model_validate(reply)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the line"
        raise DriverFault(
            f"printed a wrong reply ({place}: {first['msg']}): {quote(reply)}"
        ) from error
    except (ValueError, RecursionError) as error:
        raise DriverFault(f"printed {quote(line)}, which is not JSON. Logs go to stderr") from error
    if more:
        raise DriverFault(f"printed a second line for one command: {quote(more)}")
    return reply
