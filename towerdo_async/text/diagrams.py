"""A dependency graph as Mermaid or Graphviz source, in which a board's text stays text."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ..core.records import State
from ..core.text import inert
from ..views.graph import Graph, GraphTask
from .states import STATE_GLYPHS, state_name

FILLS: dict[State | None, str] = {
    "ready": "#ffffff",
    "waiting": "#e9ecef",
    "scheduled": "#d0ebff",
    "needs_approval": "#e5dbff",
    "running": "#fff3bf",
    "needs_answer": "#e5dbff",
    "needs_review": "#e5dbff",
    "failed": "#ffc9c9",
    "done": "#d3f9d8",
    "cancelled": "#ced4da",
    None: "#ffc9c9",
}
CRITICAL = "#e03131"
MISSING = "not on the board"
_MERMAID_ARROWS = {"dependency": "-->", "critical": "==>", "subtask": "-.->"}

# Mermaid reads Markdown, HTML, maths, icons and links inside a quoted label, and its lexer takes
# any line that holds "direction TB" for a statement. So only what is known to be harmless stays.
_ACTIVE_IN_MERMAID = r"[!-&*+:->@\[-`{-~]|(?<=www)\.|(?<=direction)\s"


def glyph(node: GraphTask) -> str:
    return STATE_GLYPHS[node.state] if node.state else "?"


def remarks(node: GraphTask) -> str:
    """What its glyph does not say: an unusual state, its progress, and the gates ahead of it."""
    said = []
    if node.state and node.state not in ("ready", "waiting", "running", "done"):
        said.append(state_name(node.state))
    if counts := node.progress:
        progress = f"{counts.done:,}/{counts.total - counts.cancelled:,} done"
        said.append(f"group, {progress}" if node.group else progress)
    gates = {"approver": node.approver, "reviewer": node.reviewer}
    return ", ".join(said + [f"{role} {keeper}" for role, keeper in gates.items() if keeper])


def mermaid(graph: Graph) -> Iterator[str]:
    # Numbered, since a key may be a word of the language, such as "end".
    ids = {node.key: f"t{number}" for number, node in enumerate(graph.tasks)}
    yield "flowchart LR"
    for node in graph.tasks:
        label = '"' + "<br>".join(map(_for_mermaid, _label(node))) + '"'
        box = f"[[{label}]]" if node.group else f"[{label}]"
        yield f"  {ids[node.key]}{box}:::{node.state or 'missing'}"
    for before, after, kind in _edges(graph):
        yield f"  {ids[before]} {_MERMAID_ARROWS[kind]} {ids[after]}"
    for state, fill in FILLS.items():
        yield f"  classDef {state or 'missing'} fill:{fill},color:#000000"
    yield f"  classDef critical stroke:{CRITICAL},stroke-width:3px"
    if graph.critical_path:
        yield f"  class {','.join(map(ids.__getitem__, graph.critical_path))} critical"


def dot(graph: Graph) -> Iterator[str]:
    critical, stress = set(graph.critical_path), f'color="{CRITICAL}", penwidth=3'
    arrows = {"dependency": "", "critical": f" [{stress}]", "subtask": " [style=dashed]"}
    yield "digraph tasks {"
    yield "  rankdir=LR;"
    yield '  node [shape=box, style="rounded,filled"];'
    for node in graph.tasks:
        label = "\\n".join(map(_for_dot, _label(node)))
        look = [f'fillcolor="{FILLS[node.state]}"']
        if node.key in critical:
            look.append(stress)
        if node.group:
            look.append("peripheries=2")
        yield f'  "{node.key}" [label="{label}", {", ".join(look)}];'
    for before, after, kind in _edges(graph):
        yield f'  "{before}" -> "{after}"{arrows[kind]};'
    yield "}"


def _edges(graph: Graph) -> Iterator[tuple[str, str, str]]:
    """Each from a task to one that waits for it, with its kind."""
    critical = set(pairwise(graph.critical_path))
    for node in graph.tasks:
        for name in node.depends_on:
            yield name, node.key, "critical" if (name, node.key) in critical else "dependency"
        if node.parent:
            yield node.key, node.parent, "subtask"


def _label(node: GraphTask) -> list[str]:
    heading = f"{glyph(node)} {node.key}" + (f" ({node.owner})" if node.owner else "")
    # U+FFFE and U+FFFF would make the SVG that either tool draws ill-formed.
    lines = filter(None, [heading, node.subject or MISSING, remarks(node)])
    return [re.sub("[\ufffe\uffff]", "\ufffd", inert(line)) for line in lines]


def _for_mermaid(text: str) -> str:
    return re.sub(_ACTIVE_IN_MERMAID, lambda match: f"#{ord(match[0])};", text, flags=re.I)


def _for_dot(text: str) -> str:
    # Graphviz expands entities and backslash codes even in a plain label.
    return text.replace("&", "&amp;").replace("\\", "\\\\").replace('"', '\\"')
