"""Each entry and key of a design file makes a difference to what can happen, or to a verdict."""

import pytest

from acp_turn_model.checker import Check
from support.designs import SMALLEST
from support.proposing import ASKING, broken_in, proposal, run_to

HEARS_BACK = '[properties.hears-back]\nleads_to = ["sent(query)", "read(reply) or cut_off"]\n'
MOOD = '[variables.agent]\nmood = ["calm", "cross"]\n'
SULKS = MOOD + '[actions.sulks]\nat = "agent"\nassign = { mood = "cross" }\n'
PAUSED = """
[states.client]
paused = { LIKE }
[actions.pauses]
at = "client"
when = "client.state == 'prompting'"
[add.C-pause]
source = "prompting"
event = "pauses"
dest = "paused"
"""


@pytest.fixture
def design(tmp_path):
    return lambda text: proposal(tmp_path, text)


# States and rules


def test_a_new_state_takes_no_event_unless_it_is_like_another(design):
    assert "complete" in broken_in(design(PAUSED.replace("LIKE", "")))
    assert broken_in(design(PAUSED.replace("LIKE", 'like = "prompting"'))) == []


def test_a_state_that_is_removed_takes_its_rules_with_it(design):
    shorter = design(
        'remove = ["client.cancel_sent"]\n[replace.C-trigger]\ndest = "grace"\n'
        '[replace.C-prompt-failed]\nsource = ["prompting", "grace"]\n'
    )
    assert "C-cancel-written" not in shorter.rules
    assert broken_in(shorter) == ["complete"]  # The cancel's write ends, and no rule takes that.


def test_two_rules_for_one_case_overlap_unless_one_gives_way(design):
    rule = '[add.A-deaf]\nsource = "working"\nevent = "cancel"\n'
    assert broken_in(design(rule)) == ["no-overlap"]
    assert "agent-tidy" in broken_in(design(rule + 'instead_of = "A-cancel"'))


def test_a_rule_may_give_way_to_one_that_stands_above_it_in_the_file(design):
    rules = "".join(
        f'[add.A-{id}]\nsource = "working"\nevent = "cancel"\ninstead_of = {others}\n'
        for id, others in [("first", ["A-second", "A-cancel"]), ("second", ["A-cancel"])]
    )
    assert run_to(design(rules), "fired('A-first')")


def test_three_dots_keep_the_old_outputs(design):
    text = '[frames.ack]\nfrom = "agent"\n[replace.A-cancel]\noutputs = [{}"send ack"]'
    assert run_to(design(text.format('"...", ')), "sent(ack) and told_to_stop")
    assert not run_to(design(text.format("")), "sent(ack) and told_to_stop")


def test_a_rule_can_raise_a_trigger(design):
    stops = design('[actions.stops]\nat = "client"\nwhen = "calling"\ndo = "trigger idle"')
    steps = run_to(stops, "client.trigger == 'idle' and not took(idle_expires)")
    assert steps[-2:] == ["stops", "raise_trigger"]


# Frames


def test_a_new_frame_crosses_the_wire_and_raises_its_event(design):
    steps = run_to(design(ASKING), "read(reply)")
    assert (steps[-2:], steps.count("asks")) == (["agent_reads", "client_reads"], 1)


def test_a_frame_is_ignored_until_it_has_a_rule_and_then_it_needs_one_everywhere(design):
    assert broken_in(design(ASKING)) == []
    assert broken_in(design(ASKING + '[add.C-reply]\nsource = "done"\nevent = "reply"')) == [
        "complete"
    ]


def test_a_frame_can_raise_an_event_of_another_name(design):
    text = ASKING.replace('from = "client"', 'from = "client"\nevent = "asked"')
    assert run_to(design(text.replace('event = "query"', 'event = "asked"')), "sent(reply)")


def test_a_field_has_the_value_that_is_sent_or_else_its_first(design):
    text = ASKING.replace('from = "agent"', 'from = "agent"\nfields = { is = ["fine", "late"] }')
    text += '[variables.client]\nheard = ["nothing", "fine", "late"]\n'
    text += '[add.C-reply]\nsource = "any"\nevent = "reply"\nassign = { heard = "event.is" }'
    assert run_to(design(text), "client.heard == 'fine'")
    assert run_to(design(text.replace("send reply", "send reply late")), "client.heard == 'late'")


def test_a_variable_fills_in_a_field_of_a_built_in_frame(design):
    moody = design(SULKS + '[frames.answer]\nfields = { tone = "mood" }')
    assert "sulks" in run_to(moody, "read(answer.cross)")
    assert "sulks" not in run_to(moody, "read(answer.calm)")


