"""What a design file may hold, and what is said of one that is wrong."""

import re
import tomllib
from contextlib import suppress

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acp_turn_model.designs import InvalidDesign
from acp_turn_model.language.spec import Durations
from acp_turn_model.protocols import load_design
from acp_turn_model.v1.designs import SHELF
from acp_turn_model.v1.spec import INTENDED
from acp_turn_tools.export.design_schema import design_schema
from support.designs import design_from
from support.proposing import ASKING, PROPOSALS, ROOT, proposal

SHIPPED = [
    path
    for directory in (SHELF.directory, ROOT / "examples/designs", PROPOSALS, ROOT / "docs/course")
    for path in sorted(directory.rglob("*.toml"))
]
NEW = '[add.C-new]\nsource = "grace"\nevent = "abort"\n'


def test_a_replacement_keeps_the_keys_that_it_leaves_out(tmp_path):
    design = design_from(tmp_path, '[replace.C-trigger]\ndest = "grace"')
    changed = design.rules["C-trigger"]
    assert (changed.dest, changed.outputs[0]) == ("grace", "queue_cancel")
    assert design.changed_rules == ["C-trigger"]


def test_a_field_in_a_guard_may_be_quoted_or_not(tmp_path):
    guards = ('{ event.turn = "current" }', '{ "event.turn" = ["current"] }')
    for guard in guards:
        design = design_from(tmp_path, f"[replace.C-stale-write]\nguard = {guard}")
        assert design.rules["C-stale-write"].guard == {"event.turn": ("current",)}


@pytest.mark.parametrize(
    ("text", "durations"),
    [
        ("", Durations(5000, 4750, 250)),
        ("[durations]\ncleanup = 0.3", Durations(300, 150, 150)),
        ("[durations]\ncleanup = 35\ndrain = 1", Durations(35_000, 34_000, 1000)),
        ("[durations]\ngrace = 60", Durations(5000, 60_000, 250)),
    ],
)
def test_durations_that_are_left_out_follow_from_the_budget(text, durations, tmp_path):
    assert design_from(tmp_path, text).durations == durations


def test_a_bom_crlf_and_blank_lines_change_nothing(tmp_path):
    text = SHELF.shipped["wall-only"].read_text()
    path = tmp_path / "wall-only.toml"
    path.write_bytes(("\n\n" + text + "\n\n").replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_design(path).machines == load_design("wall-only").machines


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[replace.C-triger]\ndest = "grace"',
         "replace.C-triger: unknown rule: 'C-triger'; did you mean 'C-trigger'?"),
        ('remove = ["C-fense"]', "remove: unknown rule: 'C-fense'; did you mean 'C-fence'?"),
        ('[replace.C-trigger]\ndest = "cancel-sent"',
         "replace.C-trigger: unknown state: 'cancel-sent'; did you mean 'cancel_sent'?"),
        ('[add.C-new]\nsource = "grace"\nevent = "abrot"',
         "add.C-new: unknown event: 'abrot'; did you mean 'abort'?"),
        ('[add.C-new]\nsource = "grace"\nevent = "TRIGGER"',
         "add.C-new: unknown event: 'TRIGGER'; did you mean 'trigger'?"),
        (NEW + 'guard = { triger = "wall" }',
         "add.C-new: unknown variable: 'triger'; did you mean 'trigger'?"),
        (NEW + 'assign = { trigger = "wal" }',
         "add.C-new: unknown value of trigger: 'wal'; did you mean 'wall'?"),
        (NEW + 'outputs = ["arm grase"]',
         "add.C-new: unknown argument of arm: 'grase'; did you mean 'grace'?"),
        (NEW + 'outputs = ["__import__(os)"]', "add.C-new: unknown output: '__import__(os)'"),
        (NEW + 'outputs = ["arm"]', "add.C-new: output arm takes one of: wall, idle, grace, drain"),
        (NEW + 'outputs = ["disarm wall", "arm wall"]', "add.C-new: it both disarms and arms wall"),
        (NEW + 'destination = "done"',
         "add.C-new: unknown key: 'destination'; did you mean 'dest'?"),
        (NEW + "outputs = 3", "add.C-new.outputs: Input should be a valid list"),
        (NEW + 'remove = ["C-fence"]', "add.C-new: `remove` must come before the first [table]"),
        ('[add.C-new]\nsource = "grace"', "add.C-new: a new rule needs event"),
        ('[add.mine]\nsource = "grace"', "add.mine: an id is C- or M- (client) or A- (agent)"),
        ("[add.C-fence]", "add.C-fence: that rule exists; to change it, write [replace.C-fence]"),
        ("[[replace]]", "replace: Input should be a valid dictionary"),
        ("[duration]", "unknown key: 'duration'; did you mean 'durations'?"),
        ("[durations]\ngrace = -1", "durations.grace: Input should be greater than"),
        ("[durations]\ngrace = nan", "durations.grace: Input should be"),
        ('[variables.client]\nusage = ["a", "b"]', "variables.client.usage: that name is taken"),
        ('breaks = "one-cancl"',
         "breaks: unknown property: 'one-cancl'; did you mean 'one-cancel'?"),
        ("version = 3", "version: Input should be 1 or 2"),
        ('[wire]\ndrops = "both"', "wire: this needs `version = 2` at the top of the file"),
        ("My proposal\n" + NEW,
         "not TOML: Expected '=' after a key in a key/value pair (at line 1"),
        ("summary = " + "[" * 5000, "nested too deeply"),
        ("\n" + "a." * 45_000 + "a = 1", "line 2 has more than 300 dots"),
        ("#" * 100_001, "a design file holds at most 100,000 bytes"),
    ],
    ids=lambda value: value[:40],
)  # fmt: skip
def test_a_mistake_is_named_with_its_file_and_entry(text, message, tmp_path):
    with pytest.raises(InvalidDesign) as error:
        design_from(tmp_path, text)
    assert str(error.value).startswith(f"{tmp_path / 'proposal.toml'}: {message}")


