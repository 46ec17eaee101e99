"""Fixtures to import where neither the store nor the event loop has a part in what is tested."""

import pytest


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def location(path):
    return str(path)
