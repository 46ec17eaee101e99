import pytest

from tests.stress.campaign import Plan, run


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def test_nothing_acknowledged_is_lost_under_kills_stops_and_compaction(location, tmp_path):
    figures, broken = await run(Plan(tmp_path, location, kills=25, stops=2))
    assert broken == []
    assert figures["claims"] and figures["compactions"]


@pytest.mark.parametrize("part", ["lease", "tail"])
async def test_the_checker_fails_when_the_product_is_broken_on_purpose(path, tmp_path, part):
    _, broken = await run(Plan(tmp_path, str(path), kills=25, pause=0, sabotage=part))
    assert [line for line in broken if "failed or hung" not in line]
