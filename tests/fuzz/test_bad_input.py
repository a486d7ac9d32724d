"""A driver that breaks its contract, and a file that cannot be replayed, get a clear message."""

import sys

import pytest

from acp_turn_tools.fuzz import saved
from acp_turn_tools.fuzz.sides import SIDES
from acp_turn_tools.terminal import BadInput
from support.patience import run_until_shown
from support.planted import plant

OBEY = "(commands[command.do] ?? subject[command.do])(command);"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("for (;;);", "printed no whole line in 5 s"),
        ("console.error('out of luck'), process.exit(3);", "exited with status 3"),
        ("{ console.log('\\x1b[2Jdebug'); continue; }", '"\\u001b[2Jdebug", which is not JSON'),
        ("subject.view = () => ({ outcomes: [], late_frame: [] });", "late_frame: Extra inputs"),
        ("{ writes = []; subject.submit = () => {}; }", "left out or changed `writes`"),
    ],
    ids=["hangs", "dies", "prints rubbish", "misspells a member", "forgets its writes"],
)
def test_the_message_names_the_input_at_which_a_driver(fuzz, need, tmp_path, fault, message):
    driver = plant(tmp_path, "driver/main.js", OBEY, f"if (command.do === 'submit') {fault} {OBEY}")
    timeout = 5 if fault == "for (;;);" else 60
    run = "client", "--timeout", timeout, "--no-shrink", "--", need("node"), driver
    done = run_until_shown("At input 1", lambda: fuzz(*run))  # The driver's start is timed too.
    assert done.returncode == 1
    assert "At input 1 (0 ms submit" in done.stdout
    assert message in done.stdout
    assert ("out of luck" in done.stdout) == ("out of luck" in fault)


@pytest.mark.parametrize(
    ("driver", "message"),
    [
        (["./no-such-driver"], "cannot be started: ./no-such-driver"),
        ([sys.executable, "-c", "exit('no module')"], "no module"),
        ([sys.executable, "-c", """print('{"features": ["wal"]}')"""], "wall"),
    ],
)
def test_a_driver_that_fails_at_hello_is_bad_input(fuzz, driver, message):
    done = fuzz("client", "--", *driver)
    assert (done.returncode, message in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "is not JSON"),
        ('{"side": "agent", "cases": []}', "is for the agent"),
        ('{"cases": [{}]}', "at cases.0.name"),
        ('{"version": 9, "cases": []}', "at version"),
    ],
)
def test_a_file_that_holds_no_vectors_is_refused(tmp_path, content, message):
    (file := tmp_path / "case.json").write_text(content)
    with pytest.raises(BadInput, match=message):
        saved.load(SIDES["client"], file)
