"""Rewrites the generated part of docs/cli.md and docs/api.md from the code.

python scripts/references.py
"""

import ast
import inspect
import textwrap
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

import click
from msgspec import inspect as types

from towerdo_async.cli.app import SECTIONS, app

DOCS = Path(__file__).resolve().parent.parent / "docs"
MARK = "<!-- The rest is generated: python scripts/references.py -->"

SHARED_OPTIONS = ("--board", "--as", "--json")
PUBLIC_MODULES = ("towerdo_async", "towerdo_async.agents")
# Types that public calls take or return, and that a caller has no need to import.
MET_IN_PASSING = {
    "towerdo_async.core.rules.patches": ("TaskFields",),
    "towerdo_async.core.snapshot": ("Compaction", "Kept"),
    "towerdo_async.views.conflicts": ("Conflict",),
    "towerdo_async.views.presence": ("Presence",),
}
# What only the package's own layers call.
INTERNAL = {"Board.__init__", "Board.ask", "Board.take_mail", "View.__init__", "Job.__init__"}

Function = ast.FunctionDef | ast.AsyncFunctionDef


def table(headings: list[str], rows: Iterable[list[str]]) -> list[str]:
    """A Markdown table without its empty columns, or nothing if it has no rows."""
    body = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    used = [n for n in range(len(headings)) if any(row[n] for row in body)]
    lines = [[row[n] for n in used] for row in (headings, ["---"] * len(headings), *body)]
    return ["\n".join(f"| {' | '.join(line)} |" for line in lines)] if body else []


def fenced(language: str, text: str) -> str:
    return f"```{language}\n{text}\n```"


def definition(thing: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def fields_of(node: ast.ClassDef) -> Iterator[tuple[ast.AnnAssign, str]]:
    """Each annotated attribute, with the string that follows it."""
    for statement, after in pairwise([*node.body, None]):
        if isinstance(statement, ast.AnnAssign):
            says = isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant)
            yield statement, ast.literal_eval(after.value) if says else ""  # type: ignore[union-attr]


# The command line


def commands(name: str, parent: click.Context) -> Iterator[click.Context]:
    assert isinstance(parent.command, click.Group)
    command = parent.command.get_command(parent, name)
    assert command is not None
    yield (context := click.Context(command, parent, name))
    if isinstance(command, click.Group):
        for child in command.commands:
            yield from commands(child, context)


def all_commands() -> dict[str, list[click.Context]]:
    """By section, in the order of the help."""
    root = click.Context(app, info_name="towerdo")
    return {
        section: [context for name in names for context in commands(name, root)]
        for section, names in SECTIONS.items()
    }


def link(title: str, heading: str) -> str:
    return f"[{title}](#{heading.lower().replace(' ', '-')})"


def help_blocks(text: str) -> Iterator[str]:
    for block in inspect.cleandoc(text).split("\n\n"):
        if block.startswith("\b\n"):
            title, _, lines = block[2:].partition("\n")
            if title.startswith("Example"):
                yield fenced("sh", textwrap.dedent(lines))
            else:
                yield fenced("text", block[2:])
        else:
            yield block


def option_row(option: click.Option, context: click.Context) -> list[str]:
    value = "" if option.is_flag else " " + option.make_metavar(context)
    remarks = [
        option.help or "",
        f"Default: {option.default}." if option.show_default else "",
        "Required." if option.required else "",
    ]
    return [f"`{', '.join(option.opts + option.secondary_opts)}{value}`", " ".join(remarks)]


class Shapes:
    """Names JSON types, and collects the objects among them to describe later."""

    def __init__(self) -> None:
        self._met: list[types.StructType] = []

    def name(self, kind: types.Type) -> str:
        match kind:
            case types.StructType(cls=cls):
                if all(met.cls is not cls for met in self._met):
                    self._met.append(kind)
                return link(cls.__name__, cls.__name__)
            case types.UnionType(types=members):
                return " or ".join(dict.fromkeys(map(self.name, members)))
            case types.LiteralType(values=values):
                return ", ".join(f'`"{value}"`' for value in values)
            case types.ListType(item_type=item) | types.VarTupleType(item_type=item):
                return f"array of {self.name(item)}"
            case types.DictType(value_type=types.AnyType()):
                return "object"
            case types.DictType(value_type=value):
                return f"object of {self.name(value)}"
            case types.Metadata(type=inner):
                return self.name(inner)
        plain = {types.StrType: "string", types.BoolType: "boolean", types.NoneType: "null"}
        plain |= {types.IntType: "number", types.FloatType: "number", types.AnyType: "any"}
        return plain[type(kind)]

    def blocks(self) -> Iterator[str]:
        for kind in self._met:  # it grows meanwhile
            cls: Any = kind.cls
            yield from (f"### {cls.__name__}", ast.get_docstring(definition(cls)) or "")
            base = cls.__base__
            # A shape that widens another says only what it adds.
            extends = base.__module__.startswith("towerdo_async.cli") and base.__struct_fields__
            if extends:
                yield f"Every key of {self.name(types.type_info(base))}, and:"
            fields = [f for f in kind.fields if not (extends and f.name in base.__struct_fields__)]
            tag = [[f"`{kind.tag_field}`", f'`"{kind.tag}"`', ""]] if kind.tag else []
            yield from table(["Key", "Type", "Meaning"], tag + [self._row(cls, f) for f in fields])

    def _row(self, cls: Any, field: types.Field) -> list[str]:
        meanings = {
            ast.unparse(node.target): text
            for owner in reversed(cls.__mro__)
            if owner.__module__.startswith("towerdo_async")
            for node, text in fields_of(definition(owner))
        }
        optional = cls.__struct_config__.omit_defaults and not field.required
        meaning = meanings[field.name] + " May be absent." * optional
        return [f"`{field.encode_name}`", self.name(field.type), meaning]