def test_a_misspelt_design_gets_the_nearest_name():
    with pytest.raises(InvalidDesign, match="did you mean 'hard-cancel'"):
        load_design("hardcancel")


def test_utf_16_is_named_as_the_cause(tmp_path):
    (tmp_path / "wide.toml").write_text('summary = "x"', encoding="utf-16")
    with pytest.raises(InvalidDesign, match="save it as UTF-8"):
        load_design(tmp_path / "wide.toml")


def complaints(directory, text):
    with pytest.raises(InvalidDesign) as error:
        proposal(directory, text)
    return str(error.value).replace(f"{directory / 'proposal.toml'}: ", "").splitlines()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[frames.steer]", "frames.steer: a new frame needs `from`"),
        ('[frames.cancel]\nfrom = "client"', "frames.cancel: that frame exists"),
        ("[frames.cancel]\nmax = 1", "frames.cancel: only a new frame"),
        ('[frames.cancel]\nfields = { why = ["a", "b"] }', "frames.cancel: name the variable"),
        ('[frames.a]\nfrom = "agent"\nfields = { size = ["a", "b"] }',
         "frames.a: the field `size` is taken"),
        ('[frames.Steer]\nfrom = "agent"', "frames.Steer: a name is a lower-case letter"),
        ('[actions.a]\nwhen = "true"', "actions.a: it needs `at`"),
        ('[actions.submit]\nat = "client"', "actions.submit: the name `submit` is taken"),
        ('[actions.a]\nat = "client"\nwhen = "told_to_stop"',
         "actions.a: the client cannot know `told_to_stop`"),
        ('[actions.a]\nat = "agent"\nwhen = "sent(cancel)"',
         "actions.a: the agent cannot know `sent(cancel)`"),
        ('[actions.a]\nat = "agent"\nwhen = "cut_off"', "actions.a: the agent cannot know"),
        ('[actions.a]\nat = "agent"\ndo = ""', "actions.a: an output is empty"),
        (ASKING.replace("send query", "send reply"), "actions.asks: unknown frame of the client"),
        ('[steps.flsh]\nat = "agent"\nwhen = "true"',
         "steps.flsh: unknown step: 'flsh'; did you mean 'flush'?"),
        ('[steps.map]\nat = "client"\nwhen = "true"', "steps.map: that step takes no time"),
        ('[timers.wall]\nat = "client"', "timers.wall: that name is taken"),
        ('[states.agent]\nidle = {}', "states.agent.idle: that name is taken"),
        ('remove = ["client.grace"]', "remove: these rules still lead to grace: C-cancel-written"),
        ('remove = ["client.ready"]', "remove: the client starts in ready"),
        ('[replace.C-busy]\ninstead_of = "C-fence"\n[replace.C-fence]\ninstead_of = "C-busy"',
         "instead_of: these give way to each other"),
        ('[terms]\ncalling = "true"', "terms.calling: that name is taken"),
        ('[terms]\nloop = "not loop"', "terms.loop: unknown"),
        ("[properties.p]", "properties.p: a property has exactly one of"),
        ('[properties.one-cancel]\nalways = "true"', "properties.one-cancel: that id is taken"),
        ('[properties.p]\nalways = "turn = 1"', "properties.p: cannot read the condition"),
        ("[properties.p]\nalways = \"client.state == 'grase'\"", "properties.p: "),
        ("[properties.p]\nalways = \"open('x').read()\"", "properties.p: a condition cannot hold"),
        ('[waive]\none-answer = "No."', "waive.one-answer: only a policy of ours can be waived"),
        ('[waive]\ncomplete = "No."', "waive.complete: only a policy of ours can be waived"),
        ('[waive]\none-cancel = ""', "waive.one-cancel: String should have at least 1"),
        ('builds_on = "lost.toml"', "builds_on: "),
        ('builds_on = "proposal.toml"', "builds_on: proposal.toml leads back to this file"),
        (f'[properties.p]\nalways = "{"not " * 31}true"', "properties.p: a condition is nested"),
        (f'[properties.p]\nalways = "{"(" * 900}"', "properties.p: cannot read the condition"),
        (f'[properties.p]\nalways = "{" " * 2000}true"', "properties.p: a condition holds at most"),
        ("[timers]\n" + "".join(f't{n} = {{ at = "agent" }}\n' for n in range(17)),
         "timers: Dictionary should have at most 16 items"),
    ],
    ids=lambda value: value[:40],
)  # fmt: skip
def test_a_mistake_in_a_newer_entry_gets_one_complaint(text, message, tmp_path):
    (complaint,) = complaints(tmp_path, text)
    assert complaint.startswith(message)


