"""The search, on models small enough to work out by hand. None of them has anything of ACP."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_turn_model.checker.liveness import endless_run, trap_of
from acp_turn_model.checker.routes import Routes
from acp_turn_model.checker.search import Search
from acp_turn_model.language import nodes as n
from acp_turn_model.language.domains import FLAG, Choice, Count, Queue, Set
from acp_turn_model.language.expressions import parse
from acp_turn_model.language.model import Hints, LeadsTo, Model, Procedure, Property, Step
from acp_turn_model.language.typecheck import typecheck
from support.plain_search import plain_search

WRONG = n.Breaks("right", "It is wrong.")


def model(variables, steps, *, fair=(), urgent=(), **rest):
    """Each step is a guard, and then statements. A string is an assignment."""

    def statement(each):
        if not isinstance(each, str):
            return each
        name, value = each.split(" = ")
        return n.Assign(name, parse(value))

    made = Model(
        variables=variables,
        procedures={
            name: Procedure(guard=(parse(guard),), body=tuple(map(statement, body)))
            for name, (guard, *body) in steps.items()
        },
        steps={
            name: Step(name, fair="all" if name in fair else None, urgent=name in urgent)
            for name in steps
        },
        properties={"right": Property("")},
        **rest,
    )
    typecheck(made)
    return made


def searched(model):
    search = Search(model, memory=1 << 20)
    while not search.finished:
        search.advance()
    search.look_for_breaches()
    return search


def names(moments):
    return " ".join(moment.step.name for moment in moments)


def story(model):
    return names(Routes(searched(model), model.initial).to_breach(["right"])[1])


def lasso(model, start, goal):
    search, claim = searched(model), LeadsTo(parse(start), parse(goal), ("all",))
    if (trap := trap_of(search, claim)) is None:
        return None
    return tuple(map(names, endless_run(Routes(search, model.initial), claim, trap)))


COUNTER = {"x": Count(3), "seen": FLAG}
COUNTING = {"up": ("x < 3", "x = x + 1"), "see": ("x == 2", "seen = true")}


def test_the_example_in_the_essay_has_six_states():
    assert searched(model(COUNTER, COUNTING)).states == 6


def test_a_hundred_free_flags_are_counted_exactly():
    flags = [f"flag{i}" for i in range(100)]
    many = model(dict.fromkeys(flags, FLAG), {f"set_{f}": ("true", f"{f} = true") for f in flags})
    assert searched(many).states == 2**100


@pytest.mark.parametrize("hints", [Hints("seen x", "see", "up"), Hints("nothing", "up+see", "no")])
def test_no_hint_changes_the_count(hints):
    assert searched(model(COUNTER, COUNTING, hints=hints)).states == 6


def test_a_story_takes_the_short_cut():
    steps = COUNTING | {"leap": ("x == 0", "x = 2")}
    wrong_state = n.when(parse("seen and x == 3"), WRONG)
    assert story(model(COUNTER, steps, invariants=(wrong_state,))) == "leap see up"


def test_a_story_ends_with_the_step_that_is_wrong():
    assert story(model(COUNTER, COUNTING | {"oops": ("x == 1", WRONG)})) == "up oops"


def test_a_count_that_outgrows_its_bound_is_noticed_and_leads_nowhere():
    search = searched(model(COUNTER, {"up": ("true", "x = x + 1", "seen = x == 3 and not seen")}))
    assert (search.broken, search.states) == ({"overflow"}, 4)


def test_nothing_else_happens_while_an_urgent_step_is_possible():
    steps = {"up": COUNTING["up"], "see": ("x == 2 and not seen", "seen = true")}
    assert searched(model(COUNTER, steps)).states == 6
    assert searched(model(COUNTER, steps, urgent=["see"])).states == 5


SWITCH = {"on": FLAG, "done": FLAG}
FLIP = ("not done", "on = not on")


def test_a_step_that_is_not_fair_may_never_happen():
    steps = {"finish": ("not done", "done = true")}
    assert lasso(model(SWITCH, steps), "true", "done") == ("", "")
    assert lasso(model(SWITCH, steps, fair=["finish"]), "true", "done") is None


def test_a_loop_cannot_starve_a_fair_step_that_stays_possible():
    steps = {"flip": FLIP, "finish": ("not done", "done = true")}
    assert lasso(model(SWITCH, steps, fair=["flip", "finish"]), "true", "done") is None


def test_a_loop_can_starve_a_fair_step_that_it_switches_off():
    steps = {"flip": FLIP, "finish": ("on and not done", "done = true")}
    path, loop = lasso(model(SWITCH, steps, fair=["flip", "finish"]), "true", "done")
    assert (path, loop) == ("", "flip flip")


def test_a_loop_that_only_shows_in_the_view_is_no_loop():
    """Each flip uses up some fuel, which neither the claim nor a fair step's guard mentions."""
    steps = {
        "off": ("on and x < 3", "on = false", "x = x + 1"),
        "on": ("not on", "on = true"),
        "finish": ("on and not done", "done = true"),
    }
    fuelled = model(SWITCH | {"x": Count(3)}, steps, fair=["on", "finish"])
    assert lasso(fuelled, "true", "done") is None