def cli_reference() -> Iterator[str]:
    sections, shapes = all_commands(), Shapes()
    yield "## Commands"
    yield from table(
        ["To", "Use"],
        (
            [section, ", ".join(link(n, f"towerdo {n}") for n in names)]
            for section, names in SECTIONS.items()
        ),
    )
    for section, contexts in sections.items():
        yield f"## {section}"
        for context in contexts:
            command = context.command
            usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
            yield from (f"### {context.command_path}", f"`{usage}`")
            yield from help_blocks(command.help or "")
            options = (p for p in command.params if isinstance(p, click.Option) and not p.hidden)
            own = (option for option in options if option.opts[0] not in SHARED_OPTIONS)
            yield from table(["Option", "Meaning"], (option_row(o, context) for o in own))
            if shape := getattr(command.callback, "json_shape", None):
                yield f"`--json` prints: {shapes.name(types.type_info(shape))}."
    yield "## JSON shapes"
    yield from shapes.blocks()


# The library


def signature(function: Function, prefix: str = "") -> str:
    arguments = function.args
    if arguments.args and arguments.args[0].arg in ("self", "cls"):
        del arguments.args[0]
    name = prefix.rstrip(".") if function.name == "__init__" else prefix + function.name
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    decorators = " ".join(map(ast.unparse, function.decorator_list))
    if "property" in decorators:
        return name + returns.replace(" ->", ":", 1)
    is_async = isinstance(function, ast.AsyncFunctionDef)
    verb = "async with " if "asynccontextmanager" in decorators else "await " * is_async
    if function.name == "__init__":
        returns = ""
    elif verb == "async with ":
        returns = f" as {ast.unparse(function.returns.slice)}"  # type: ignore[union-attr]
    text = f"{verb}{name}({ast.unparse(arguments)}){returns}".replace("'", '"')
    return "\n".join(textwrap.wrap(text, 96, subsequent_indent="    ", break_on_hyphens=False))


def prose(node: Function | ast.ClassDef) -> list[str]:
    return [text] if (text := ast.get_docstring(node)) else []


def described(name: str, thing: Any) -> Iterator[str]:
    yield f"### {name}"
    if isinstance(thing, dict):
        yield "A mapping with the keys " + ", ".join(f"`{key}`" for key in thing) + "."
    elif hasattr(thing, "__args__"):
        yield "One of " + ", ".join(link(a.__name__, a.__name__) for a in thing.__args__) + "."
    elif not isinstance(node := definition(thing), ast.ClassDef):
        yield from (fenced("python", signature(node)), *prose(node))
    else:
        if issubclass(thing, Exception):
            yield f"A kind of `{thing.__bases__[0].__name__}`."
        yield from prose(node)
        rows = (
            [f"`{ast.unparse(field.target)}`", f"`{ast.unparse(field.annotation)}`", text]
            for field, text in fields_of(node)
        )
        yield from table(["Attribute", "Type", "Meaning"], rows)
        for method in node.body:
            if isinstance(method, Function) and is_public(thing, method.name):
                yield from (fenced("python", signature(method, f"{name}.")), *prose(method))


def is_public(cls: type, method: str) -> bool:
    if method == "__init__" and issubclass(cls, Exception):
        return False
    hidden = method.startswith("_") and method != "__init__"
    return not hidden and f"{cls.__name__}.{method}" not in INTERNAL


def api_reference() -> Iterator[str]:
    for module in map(import_module, PUBLIC_MODULES):
        things = {name: getattr(module, name) for name in module.__all__}
        names = sorted(things, key=lambda name: reading_order(things[name]))
        yield from (f"## `{module.__name__}`", ", ".join(link(name, name) for name in names))
        for name in names:
            yield from described(name, things[name])
    yield "## Types that calls take or return"
    for home, passing in MET_IN_PASSING.items():
        for name in passing:
            yield from described(name, getattr(import_module(home), name))


def reading_order(thing: object) -> tuple[bool, bool]:
    """Functions, then types, then errors."""
    return not inspect.isfunction(thing), isinstance(thing, type) and issubclass(thing, Exception)


def pages() -> dict[Path, str]:
    """What each page should hold: its own introduction, then what the code says."""
    texts = {}
    for name, blocks in {"cli.md": cli_reference(), "api.md": api_reference()}.items():
        introduction = (DOCS / name).read_text(encoding="utf-8").partition(MARK)[0]
        texts[DOCS / name] = introduction + "\n\n".join(filter(None, [MARK, *blocks])) + "\n"
    return texts


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
