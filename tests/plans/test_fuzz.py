"""The readers and writers of plans, on generated input."""

import json
import random
import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.plans.samples import SAMPLES
from towerdo_async import InvalidInput, open_board
from towerdo_async.core.fields import FIELDS
from towerdo_async.core.text import inert
from towerdo_async.plans.formats import checklist, native
from towerdo_async.plans.importing import prepare
from towerdo_async.plans.options import ReadOptions

WRITERS = {"json": native.write, "jsonl": native.write_lines, "markdown": checklist.write}
PIECES = [
    *"\\`*_[]<>&|~$@#:,.!-+=()\"' \t\n\r\x00\x1b\x1c\x85\xa0\u2028\u202e\ufeffaé1",
    *("- [ ] ", "- [x] ", "```", "<!--", "-->", "&#10;", "&amp;", "owner: ", "www.", "    ", "1. "),
    *("(after a)", "(P1)", " @ann", "Criteria:", "none", "T001"),
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
LINE = TEXT.map(lambda text: re.sub("[\n\r\u2028]", "", text))
VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)
ROWS = st.fixed_dictionaries(
    {"subject": LINE.map("{}s".format) | LINE, "status": st.sampled_from(["blocked", "completed"])},
    optional={
        "description": TEXT,
        "priority": st.integers(0, 4),
        "input": VALUES,
        **dict.fromkeys(("owner", "approver"), LINE.map(lambda text: text.replace("\0", ""))),
        **dict.fromkeys(("scope", "blocked_by", "labels"), st.lists(LINE, max_size=3)),
    },
)


@st.composite
def rows(draw):
    try:
        row = {n: v if n == "input" else FIELDS[n].clean(v) for n, v in draw(ROWS).items()}
    except InvalidInput:
        assume(False)
    row = {name: value for name, value in row.items() if value not in (None, ())}
    return [row | {"key": "a"}, row | {"key": "b.c_d", "depends_on": ("a",)}]


def prepared(text, form=None):
    return prepare(text.encode(), ReadOptions(form), {})


@pytest.mark.parametrize("form", WRITERS)
@settings(max_examples=120)
@given(rows())
def test_whatever_is_exported_is_imported_unchanged(form, rows):
    plan, read = prepared(WRITERS[form](rows))
    assert ([row.fields for row in read], plan.skipped, plan.problems) == (rows, [], [])


@settings(max_examples=120)
@given(rows())
def test_a_markdown_renderer_finds_no_markup_in_a_tasks_text(rows):
    text = checklist.write(rows)
    assert all(inert(line) == line for line in text.split("\n"))
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    kinds = {re.sub("_open|_close", "", t.type) for b in blocks for t in (b, *(b.children or ()))}
    ours = {"bullet_list", "list_item", "blockquote", "paragraph", "inline", "code_inline"}
    assert kinds <= ours | {"text", "softbreak"}


STARTS = ["", "  ", "- [ ] ", "  - [x] ", "- [ ] T001 ", "  - scope: ", "  - Depends on: "]
HEADINGS = [
    "## Phase 1",
    "## Epic 2",
    "### Criteria",
    "## Dependencies",
    "## Task 3",
    "  Criteria:",
]


@settings(max_examples=250)
@given(st.lists(st.tuples(st.sampled_from(STARTS), LINE) | st.sampled_from(HEADINGS)))
def test_no_line_of_a_checklist_is_dropped_in_silence(parts):
    lines = [p if p in HEADINGS else f"{p[0]}{p[1]} <{n}>" for n, p in enumerate(parts, 1)]
    try:
        plan, read = prepared("\n".join(lines), "markdown")
    except InvalidInput:
        return
    kept = repr([row.fields for row in read])
    for number, line in enumerate(lines if not plan.problems else (), 1):
        is_heading = line in HEADINGS or line.lstrip().startswith("#")
        assert f"{number}>" in kept or number in plan.skipped or is_heading


ODD_VALUES = [None, True, -1, 1.5, 10**400, "", " ", "1", "#", "done", "\0", [], [[]], [None], {}]
ODD_VALUES += [{"id": []}, [{}], [{"id": 1}], "x" * 300, "T001-T999", "0000-00-00"]


def damaged_text(text, chance):
    lines = text.split("\n")
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(lines))
        cut = chance.randint(0, len(lines[at]))
        lines[at] = chance.choice(
            [
                chance.choice(lines),
                lines[at][:cut],
                lines[at][:cut] + chance.choice(PIECES) + lines[at][cut:],
            ]
        )
    return "\n".join(lines)


def damaged_value(value, chance):
    if chance.random() < 0.04:
        return chance.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {name: damaged_value(member, chance) for name, member in value.items()}
    return [damaged_value(entry, chance) for entry in value] if isinstance(value, list) else value


def damaged(name, chance):
    text = SAMPLES[name][1]
    if ".json" not in name or chance.random() < 0.3:
        return damaged_text(text, chance)
    values = map(json.loads, text.splitlines() if name.endswith("l") else [text])
    return "".join(json.dumps(damaged_value(value, chance)) + "\n" for value in values)


@pytest.mark.parametrize("name", SAMPLES)
async def test_a_damaged_plan_is_refused_or_imports_once(tmp_path, name):
    chance, accepted = random.Random(name), 0
    for attempt in range(40):
        plan = damaged(name, chance).encode()
        async with open_board(tmp_path / f"{attempt}.jsonl", identity="tower") as board:
            try:
                first = await board.import_plan(plan)
            except InvalidInput as error:
                assert error.code == "bad_plan", plan
                continue
            accepted += 1
            assert first.ready == len((await board.view()).ready), plan
            assert (await board.import_plan(plan)).unchanged == len(first.added), plan
    assert accepted


@pytest.mark.parametrize("piece", ["`a", "\\", " ", "*", "(", "- ", ",", "_ ", "after 1 ", "1-"])
@pytest.mark.parametrize("start", ["", "- [ ] ", "  - depends on: ", "  x", "# Phase 1 "])
def test_a_long_line_of_markup_does_not_hang_the_reader(start, piece):
    plan, _ = prepared(f"- [ ] First\n{start}{piece * (100_000 // len(piece))}x`\n", "markdown")
    assert plan.items[0].fields["subject"] == "First"


@pytest.mark.parametrize("piece", ["|", "\\", "\\|", "`|", " ", "*", "-", ":-", "1. "])
@pytest.mark.parametrize("start", ["1. First\n2. x", "| Task |\n|-|\n| First |\n\n| x"])
def test_a_long_line_does_not_hang_the_reader_of_lists_and_tables(start, piece):
    plan, _ = prepared(f"{start}{piece * (100_000 // len(piece))}x\n", "markdown")
    assert plan.items[0].fields["subject"] == "First"
