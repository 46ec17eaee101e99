"""`towerdo graph`."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.cli.support import HOSTILE, is_inert, on_terminal, towerdo
from tests.support import ROOT, lines, seed, upsert

MARKUP = 'x"] --> y[<b>&lt;</b> `**b**` %% #35; \\N \\" direction TB fa:fa-car $$x$$ \\'
PLAN = lines(
    upsert("old", status="completed"),
    upsert("schema", status="completed"),
    upsert("docs"),
    upsert("parser", dependsOn=["schema"], status="in_progress", owner="coder-1"),
    upsert("api", dependsOn=["parser"]),
    upsert("release", dependsOn=["docs", "api"]),
    upsert("aside"),
)


def drawn(board, *arguments):
    return [
        task["key"] for task in towerdo("graph", "--json", *arguments, board=board).json["tasks"]
    ]


async def test_the_tree_has_each_task_once_and_the_critical_path_as_one_branch(location):
    await seed(location, PLAN)
    assert towerdo("graph", board=location).ok.splitlines() == [
        "✓ schema  Do schema",
        "└─ ◐ parser * @coder-1  Do parser",
        "   └─ ✗ api *  Do api",
        "      └─ ✗ release *  Do release  (also after docs)",
        "○ docs  Do docs",
        "○ aside  Do aside",
        "",
        "* Critical path, 3 tasks: parser → api → release",
    ]


def test_the_manuals_plan_gives_the_manuals_tree(path):
    manual = (ROOT / "docs" / "plans.md").read_text()
    plan, tree = re.search(r"<<'END'\n(.*?)END\n.*?```text\n(.*?)```", manual, re.S).groups()
    assert towerdo("import", "-", board=path, input=plan).ok
    assert towerdo("graph", board=path).ok == tree


def test_keys_and_all_choose_what_is_drawn(path):
    path.write_bytes(PLAN)
    assert "old" in drawn(path, "--all")
    assert drawn(path, "api") == ["schema", "parser", "api", "release"]
    assert 'did you mean "parser"' in towerdo("graph", "parsr", board=path).refusal


@pytest.mark.parametrize("form", ["mermaid", "dot"])
def test_a_diagram_has_every_edge_and_stresses_the_critical_ones(path, form):
    path.write_bytes(PLAN)
    edges = re.findall(r".*(?:->|==>).*", towerdo("graph", "--format", form, board=path).ok)
    assert ["==>" in edge or "penwidth" in edge for edge in edges] == [False, True, False, True]


def test_cycles_and_missing_dependencies_are_drawn_as_such(path):
    loop = upsert("a", dependsOn=["b"]), upsert("b", dependsOn=["a", "ghost"])
    path.write_bytes(lines(*loop))
    tree = towerdo("graph", board=path).ok
    assert "? ghost  not on the board" in tree
    assert "(cycle: also after a)" in tree


@pytest.mark.parametrize("form", ["tree", "mermaid", "dot"])
def test_a_chain_of_5000_gives_output_in_proportion(path, form):
    chain = [upsert(f"t{n}", dependsOn=[f"t{n + 1}"] * (n < 4999)) for n in range(5000)]
    path.write_bytes(lines(*chain))
    out = towerdo("graph", "--format", form, board=path).ok
    assert len(re.findall(r"Do t\d+", out)) == 5000
    assert len(out) < 5000 * 200


def test_no_text_can_act_on_the_terminal_or_leave_its_mermaid_label(path):
    path.write_bytes(
        lines(upsert("end", subject=MARKUP), upsert("b", subject=HOSTILE, owner=HOSTILE))
    )
    for form in ("tree", "mermaid", "dot"):
        assert is_inert(towerdo("graph", "-f", form, board=path).ok)
    assert "\x1b[2J" not in on_terminal("graph", board=path).ok
    node = towerdo("graph", "-f", "mermaid", board=path).ok.splitlines()[1]
    label = re.fullmatch(r'  t0\["○ end<br>((?:[\w /-]|#\d+;)*)"\]:::pending', node)[1]
    assert "direction TB" not in label
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == MARKUP


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_markup_as_the_text_that_it_is(path):
    path.write_bytes(lines(upsert("node", subject=MARKUP)))
    source = towerdo("graph", "-f", "dot", board=path).ok.encode()
    svg = subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, check=True).stdout
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    assert [text.text for text in texts] == ["○ node", MARKUP]


@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from("abcdef"), st.sets(st.sampled_from("abcdefz"), max_size=3)))
def test_any_graph_is_drawn_whole_with_a_longest_path(tmp_path_factory, links):
    path = tmp_path_factory.mktemp("graph") / "board.jsonl"
    path.write_bytes(lines(*(upsert(k, dependsOn=sorted(v - {k})) for k, v in links.items())))
    graph = towerdo("graph", "--json", board=path).json
    edges = {(k, d) for k in links for d in links[k] if d != k and d in links}
    edges -= set(map(tuple, graph["cycles"]))

    def longest(key):  # would not end if a cycle had been missed
        return 1 + max((longest(d) for k, d in edges if k == key), default=0)

    steps = graph["criticalPath"]
    assert len(steps) == max(map(longest, links), default=0)
    assert set(zip(steps[1:], steps, strict=False)) <= edges
    assert sorted(re.findall(r"Do (\w)", towerdo("graph", board=path).ok)) == sorted(links)