def test_a_frame_that_names_its_turn_can_be_told_from_the_current_ones(design):
    text = ASKING.replace('from = "agent"', 'from = "agent"\nnames_turn = true')
    text += '[add.C-old]\nsource = "any"\nevent = "reply"\nguard = { event.turn = "earlier" }'
    assert run_to(design(text), "fired('C-old') and serving == 1 and turn == 2", turns=2)
    assert not run_to(design(text), "fired('C-old') and serving == 1")


@pytest.mark.parametrize(
    ("frame", "action", "twice"),
    [("", "", False), ("", "times = 2", True), ("", 'times = "any"', True),
     ("max = 1", 'times = "any"', False)],
)  # fmt: skip
def test_an_action_happens_as_often_as_it_and_its_frame_allow(frame, action, twice, design):
    text = ASKING.replace('from = "client"', f'from = "client"\n{frame}') + action
    assert bool(run_to(design(text), "read(query) and 'query' in to_agent")) == twice


def test_names_that_differ_only_in_punctuation_stay_apart(design):
    alike = design(
        '[frames]\na = { from = "agent", fields = { f = ["c", "b"] } }\na_b = { from = "agent" }\n'
        '[actions]\none = { at = "agent", do = "send a b" }\n'
        'two = { at = "agent", do = "send a_b" }'
    )
    assert run_to(alike, "not sent(a.b) and sent(a_b)") == ["two"]


def test_a_story_uses_the_files_own_words(design):
    text = ASKING.replace('from = "client"', 'from = "client"\nsays = "the question"')
    text += 'says = "The user wonders."\n[properties.quiet]\nalways = "not sent(query)"\n'
    check = Check(design(text + 'says = "Nobody asks."'), SMALLEST)
    last = check.first_story("quiet").moments[-1]
    assert last.step.says == "The user wonders."
    assert check.model.describe(last.after["queue"][-1], 1) == "the question"
    assert check.spec.properties["quiet"].text == "Nobody asks."


# Actions and steps


def test_an_action_waits_for_its_condition(design):
    assert run_to(design(SULKS), "agent.mood == 'cross'") == ["sulks"]
    assert run_to(design(SULKS + 'when = "told_to_stop"'), "took(sulks)")[-2] == "agent_reads"


def test_only_a_fair_action_is_sure_to_happen(design):
    claim = '[properties.sulky]\nleads_to = ["true", "took(sulks) or cut_off"]\n'
    assert broken_in(design(claim + SULKS)) == ["sulky"]
    assert broken_in(design(claim + SULKS + "fair = true")) == []


def test_a_talkative_engine_cannot_crowd_out_a_fair_action(design):
    claim = '[properties.sulky]\nleads_to = ["engine == \'running\'", "took(sulks) or cut_off"]\n'
    assert broken_in(design(claim + SULKS + 'fair = true\nwhen = "serving > 0"')) == []


def test_nothing_comes_ahead_of_an_action_that_is_at_once(design):
    assert run_to(design(SULKS), "calling and not took(sulks)")
    assert not run_to(design(SULKS + "at_once = true"), "calling and not took(sulks)")


def test_a_built_in_step_can_be_held_back(design):
    patient = design(SULKS + '[steps.flush]\nat = "agent"\nwhen = "agent.mood == \'cross\'"')
    assert "sulks" in run_to(patient, "client.verdict == 'completed'")


# Timers

PING = """
[timers.ping]
at = "client"
[replace.C-submit]
outputs = ["...", "arm ping"]
[properties.rings]
leads_to = ["calling", "took(ping_expires)"]
"""


@pytest.mark.parametrize(
    ("more", "broken"),
    [
        ("", []),
        ('[replace.C-prompt-started]\noutputs = "disarm ping"', ["rings"]),
        ('[replace.C-occupancy]\noutputs = ["deliver", "arm ping"]', ["rings"]),
    ],
)
def test_a_timer_expires_unless_it_is_stopped_or_restarted_for_ever(more, broken, design):
    assert broken_in(design(PING + more)) == broken


def test_an_expiry_raises_its_event(design):
    rule = '[add.C-ring]\nsource = "any"\nevent = "ping_expired"'
    assert run_to(design(PING + rule), "fired('C-ring')")[-1] == "ping_expires"


# The wire


@pytest.mark.parametrize(
    ("wire", "holds"),
    [
        ("", True),
        ('drops = "to_agent"', False),
        ('breaks = "to_client"', False),
        ('breaks = "both"\nreplays = true', True),
        ('breaks = "to_agent"\nreplays = true\ncomes_back = false', False),
    ],
)
def test_a_fault_of_the_wire_can_cost_a_reply_but_no_deadline(wire, holds, design):
    broken = broken_in(design(f"{ASKING}{HEARS_BACK}[wire]\n{wire}"))
    assert ("hears-back" not in broken, "turn-ends" in broken) == (holds, False)


