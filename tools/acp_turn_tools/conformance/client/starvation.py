"""How long a process was ready to run and got no processor.

The runner mostly sleeps, and schedulers favour a sleeper. So it can keep perfect time on a machine
where the client, which has work to do, waits for seconds. Only Linux tells of that wait.
"""

from contextlib import suppress
from pathlib import Path

import anyio

LONGEST_LOOK_S = 5


class Starvation:
    def __init__(self, pid: int) -> None:
        self._process = Path(f"/proc/{pid}")
        self._before = self._waits()
        self._seconds = 0.0

    async def seconds(self) -> float:
        """The longest wait of any one thread so far. It is kept when the process ends."""
        # A wait is booked only when it ends.
        with anyio.move_on_after(LONGEST_LOOK_S) as looking:
            booked = self._read("schedstat")
            while self._is_ready() and self._read("schedstat") == booked:  # noqa: ASYNC110
                await anyio.sleep(0.02)
        waits = [ns - self._before.get(thread, 0) for thread, ns in self._waits().items()]
        unbooked = LONGEST_LOOK_S if looking.cancelled_caught else 0
        self._seconds = max(self._seconds, max(waits, default=0) / 1e9 + unbooked)
        return self._seconds

    def _is_ready(self) -> bool:
        return self._read("stat").rpartition(") ")[2].startswith("R")

    def _waits(self) -> dict[str, int]:
        waits = {}
        with suppress(OSError):
            for thread in (self._process / "task").iterdir():
                waits[thread.name] = int((thread / "schedstat").read_text().split()[1])
        return waits

    def _read(self, name: str) -> str:
        try:
            return (self._process / name).read_text(errors="replace")
        except OSError:
            return ""
