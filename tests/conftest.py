import os
import shutil
import signal
import subprocess
import sys

import pytest
import trio
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from support import patience

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "deep", settings.get_profile("quick"), derandomize=False, max_examples=5000
)
settings.load_profile("quick")

# Hypothesis also draws on the constants of whichever of our modules have been imported. Its
# examples would then depend on the tests that a worker happened to run first, whatever the seed.
providers.is_local_module_file = lambda path: False

# A background job ignores Ctrl-C, and so would the processes that the tests interrupt.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _seeded_scheduler():
    """trio shuffles its tasks. With a seed, a test on a virtual clock runs alike every time."""
    trio._core._run._r.seed(0)


@pytest.fixture(params=["asyncio", "trio"])
def anyio_backend(request):
    return request.param


@pytest.fixture(scope="session")
def need():
    """Skip a test whose outside program or file is missing. In CI, that is a failure."""

    def need(what):
        found = shutil.which(what) if isinstance(what, str) else what.exists() and str(what)
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
        return found

    return need


@pytest.fixture
def long_waits():
    """The client waits for an agent's own exit, where it would otherwise allow it a moment."""
    with patience.LONG_WAITS:
        yield


@pytest.fixture(scope="session")
def acp_turn():
    """Run the command as a user does, in a process of its own. For `patient`, see `long_waits`."""

    def run(*arguments, patient=False, **options):
        program = ["-P", patience.__file__] if patient else ["-m", "acp_turn_tools"]
        command = [sys.executable, *program, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", **options)

    return run
