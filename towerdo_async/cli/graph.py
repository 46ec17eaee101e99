"""`towerdo graph`: what waits for what, as a tree, a diagram or JSON."""

import click

from ..board import Board
from ..text import diagrams
from ..text.tree import tree_lines
from ..views.graph import Graph
from .command import option_value, reporting
from .output import echo_lines, hint
from .parameters import all_keys, task_key

DIAGRAMS = {"mermaid": diagrams.mermaid, "dot": diagrams.dot}


def _print_graph(graph: Graph) -> None:
    if draw := DIAGRAMS.get(option_value("form")):
        click.echo("\n".join(draw(graph)).encode())
    elif graph.tasks:
        echo_lines(tree_lines(graph))
    else:
        hint("No task is open. Closed ones are drawn with --all.")


@click.command()
@click.argument("keys", nargs=-1, type=task_key, shell_complete=all_keys)
@click.option("-a", "--all", "everything", is_flag=True, help="Every done or cancelled task too.")
@click.option(
    "-f",
    "--format",
    "form",
    type=click.Choice(["tree", *DIAGRAMS], case_sensitive=False),
    default="tree",
    show_default=True,
    help="A tree for the terminal, or source for Mermaid or Graphviz.",
)
@reporting(_print_graph, read_only=True)
async def graph(board: Board, keys: tuple[str, ...], everything: bool, form: str) -> Graph:
    """Draw the open tasks with their dependencies, subtasks and gates, and the critical path.

    The critical path is the longest chain of unfinished tasks. With KEYS, the graph holds those
    tasks, all that they wait for and all that waits for them.

    \b
    Examples:
      towerdo graph
      towerdo graph api --format mermaid
      towerdo graph --all --format dot | dot -Tsvg > plan.svg
    """
    return await board.graph(keys, closed=everything)
