"""The random turns, `--acp-only`, and bugs that are planted in the JavaScript port."""

import shutil
import sys
from functools import partial
from pathlib import Path

import pytest

from acp_turn_tools.conformance.client.case import FEATURES
from acp_turn_tools.conformance.client.random_turns import NAMES, random_case
from support.verdicts import verdicts

ROOT = Path(__file__).parents[2]
SDK_ADAPTER = ROOT / "benchmarks/adapters/sdk_adapter.mjs"


@pytest.fixture
def results(acp_turn, tmp_path):
    def results(*arguments):
        run, cut = partial(acp_turn, "test-client", cwd=tmp_path), arguments.index("--")
        return verdicts(run, arguments[:cut], arguments[cut + 1 :])

    return results


@pytest.fixture
def planted(need, tmp_path):
    """The command of a copy of the JavaScript port, in which one piece of code is replaced."""

    def planted(old, new):
        copy = shutil.copytree(ROOT / "examples/javascript", tmp_path / "port")
        [file] = [each for each in copy.glob("*.js") if old in each.read_text()]
        file.write_text(file.read_text().replace(old, new))
        return need("node"), copy / "adapter.js"

    return planted


def rules(case):
    return [finding["rule"] for finding in case["findings"]]


@pytest.mark.parametrize("lacking", FEATURES[:14])
def test_random_turns_keep_within_the_features(lacking):
    features = [each for each in FEATURES if each != lacking]
    assert lacking not in random_case(NAMES[0], 0, features).features


def test_random_turns_follow_their_seed():
    first, again, other = (random_case(NAMES[0], seed, FEATURES).inputs for seed in (1, 1, 2))
    assert first == again != other


def test_random_turns_find_a_bug_and_the_run_can_stop_there(results, planted):
    adapter = planted("a[name] + b[name]", "a[name] + 2 * b[name]")
    cases = results("--fail-fast", "--jobs", 1, "--case", "random-*", "--", *adapter)
    [failed] = [case for case in cases.values() if case["status"] != "passed"]
    assert len(cases) < len(NAMES)
    assert rules(failed) in (["C-spend"], ["C-meta-usage"])
    assert failed["findings"][0]["sentence"]


@pytest.mark.parametrize(
    ("old", "new", "name", "rule"),
    [
        ("size >= CAPS.open_requests", "size > CAPS.open_requests", "request-past-the-cap-gets-*",
         "P-default-permission"),
        ("sigkill_ms: 1000", "sigkill_ms: 10", "text-past-the-cap-*", "P-cap-defaults"),
        ("(0), CAPS.sigkill_ms", "(0), 300", "close-waits-ahead-*", "P-close"),
    ],
)  # fmt: skip
def test_a_fault_of_a_cap_or_a_wait_is_found(results, planted, old, new, name, rule):
    [case] = results("--case", name, "--", *planted(old, new)).values()
    assert (case["status"], rules(case)[0]) == ("failed", rule)


def test_a_client_that_writes_files_between_turns_fails(results):
    bug = "import acp_turn.client.services as s, runpy, sys; s.ACTIONS = ()"
    adapter = f"runpy.run_path({str(ROOT / 'examples/python/adapter.py')!r}, run_name='__main__')"
    chosen = "--case", "served-*-between-turns", "--case", "load-*"
    cases = results(*chosen, "--", sys.executable, "-c", f"{bug}; {adapter}").values()
    assert [(case["status"], rules(case)) for case in cases] == [
        ("failed", ["P-served-between"]),
        ("passed", []),
    ]


def test_a_misspelt_key_is_named(results, planted):
    adapter = planted("stop_reason: this.#stopReason", "stopReason: this.#stopReason")
    [case] = results("--case", "stop-reason-refusal", "--", *adapter).values()
    assert case["note"] == 'The outcome has the unknown key "stopReason". Is it stop_reason?'


def test_acp_only_fails_a_cancel_that_leaves_a_permission_request_open(results, planted):
    adapter = planted("this.#connection.send(permissionAnswer(id)); // ACP-permission", "//")
    cases = results("--acp-only", "--", *adapter)
    failed = {name: set(rules(case)) for name, case in cases.items() if case["status"] != "passed"}
    assert failed == {"acp-cancel-answers-open-permissions": {"ACP-permission-cancelled"}}


def test_acp_only_needs_no_outcome(results, need):
    need(ROOT / "tests/peers/node_modules")
    [case] = results(
        "--acp-only", "--case", "acp-cancel-is-*", "--", need("node"), SDK_ADAPTER
    ).values()
    assert case["status"] == "passed"


def test_a_case_of_the_other_level_is_bad_input(acp_turn):
    done = acp_turn("test-client", "--acp-only", "--case", "user-cancels", "--", sys.executable)
    assert done.returncode == 2
    assert "only without --acp-only" in done.stderr
