import pytest

from tests.harness.client import WORK, Client


@pytest.fixture
def client(world):
    return Client(world)


@pytest.fixture
def dirty(world):
    (world.repo / "src/app.py").write_text(WORK)
    return world
