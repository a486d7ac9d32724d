"""The page's interpreter in Chromium, against the Python one on generated paths."""

import json
import random
from pathlib import Path

import pytest
from hypothesis import settings

from acp_turn_model import protocols
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.interpreter import play, take
from acp_turn_model.v1.designs import SHELF
from acp_turn_model.v1.spec import INTENDED
from acp_turn_model.v1.stories import ANSWER, PROMPT
from acp_turn_model.v2.stories import STARTED
from acp_turn_tools.explorer import data
from support.explorer_page import STORED

LENGTH = 40
PROPOSALS = sorted(
    path
    for path in (Path(__file__).parents[2] / "examples/proposals").glob("*.toml")
    if not path.stem.endswith("-mended")
)
WALKS = Path(__file__).with_name("walks.js")
RULE_PATHS = Path(__file__).with_name("rule_paths.js")
# These reach the rules that its search passes by.
RARE = [
    f"{PROMPT} engine_stops:error {ANSWER} tasks_end map map",
    f"{PROMPT} update:spend client_reads update:metered client_reads",
    f"{PROMPT} engine_stops:done {ANSWER} tasks_end map map map {PROMPT} stale_update",
]
# These reach the rules of v2 that its stories pass by.
READ, RESPONSE = "client_reads_news", "client_reads_response"
RARE_IN_V2 = [
    f"resume_session {PROMPT} stranger_cancels_request {RESPONSE}",
    f"{PROMPT} stranger_skips_echo {RESPONSE} stranger_works {READ} {READ}",
    f"{PROMPT} work_unasked {READ} insert:now engine_stops:done flush {READ} {READ} abort "
    "claim_usage",
    f"{STARTED} resume_session stranger_cancels_request engine_stops:error flush",
    f"{STARTED} stranger_prompts insert:now {READ} ask give_up_request",
    f"{PROMPT} stranger_cancels_request {RESPONSE} tasks_end map map map {PROMPT} work_unasked "
    f"{READ} engine_stops:done flush insert:later {RESPONSE} {READ}",
    f"{STARTED} stranger_prompts engine_stops:done flush {READ} tasks_end map map map {PROMPT} "
    f"insert:later insert:later {RESPONSE} {READ}",
]

PLAY = """([name, paths]) => JSON.stringify(paths.map((path) => {
  const run = new Run(named(DESIGNS, name), undefined, path);
  return run.moments.map(({ sentence, firings, breaches, after }) => ({
    sentence, breaches, after,
    firings: firings.map((firing) => ({ ...firing, rule: firing.rule?.id ?? null })),
    possible: run.world.possible(after).map((moment) => moment.name),
  }));
}))"""


def possible(model, state):
    return [moment for step in model.steps.values() if (moment := take(model, step, state))]


def some_paths(page, name, count):
    seed = 2027 if settings().derandomize else random.randrange(1, 1 << 30)
    return page.evaluate(WALKS.read_text(), [name, seed, count, LENGTH])


def plain(value):
    if isinstance(value, frozenset):
        return sorted(value)
    return list(map(vars, value)) if isinstance(value, tuple) else value


def in_python(design, path):
    model = model_of(design)
    return [
        {
            "sentence": moment.sentence,
            "breaches": list(map(vars, moment.breaches)),
            "after": {name: plain(value) for name, value in moment.after.items()},
            "firings": [f._asdict() | {"rule": f.rule and f.rule.id} for f in moment.firings],
            "possible": [each.step.name for each in possible(model, moment.after)],
        }
        for moment in play(model, path)
    ]


def compare(page, design, paths, name=None):
    runs = json.loads(page.evaluate(PLAY, [name or design.name, paths]))
    for path, run in zip(paths, runs, strict=True):
        for step, (ours, theirs) in enumerate(zip(run, in_python(design, path), strict=True)):
            assert ours == theirs, (design.name, path[: step + 1])


def test_the_page_agrees_with_python_on_the_intended_design(visit):
    page = visit()
    compare(page, INTENDED, some_paths(page, "intended", settings().max_examples // 5))


def compare_until_all_fire(page, design, paths, rules):
    model, unseen = model_of(design), set(rules)
    for path in sorted(paths, key=len, reverse=True):
        moments = play(model, path)
        if fired := unseen & {firing.rule.id for moment in moments for firing in moment.firings}:
            compare(page, design, [path])
            unseen -= fired
    assert unseen == set()


def test_the_page_agrees_with_python_on_a_path_through_every_rule(visit):
    page = visit()
    paths = [*page.evaluate(RULE_PATHS.read_text()), *map(str.split, RARE)]
    compare_until_all_fire(page, INTENDED, paths, INTENDED.rules)


def test_the_page_of_v2_agrees_with_python_on_every_rule_that_is_not_v1s(visit, shipped_v2):
    page, design = visit(file=shipped_v2), protocols.intended(2)
    paths = [*(story.path for story in protocols.stories(2)), *map(str.split, RARE_IN_V2)]
    compare_until_all_fire(page, design, paths, design.rules.keys() - INTENDED.rules)
    compare(page, design, some_paths(page, "intended", max(1, settings().max_examples // 25)))


def test_the_page_of_v2_agrees_with_python_on_every_design_that_ships(visit, shipped_v2):
    page, shelf = visit(file=shipped_v2), protocols.shelf(2)
    for design in *shelf.rejected(), *shelf.folder("gaps"):
        story = STORED["v2"].get(design.name)
        compare(page, design, [story["path"]] if story else some_paths(page, design.name, 1))


def test_the_page_agrees_with_python_on_every_rejected_design(visit):
    page, stories = visit(), STORED["v1"]
    for design in SHELF.rejected():
        paths = some_paths(page, design.name, max(1, settings().max_examples // 100))
        compare(page, design, [*paths, stories[design.name]["path"]])


@pytest.mark.parametrize("proposal", PROPOSALS, ids=lambda path: path.stem)
def test_the_page_agrees_with_python_on_a_proposal(visit, design_file, monkeypatch, proposal):
    monkeypatch.setattr(data, "_checked", lambda design: ([], ""))  # The search is slow.
    design, file = design_file(proposal.read_text(encoding="utf-8"))
    page = visit(file=file)
    paths = some_paths(page, "mine.toml", 2)
    compare(page, design, paths, "mine.toml")
    page.evaluate("(path) => go({ path })", paths[1])
    assert page.inner_text("#caption").startswith(f"Step {len(paths[1])}")


def test_the_page_agrees_with_python_on_a_queue_that_overflows(visit, design_file):
    design, file = design_file('[replace.C-later-trigger]\noutputs = ["queue_cancel"]')
    path = ["submit:wall", "start_prompt", *["user_cancels"] * 7]
    assert "overflow" in [each["property"] for each in in_python(design, path)[-1]["breaches"]]
    compare(visit(file=file), design, [path], "mine.toml")


@pytest.mark.parametrize(
    "fault",
    [
        "Execution.prototype.indexOf = () => -1",
        "World.prototype.isBusy = () => false",
        "OPERATORS['<'] = (a, b) => a <= b",
        "DESIGNS[0].afterStep.scratch.length = 0",
        "DESIGNS[0].procedures.C_trigger[2].pop()",
    ],
)
def test_the_comparison_finds_a_planted_fault(visit, fault):
    page = visit()
    paths = some_paths(page, "intended", 20)
    page.evaluate(f"() => {{ {fault} }}")
    with pytest.raises(AssertionError):
        compare(page, INTENDED, paths)
