import re
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from acp_turn_model.protocols import load_design
from acp_turn_model.v1.designs import SHELF
from acp_turn_model.v1.spec import INTENDED
from acp_turn_model.v1.stories import STORIES
from acp_turn_tools.cli import main
from acp_turn_tools.diagrams import state_diagrams
from acp_turn_tools.diagrams.drawing import GREY, RED
from acp_turn_tools.diagrams.graph import Node
from acp_turn_tools.diagrams.sequence import Message, Note, Sequence, draw, save
from acp_turn_tools.diagrams.state_diagrams import DIAGRAMS
from acp_turn_tools.terminal import BadInput

MARKUP = [
    "<b>bold</b>",
    "<i>",
    "&lt; &#65;",
    '\\N \\l \\" "',
    "ends in \\",
    "%%{init}%% $$x$$ #35;",
]


def diagram(*arguments):
    return CliRunner().invoke(main, ["diagram", *map(str, arguments)])


def texts(svg):
    """What a reader sees. Parsing also shows that the SVG is well formed."""
    return [each.text for each in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def saying(text):
    return Sequence(text, (text, "other"), (Message(text, "other", text), Note("other", text)))


def words(part):
    return {
        word for text, colour in part.lines if colour != GREY for word in re.split("[ ,:]+", text)
    }


def red_edges(graph):
    return {(e.source, e.dest, e.dashed) for e in graph.edges if e.colour == RED}


@pytest.mark.parametrize("side", ["client", "agent"])
def test_every_rule_is_drawn_where_it_leads_and_nothing_else_is(side):
    graph, rules = DIAGRAMS[side](INTENDED), getattr(INTENDED, side).rules
    shared = graph.nodes.pop(state_diagrams.EVERY_STATE, Node(""))
    places = [(name, name, each) for name, node in graph.nodes.items() for each in (node, shared)]
    places += [(edge.source, edge.dest, edge) for edge in graph.edges]
    drawn = {(a, b, word) for a, b, part in places for word in words(part) if "-" in word}
    assert drawn == {(state, r.dest or state, r.id) for r in rules for state in r.source}


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("overview", (state_diagrams.ANSWERED, state_diagrams.TIMED_OUT)),
        ("agent", (state_diagrams.FINISHED, state_diagrams.CANCELLED)),
    ],
)
def test_the_paths_that_stand_out_are_unbroken(name, paths):
    bold = {(edge.source, edge.dest) for edge in DIAGRAMS[name](INTENDED).edges if edge.bold}
    assert bold == {hop for path in paths for hop in pairwise(path)}


def test_the_mapping_shows_a_limit_reaching_its_stop_condition_past_the_stop_reason():
    edges = {(e.source, e.dest): e.lines[0].text for e in DIAGRAMS["mapping"](INTENDED).edges}
    assert ("cause_max_total_tokens", "answer_max_tokens") in edges
    assert edges["cause_max_total_tokens", "ending_truncated_max_total_tokens"] == "step 2"
    assert edges["answer_max_tokens", "ending_truncated_max_output_tokens"] == "step 3"


def test_a_moved_edge_is_marked_where_it_goes_and_dashed_where_it_went():
    graph = DIAGRAMS["overview"](load_design("coupled-supervisor"))
    assert red_edges(graph) == {("cancel_sent", "draining", False), ("cancel_sent", "grace", True)}
    assert red_edges(DIAGRAMS["overview"](INTENDED)) == set()


@pytest.mark.parametrize("design", SHELF.rejected(), ids=lambda design: design.name)
def test_the_default_diagram_of_a_design_marks_exactly_what_it_changes(design):
    marked = re.findall(
        r"(\S+) \((?:added|changed|removed)\)", diagram("--design", design.name).stdout
    )
    assert set(marked) == set(design.changed_rules)


def test_a_changed_duration_is_in_the_legend():
    assert "grace: 60 s, not 4.75 s" in diagram("--design", "long-grace").stdout


def test_a_proposal_is_drawn_from_its_file_whatever_that_is_called(need, tmp_path):
    need("dot")
    proposal = tmp_path / "<b>a&b.toml"
    proposal.write_text('remove = ["C-fence", "A-busy"]')
    result = diagram("--design", proposal, "-o", tmp_path / "out.svg")
    seen = texts((tmp_path / "out.svg").read_text())
    assert "submit: C-fence (removed)" in seen
    assert "Red: what the design <b>a&b changes" in seen
    assert "see `diagram agent` too" in result.stderr


@pytest.mark.parametrize("name", [*DIAGRAMS, *(story.name for story in STORIES)])
def test_each_diagram_can_be_drawn(need, name):
    need("dot")
    result = diagram(name, "--format", "svg")
    assert result.exit_code == 0
    assert any("cancel" in text or "done" in text for text in texts(result.stdout))


def test_without_dot_svg_gets_advice_and_the_old_file_is_kept(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    old = tmp_path / "old.svg"
    old.write_text("old")
    result = diagram("-o", old)
    assert (result.exit_code, old.read_text()) == (2, "old")
    assert "apt install graphviz" in result.stderr
    assert diagram("--format", "dot").stdout.startswith("digraph")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "picture.png"], "must end in one of: .dot, .mmd, .svg"),
        (["-o", "nowhere/picture.mmd"], "nowhere/picture.mmd: No such file"),
        (["timed-out", "--design", "hard-cancel"], "check --design"),
        (["--design", "hard-cancle"], "did you mean 'hard-cancel'"),
    ],
)
def test_bad_usage_is_explained(arguments, message, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    result = diagram(*arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_sequence_shows_a_lost_message_and_the_place_that_breaks(tmp_path):
    steps = Message("C", "A", "cancel", lost=True), Note("C", "sealed\nearly", marked=True)
    save(Sequence("Race", ("C", "A"), steps), tmp_path / "race.mmd")
    assert (tmp_path / "race.mmd").read_text().splitlines()[3:] == [
        "  Note over a0,a1: Race",
        "  a0--xa1: cancel",
        "  rect rgba(220, 40, 40, 0.35)",
        "    Note over a0: sealed<br/>early",
        "  end",
    ]
    with pytest.raises(BadInput):
        save(saying("x"), tmp_path / "race.txt")


@pytest.mark.parametrize("text", MARKUP)
def test_markup_stays_text_in_svg(need, text):
    need("dot")
    assert texts(draw(saying(text)).render("svg")).count(text) == 4


def test_what_xml_cannot_hold_is_spelt_out_or_replaced(need):
    need("dot")
    assert "\\x1b\\ud800\ufffd" in texts(draw(saying("\x1b\ud800\uffff")).render("svg"))


@given(st.text() | st.sampled_from([*MARKUP, "wrap: x", "a\nend\nloop"]))
def test_no_text_adds_syntax_to_mermaid(text):
    _, *statements = draw(saying(f"x{text}")).mermaid.splitlines()
    assert len(statements) == 5
    for statement in statements:
        label = re.split(" as |: ", statement, maxsplit=1)[1]
        assert not re.search(r'[<>&#;%$"`\\{}]|wrap:', re.sub(r"#\d+;|<br/>", "", label))
