import pytest

from tests.clients import scenes
from tests.clients.drivers import OpenCode

pytestmark = pytest.mark.clients


@pytest.fixture
def client(world):
    return OpenCode(world)


def test_refuses_runs_and_remarks(client):
    scenes.refuses_runs_and_remarks(client)


def test_edit_tools(client):
    scenes.logs_and_checkpoints_edits(client)


def test_subagents(client):
    scenes.tells_subagents_apart(client)
