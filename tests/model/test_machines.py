"""The `transitions` machines, and the checker's fast form against them."""

from dataclasses import replace

import pytest
from acp_turn_model.checker.packed import Space
from hypothesis import given
from hypothesis import strategies as st

from acp_turn_model.common.world import World, play
from acp_turn_model.language.rules import InvalidRule, Rule, rule
from acp_turn_model.language.spec import DEFAULT_BOUNDS, FULL_TABLES
from acp_turn_model.timed.machine import Machine, NoRule
from acp_turn_model.v1.clauses import CLAUSES
from acp_turn_model.v1.client import CLIENT
from acp_turn_model.v1.designs import rejected_designs
from acp_turn_model.v1.register import REGISTER
from acp_turn_model.v1.spec import INTENDED

DESIGNS = [INTENDED, *rejected_designs()]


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


def test_a_rule_at_acp_level_cites_a_clause_of_that_level():
    for each in REGISTER.values():
        if isinstance(each, Rule):
            assert each.level == (CLAUSES[each.basis].level if each.basis else "policy"), each.id
            assert each.reason.endswith("."), each.id


def replay_through_transitions(design, bounds, space, effects):
    """After each packed step, both machines must be in the state that the packed state says."""
    machines = {table.name: Machine(table) for table in (design.client, design.agent)}
    state = 0
    moments = play(design, bounds, [effect.step.name for effect in effects])
    for effect, moment in zip(effects, moments, strict=True):
        state, fired = effect.on(state), []
        for firing in moment.firings:
            try:
                fired.append(machines[firing.table].fire(firing.event, **firing.fields).id)
            except NoRule:
                assert firing.rule is None
        assert tuple(fired) == effect.rules
        for name, machine in machines.items():
            for variable, value in {"state": machine.state, **machine.variables}.items():
                field = space.fields[f"{name}.{variable}"]
                assert field.values[state & field.mask] == value


@given(st.sampled_from(DESIGNS), st.sampled_from([DEFAULT_BOUNDS, FULL_TABLES]), st.randoms())
def test_a_random_checker_path_replays_through_the_machines(design, bounds, random):
    space, state, effects = Space(World(design, bounds)), 0, []
    for _ in range(40):
        effects.append(random.choice(list(space.moves(state))))
        state = effects[-1].on(state)
    replay_through_transitions(design, bounds, space, effects)


def test_a_checker_path_to_every_rule_replays_through_the_machines():
    unreached = {each.id for each in REGISTER.values() if isinstance(each, Rule)}
    for bounds in (FULL_TABLES, DEFAULT_BOUNDS):
        space, paths, todo = Space(World(INTENDED, bounds)), {0: []}, [0]
        for state in todo:
            for effect in space.moves(state) if unreached else ():
                path = [*paths[state], effect]
                if unreached.intersection(effect.rules):
                    unreached -= set(effect.rules)
                    replay_through_transitions(INTENDED, bounds, space, path)
                if paths.setdefault(effect.on(state), path) is path:
                    todo.append(effect.on(state))
    assert unreached == set()
