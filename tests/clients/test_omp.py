import pytest

from tests.clients import scenes
from tests.clients.drivers import OhMyPi

pytestmark = pytest.mark.clients


@pytest.fixture
def client(world):
    return OhMyPi(world)


def test_refuses_runs_and_remarks(client):
    scenes.refuses_runs_and_remarks(client)


def test_edit_tools(client):
    scenes.logs_and_checkpoints_edits(client)


def test_a_model_cannot_act_for_a_person(client):
    client.set_up()
    assert "refused `safeexec pause`" in client.play(client.shell("safeexec pause 1h"))[0]
