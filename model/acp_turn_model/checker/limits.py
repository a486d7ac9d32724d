"""How much memory a search may use, and what can stop it before its end."""

import os
import sys

from oxidd.util import DDMemoryError

MOST_MEMORY = 3 << 30  # bytes, unless the caller says otherwise
SMALL_STACK = 16 << 20  # bytes, where the diagram library would reserve 1 GiB

STOPS = (KeyboardInterrupt, MemoryError, DDMemoryError)
OVERFLOWED = "a queue or a count grows without end"


def why_stopped(stop: BaseException, memory: int) -> str:
    if isinstance(stop, KeyboardInterrupt):
        return "it was interrupted"
    return f"it ran out of its {memory >> 20:,} MiB of memory"


# The library reserves its room at the start, and ends the process if it may not have it. So under
# a limit such as `ulimit -v`, it must ask for less.


def default_memory() -> int:
    allowed = _address_space()
    return MOST_MEMORY if allowed is None else min(MOST_MEMORY, allowed // 4)


def fit_stack_to_address_space() -> None:
    if _address_space() is not None:
        os.environ.setdefault("OXIDD_STACK_SIZE", str(SMALL_STACK))


def _address_space() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    allowed, _ = resource.getrlimit(resource.RLIMIT_AS)
    return None if allowed == resource.RLIM_INFINITY else allowed
