"""`towerdo completion`: the script that teaches a shell our commands and the board's keys."""

import click

from .shared_options import board_options


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@board_options
def completion(shell: str, location: str | None, identity: str | None) -> None:
    """Print the script that completes commands, keys and labels in a shell.

    \b
    Examples:
      eval "$(towerdo completion bash)"    # in ~/.bashrc
      eval "$(towerdo completion zsh)"     # in ~/.zshrc, after compinit
      towerdo completion fish > ~/.config/fish/completions/towerdo.fish
    """
    from click.shell_completion import shell_complete

    root = click.get_current_context().find_root().command
    shell_complete(root, {}, "towerdo", "_TOWERDO_COMPLETE", f"{shell}_source")
