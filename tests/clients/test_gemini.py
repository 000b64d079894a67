import pytest

from tests.clients import scenes
from tests.clients.drivers import Gemini

pytestmark = pytest.mark.clients


@pytest.fixture
def client(world):
    return Gemini(world)


def test_refuses_runs_and_remarks(client):
    scenes.refuses_runs_and_remarks(client)


def test_for_one_project(client):
    scenes.works_for_one_project(client)


def test_edit_tools(client):
    scenes.logs_and_checkpoints_edits(client)


def test_with_bash_env_the_shims_judge_steps_and_make_creates_once(client):
    world = client.world
    client.set_up()
    world.env["BASH_ENV"] = str(world.home / ".config/safeexec/harnesses/gemini/bash-env")
    (world.repo / "src/app.py").write_text(scenes.WORK)
    (world.repo / "Makefile").write_text("all:\n\t-git reset --hard\n")
    heard = client.play(client.shell("make; touch went-on"), client.shell("git status --short"))
    assert "refused `git reset --hard`" in heard[0]
    assert (world.read("src/app.py"), (world.repo / "went-on").exists()) == (scenes.WORK, False)
    assert [(row["verdict"], row["read_only"]) for row in world.log()[1:]] == [("block", False), ("allow", True)]
    scenes.makes_a_retried_create_once(client)


def test_stays_awake_for_a_job(client):
    scenes.stays_awake_for_a_job(client)


def test_a_model_cannot_act_for_a_person(client):
    client.set_up()
    assert "refused `safeexec pause`" in client.play(client.shell("safeexec pause 1h"))[0]


def test_a_prompt_starts_a_turn(client):
    scenes.logs_a_turn(client)


def test_a_timed_out_mcp_create_is_made_once(client):
    scenes.makes_a_timed_out_mcp_create_once(client)