def test_each_side_hears_of_an_outage_as_often_as_there_is_one(design):
    text = '[add.A-down]\nsource = "any"\nevent = "link_down"\n'
    text += '[add.C-up]\nsource = "any"\nevent = "link_up"\n[wire]\nbreaks = "both"\n'
    again = "fired('A-down') and fired('C-up') and link_is_down"
    assert not run_to(design(text), again)
    assert len(run_to(design(text + "times = 2"), again)) == 3


# Properties and waivers


def test_each_kind_of_property_can_hold_and_can_break(design):
    claims = """
    [terms]
    asked = "sent(query)"
    replied = "asked and read(reply)"
    [properties]
    in-order = { always = "asked or not read(reply)" }
    silent = { always = "not replied" }
    can-reply = { possible = "replied" }
    unasked = { possible = "read(reply) and not asked" }
    hears-back = { leads_to = ["asked", "replied or cut_off"] }
    whatever-fails = { leads_to = ["asked", "replied"] }
    """
    assert broken_in(design(ASKING + claims)) == ["silent", "unasked", "whatever-fails"]


def test_cut_off_covers_what_other_makes_of_peer_do(design):
    assert Check(design(ASKING + HEARS_BACK), SMALLEST).report().holds


def test_a_property_says_nothing_of_another_make_of_agent(design):
    claims = "[properties]\na = { always = \"client.answer != 'unrecognised'\" }\n"
    claims += "b = { possible = \"client.answer == 'unrecognised'\" }"
    assert Check(design(claims), SMALLEST).report().broken == ["b"]


def test_a_waiver_sets_aside_its_policy_and_no_other(design):
    slow = "[durations]\ngrace = 60\n"
    assert broken_in(design(slow)) == ["within-budget"]
    assert broken_in(design(slow + '[waive]\none-cancel = "Why not."')) == ["within-budget"]
    assert broken_in(design(slow + '[waive]\nwithin-budget = "Usage comes first."')) == []


# Building on another file


def test_a_file_keeps_replaces_and_removes_the_entries_that_it_builds_on(design, tmp_path):
    claims = '[properties]\na = { always = "false" }\nb = { always = "false" }\n'
    (tmp_path / "base.toml").write_text(f'version = 2\n{claims}c = {{ always = "false" }}')
    top = 'builds_on = "base.toml"\nremove = ["a"]\n[properties]\nb = { always = "true" }'
    assert broken_in(design(top)) == ["c"]


def test_a_file_can_build_on_a_rejected_design(design):
    assert "one-cancel" in broken_in(design('builds_on = "hard-cancel"'))


# Old and new peers

NEGOTIATED = ASKING.replace('outputs = "send reply"', 'outputs = "send reply"\nneeds = "replies"')


def by_pair(whole):
    return {pair: broken_in(each) for pair, each in whole.rollout.items() if broken_in(each)}


def test_an_old_agent_ignores_a_new_frame(design):
    assert by_pair(design(NEGOTIATED + HEARS_BACK)) == {"new client, old agent": ["hears-back"]}


@pytest.mark.parametrize("text", ['needs = "replies"\n{}', '{}needs = "replies"'])
def test_an_action_or_a_property_that_needs_the_capability_spares_an_old_agent(text, design):
    whole = design(NEGOTIATED + text.format(HEARS_BACK))
    assert broken_in(whole.rollout["new client, old agent"]) == []


def test_an_old_peer_has_the_intended_table_and_fills_in_no_field(design):
    text = SULKS + 'needs = "moods"\n[frames.answer]\nfields = { tone = "mood" }\n'
    pairs = design(text + "[replace.A-cancel]\noutputs = []").rollout
    assert {pair: each.changed_rules for pair, each in pairs.items()} == {
        "new client, old agent": [],
        "old client, new agent": ["A-cancel"],
        "old client, old agent": [],
    }
    assert not run_to(pairs["new client, old agent"], "read(answer.calm)")
    assert run_to(pairs["old client, new agent"], "read(answer.calm)")


def test_a_rule_stays_when_the_one_that_gives_way_to_it_needs_a_new_peer(design):
    rule = '[add.A-mute]\nsource = "idle"\nevent = "query"\ninstead_of = "A-reply"'
    old_client = design(NEGOTIATED + rule).rollout["old client, new agent"]
    assert old_client.changed_rules == ["A-mute"]
