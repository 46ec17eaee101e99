"""The list of commands. Each is imported only when it runs, which keeps the others quick."""

from importlib import import_module

import click

# By section of the help: each command's name, and the module of this package that defines it.
SECTIONS = {
    "See the board": {
        "status": "status",
        "list": "browse",
        "ready": "browse",
        "show": "browse",
        "who": "team",
        "conflicts": "team",
        "graph": "graph",
        "top": "top",
        "watch": "watch",
    },
    "Plan": {
        "add": "plan",
        "edit": "plan",
        "rm": "plan",
        "import": "exchange",
        "export": "exchange",
    },
    "Work": {
        "claim": "work",
        "next": "work",
        "done": "work",
        "fail": "work",
        "retry": "work",
        "release": "work",
        "note": "work",
    },
    "Talk": {
        "send": "mail",
        "inbox": "mail",
        "finding": "findings",
    },
    "Connect agents": {
        "demo": "demo",
        "setup": "setup",
        "mcp": "mcp",
        "hook": "hook",
        "call": "call",
    },
    "Maintain": {
        "log": "history",
        "restore": "history",
        "doctor": "doctor",
        "gc": "upkeep",
        "config": "upkeep",
        "copy": "copy",
        "completion": "completion",
    },
}
MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


class Commands(click.Group):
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
                formatter.write_dl([(c.name or "", c.get_short_help_str(70)) for c in commands])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="towerdo-async", prog_name="towerdo")
def app() -> None:
    """A task board that agents and people share, with no server."""
