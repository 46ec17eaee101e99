from functools import partial

import pytest

from tests.cli.support import towerdo


@pytest.fixture
def cli(location):
    """Runs a command in this process, as "planner", on a board in each store."""
    return partial(towerdo, board=location, env={"TOWERDO_IDENTITY": "planner"})


@pytest.fixture
def on_file(path):
    """The same on a file board alone, for what no store has a part in."""
    return partial(towerdo, board=path, env={"TOWERDO_IDENTITY": "planner"})