def test_all_mistakes_come_in_one_run_and_only_a_near_spelling_gets_a_hint(tmp_path):
    text = """
    sumary = "Six mistakes."
    [frames]
    nudge = { from = "user" }
    [add.A-steer]
    source = "workng"
    event = "steer"
    [add.A-nudge]  # The frame has had its complaint, so this gets none.
    source = "any"
    event = "nudge"
    [properties.p]
    leads_to = ["caling", "red(cancel)"]
    """
    found = (line.partition("; it is one of")[0] for line in complaints(tmp_path, text))
    assert sorted(found) == [
        "add.A-steer: unknown event: 'steer'",
        "add.A-steer: unknown state: 'workng'; did you mean 'working'?",
        "frames.nudge.from: Input should be 'client' or 'agent'",
        "properties.p: unknown function: 'red'; did you mean 'read'?",
        "properties.p: unknown variable: 'caling'; did you mean 'calling'?",
        "unknown key: 'sumary'; did you mean 'summary'?",
    ]


def test_a_flood_of_mistakes_is_cut_short(tmp_path):
    text = "".join(f"key{number} = 1\n" for number in range(60))
    assert complaints(tmp_path, text)[50:] == ["... and 10 more"]


def test_terms_cannot_multiply_a_condition_without_end(tmp_path):
    terms = "".join(f't{n + 1} = "{" or ".join([f"t{n}"] * 9)}"\n' for n in range(15))
    found = complaints(tmp_path, f'[terms]\nt0 = "calling"\n{terms}')
    assert found[0] == "terms.t3: a condition holds at most 2,000 characters"


def test_eight_files_can_build_on_one_another_but_not_nine(tmp_path):
    (tmp_path / "1.toml").write_text('remove = ["C-fence"]')
    for number in range(2, 10):
        (tmp_path / f"{number}.toml").write_text(f'version = 2\nbuilds_on = "{number - 1}.toml"')
    assert load_design(tmp_path / "8.toml").changed_rules == ["C-fence"]
    with pytest.raises(InvalidDesign, match="at most 8 files"):
        load_design(tmp_path / "9.toml")


SCRAPS = ["", "0", "[]", "{}", "true", "any", "none", "SEAL", "...", "agent", "send", "arm", "turn",
          "event.turn", "cancel", "update", '""', '" "', '"\\u0000"', "[[1]]", "a.b"]  # fmt: skip


@settings(max_examples=150)
@given(st.sampled_from(sorted(PROPOSALS.glob("*.toml"))), st.randoms(use_true_random=True))
def test_a_damaged_file_loads_or_is_refused_in_words(tmp_path_factory, path, random):
    text = re.sub(r"(?m)^#.*|^builds_on.*|, needs = .\w+.|^needs.*", "", path.read_text())
    pieces = re.split(r'("[^" ]*"|\w+)', text)
    for _ in range(random.randint(1, 3)):
        at, scrap = random.randrange(1, len(pieces), 2), random.choice(SCRAPS + pieces[1::2])
        quoted = pieces[at].startswith('"') and scrap[:1].isalpha()
        pieces[at] = f'"{scrap}"' if quoted else scrap
    with suppress(InvalidDesign):
        assert design_from(tmp_path_factory.getbasetemp(), "".join(pieces)).name == "proposal"


def test_every_shipped_file_loads_and_fits_the_schema():
    validator = jsonschema.Draft202012Validator(design_schema(INTENDED))
    validator.check_schema(validator.schema)
    for path in SHIPPED:
        assert load_design(path).name == path.stem
        validator.validate(tomllib.loads(path.read_text()))


@pytest.mark.parametrize(
    "text",
    ["version = 3", "[frame.a]", '[frames.a]\nfrom = "user"', "[actions.a]", "[add.mine]",
     '[frames.Steer]\nfrom = "agent"', '[properties.p]\nleads_to = ["true"]',
     '[replace.C-fence]\ndestination = "done"'],
)  # fmt: skip
def test_the_schema_refuses_a_wrong_file(text):
    assert not jsonschema.Draft202012Validator(design_schema(INTENDED)).is_valid(
        tomllib.loads(text)
    )
