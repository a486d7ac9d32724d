import pytest

from acp_turn_model.language.spec import Durations
from acp_turn_model.v1.designs import REJECTED, InvalidDesign, load_design
from support.designs import design_from

NEW = '[add.C-new]\nsource = "grace"\nevent = "abort"\n'


def rule_of(design, id):
    return next(rule for rule in (*design.client.rules, *design.agent.rules) if rule.id == id)


def test_a_replacement_keeps_the_keys_that_it_leaves_out(tmp_path):
    design = design_from(tmp_path, '[replace.C-trigger]\ndest = "grace"')
    changed = rule_of(design, "C-trigger")
    assert (changed.dest, changed.outputs[0]) == ("grace", "queue_cancel")
    assert design.changed_rules == ["C-trigger"]


def test_a_field_in_a_guard_may_be_quoted_or_not(tmp_path):
    guards = ('{ event.turn = "current" }', '{ "event.turn" = ["current"] }')
    for guard in guards:
        design = design_from(tmp_path, f"[replace.C-stale-write]\nguard = {guard}")
        assert rule_of(design, "C-stale-write").guard == {"event.turn": ("current",)}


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
    text = (REJECTED / "wall-only.toml").read_text()
    path = tmp_path / "wall-only.toml"
    path.write_bytes(("\n\n" + text + "\n\n").replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_design(path) == load_design("wall-only")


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
        ("version = 2", "version: Input should be 1"),
        ("My proposal\n" + NEW,
         "not TOML: Expected '=' after a key in a key/value pair (at line 1"),
        ("summary = " + "[" * 5000, "nested too deeply"),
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
