import pytest

from tests.clients import scenes
from tests.clients.drivers import Pi

pytestmark = pytest.mark.clients


@pytest.fixture
def client(world):
    return Pi(world)


def test_refuses_runs_and_remarks(client):
    scenes.refuses_runs_and_remarks(client)


def test_for_one_project(client):
    scenes.works_once_the_project_is_trusted(client, ".pi/agent/trust.json", {str(client.world.repo): True})


def test_edit_tools(client):
    scenes.logs_and_checkpoints_edits(client)


def test_a_prompt_starts_a_turn(client):
    scenes.logs_a_turn(client)
