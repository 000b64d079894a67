import pytest

from tests.clients import scenes
from tests.clients.drivers import OhMyPi

pytestmark = pytest.mark.clients


@pytest.fixture
def client(world):
    return OhMyPi(world)


def test_refuses_runs_and_remarks(client):
    scenes.refuses_runs_and_remarks(client)


def test_for_one_project(client):
    scenes.works_for_one_project(client)


def test_edit_tools(client):
    scenes.logs_and_checkpoints_edits(client)


def test_a_model_cannot_act_for_a_person(client):
    client.set_up()
    assert "refused `safeexec pause`" in client.play(client.shell("safeexec pause 1h"))[0]


def test_shims_judge_what_the_text_does_not_show(client):
    client.set_up()
    (client.world.repo / "src/app.py").write_text(scenes.WORK)
    (client.world.repo / "Makefile").write_text("all:\n\t-git reset --hard\n\ttouch went-on\n")
    heard = client.play(client.shell("make"))
    assert "refused `git reset --hard`" in heard[0]
    assert client.world.read("src/app.py") == scenes.WORK
    assert not (client.world.repo / "went-on").exists()


def test_a_tool_may_park_edits(client):
    client.set_up()
    (client.world.repo / "src/app.py").write_text(scenes.WORK)
    (client.world.repo / "tool.py").write_text(
        "import os\nos.system('git diff > parked && git checkout -- . && git apply parked && echo put-back')\n"
    )
    heard = client.play(client.shell("python3 tool.py"))
    assert "put-back" in heard[0]
    assert client.world.read("src/app.py") == scenes.WORK


def test_a_prompt_starts_a_turn(client):
    scenes.logs_a_turn(client)
