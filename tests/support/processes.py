"""Which processes are left."""

import time
from pathlib import Path

import psutil


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def survivors(folder):
    """Those of an unruly agent's processes that still run. A killed one may need a moment to go."""
    pids = Path(folder, "pids").read_text().split()
    for _ in range(1200):
        if not (alive := list(filter(is_running, pids))):
            break
        time.sleep(0.05)
    return alive