def test_a_deadlock_is_found_whatever_the_fair_steps_guards_read():
    steps = COUNTING | {"finish": ("seen and not done", "done = true")}
    racing = model(COUNTER | SWITCH, steps, fair=["up", "see", "finish"])
    assert lasso(racing, "x == 1", "done") == ("up up up", "")


def test_a_claim_that_never_starts_holds():
    assert lasso(model(COUNTER, COUNTING), "seen and x == 0", "false") is None


# Models made up at random, with every kind of node

WORDS = ("a", "b", "c")
VARIABLES = {
    "f": FLAG,
    "x": Count(2),
    "w": Choice(("none", *WORDS)),
    "s": Set(WORDS),
    "q": Queue("me", 2, (("kind", Choice(("none", *WORDS))), ("turn", Count(2)))),
}
constants = st.sampled_from(WORDS).map(n.Const)
numbers = st.sampled_from(
    [
        *map(parse, ("0", "1", "x", "x + 1", "x - 1", "len(q)", "len(s)")),
        n.Field(n.Head("q"), "turn"),
    ]
)
tests = st.deferred(
    lambda: st.one_of(
        st.just(n.Var("f")),
        st.builds(n.Binary, st.sampled_from(["<", ">", "==", "!="]), numbers, numbers),
        st.builds(n.OneOf, words.filter(lambda w: type(w) is not n.Const), st.just(("a", "b"))),
        st.builds(n.Contains, st.sampled_from("sq"), constants),
        st.builds(n.Not, tests),
        st.builds(n.Or, st.tuples(tests, tests)),
    )
)
words = st.deferred(
    lambda: st.one_of(
        constants,
        st.sampled_from(
            [n.Var("w"), n.Field(n.Head("q"), "kind"), n.Field(n.Head("q", 1), "kind")]
        ),
        st.builds(n.Choose, tests, constants, constants),
    )
)
frames = st.builds(n.NewFrame, st.just(("kind", "turn")), st.tuples(constants, st.just(n.Var("x"))))
blocks = st.deferred(lambda: st.lists(statements, min_size=1, max_size=3).map(tuple))
statements = st.one_of(
    st.builds(n.Assign, st.just("f"), tests),
    st.builds(n.Assign, st.just("x"), numbers),
    st.builds(n.Assign, st.just("w"), words),
    st.builds(n.Add, st.just("q"), frames),
    st.builds(n.Add, st.just("s"), constants),
    st.builds(n.Remove, st.sampled_from("sq"), constants),
    st.sampled_from([n.Pop("q"), n.Clear("q"), n.Clear("s")]),
    st.builds(lambda a, b, c: n.If((n.Branch(a, b),), c), tests, blocks, blocks),
)


@given(st.lists(st.tuples(tests, blocks), min_size=2, max_size=5), tests)
def test_both_searches_agree_on_a_random_model(steps, wrong):
    made = model(VARIABLES, {f"s{i}": ("true", *body) for i, (_, body) in enumerate(steps)})
    guarded = {
        name: replace(each, guard=(guard,))
        for (name, each), (guard, _) in zip(made.procedures.items(), steps, strict=True)
    }
    made = replace(made, procedures=guarded, invariants=(n.when(wrong, WRONG),))
    search = searched(made)
    routes = Routes(search, made.initial)
    lengths = {id: len(routes.to_breach([id])[1]) for id in search.broken}
    assert (search.states, lengths) == plain_search(made)
