"""The `towerdo` command."""

from .app import app


def main() -> None:
    app(prog_name="towerdo")
