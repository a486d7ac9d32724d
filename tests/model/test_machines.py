"""The tables, and the `transitions` machines that run them."""

from dataclasses import replace

import pytest

from acp_turn_model.language.rules import InvalidRule, Rule, rule
from acp_turn_model.protocols import PROTOCOLS, register
from acp_turn_model.timed.machine import Machine, NoRule
from acp_turn_model.v1.client import CLIENT


def test_a_deadline_walks_through_every_waiting_state_to_a_timeout():
    client = Machine(CLIENT)
    client.fire("submit")
    client.fire("prompt_started")
    assert client.fire("trigger", by="wall", turn="current").outputs[0] == "queue_cancel"
    assert client.state == "cancel_sent"
    client.fire("write_ended", frame="cancel", result="failed", turn="current")
    assert client.state == "grace"
    client.fire("answer", answer="cancelled", cause="none", usage="present", turn="current")
    assert client.state == "draining"
    client.fire("drained")
    client.fire("map")
    assert (client.state, client.variables["verdict"]) == ("done", "timed_out")
    assert client.variables["usage"] == "response"


def test_an_event_with_no_rule_is_refused_and_changes_nothing():
    client = Machine(CLIENT)
    before = client.state, dict(client.variables)
    with pytest.raises(NoRule, match=r"no rule for abort .* in ready"):
        client.fire("abort")
    assert (client.state, client.variables) == before


def test_a_table_refuses_a_misspelt_destination():
    misspelt = rule("C-x", "grace", "abort", dest="drainig", reason="")
    with pytest.raises(InvalidRule, match="did you mean 'draining'"):
        replace(CLIENT, rules=(misspelt,))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_rule_at_acp_level_cites_a_clause_of_that_level(protocol):
    known = register(protocol)
    for each in known.values():
        if isinstance(each, Rule):
            assert each.level == (known[each.basis].level if each.basis else "policy"), each.id
            assert each.reason.endswith("."), each.id
