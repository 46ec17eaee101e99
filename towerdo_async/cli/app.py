"""The list of commands. Each is imported only when it runs, which keeps the others quick."""

from importlib import import_module
from typing import Any

import click

from .errors import as_failures

# By section of the help: each command's name, and the module of this package that defines it.
SECTIONS = {
    "See the board": {
        "status": "status",
        "needs": "needs",
        "list": "browse",
        "ready": "browse",
        "show": "show",
        "who": "who",
        "conflicts": "conflicts",
        "graph": "graph",
        "report": "report",
        "stats": "report",
        "top": "top",
        "watch": "watch",
    },
    "Plan": {
        "add": "plan",
        "edit": "plan",
        "cancel": "cancel",
        "rm": "plan",
        "import": "exchange",
        "export": "exchange",
    },
    "Run a plan": {
        "demo": "demo",
        "run": "run",
        "output": "run",
        "diff": "run",
    },
    "Decide": {
        "approve": "gates",
        "reject": "gates",
        "answer": "gates",
    },
    "Work": {
        "claim": "work",
        "next": "work",
        "done": "work",
        "fail": "work",
        "retry": "work",
        "release": "work",
        "ask": "gates",
        "note": "work",
        "wait": "work",
    },
    "Talk": {
        "send": "mail",
        "inbox": "mail",
        "finding": "findings",
    },
    "Connect agents": {
        "setup": "setup",
        "mcp": "mcp",
        "hook": "hook",
        "call": "agent",
        "context": "agent",
    },
    "Maintain": {
        "log": "history",
        "restore": "history",
        "doctor": "doctor",
        "gc": "compact",
        "config": "config",
        "copy": "copy",
        "boards": "boards",
        "use": "boards",
        "completion": "completion",
    },
}
MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


class Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # A coding agent takes status 2 from its hook as an order to block the user's prompt.
        with as_failures(usage_status=1 if "hook" in args else 2):
            return super().parse_args(ctx, self._after_command(ctx, args))

    def _after_command(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Lets the shared options come before the command too, as an alias needs them to."""
        if args[:1] == ["help"]:
            return [*args[1:], "--help"]
        start = 0
        while start < len(args) and args[start].partition("=")[0] in ("--board", "--as", "--json"):
            start += 1 if "=" in args[start] or args[start] == "--json" else 2
        shared, rest = args[:start], args[start:]
        command: click.Command | None = self
        depth = 0
        while isinstance(command, click.Group) and depth < len(rest):
            command, depth = command.get_command(ctx, rest[depth]), depth + 1
        if command is None or isinstance(command, click.Group):
            return rest  # a request for help, or a mistake: neither needs a board
        return [*rest[:depth], *shared, *rest[depth:]]

    def invoke(self, ctx: click.Context) -> Any:
        with as_failures():
            return super().invoke(ctx)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in MODULES and not ctx.resilient_parsing:
            from .mistakes import no_such_command

            ctx.fail(no_such_command(args[0], MODULES))
        return super().resolve_command(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        members = vars(import_module(f".{MODULES[cmd_name]}", __package__)).values()
        return next(c for c in members if isinstance(c, click.Command) and c.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl([(c.name or "", c.get_short_help_str(120)) for c in commands])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="towerdo-async", prog_name="towerdo")
def app() -> None:
    """A task board that agents and people share, with no server.

    \b
    Examples:
      towerdo import PLAN.md
      towerdo run claude -j 4 --verify 'pytest -q'
      towerdo report --since 8h
    """
