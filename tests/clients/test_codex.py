import pytest

from tests.clients import scenes
from tests.clients.drivers import Codex

pytestmark = pytest.mark.clients


@pytest.fixture
def client(world):
    return Codex(world)


def test_refuses_runs_and_remarks(client):
    scenes.refuses_runs_and_remarks(client)


def test_edit_tools(client):
    scenes.logs_and_checkpoints_edits(client)


def test_with_its_sandbox_on(client):
    client.sandbox = "workspace-write"
    client.options = ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"]
    # Its sandbox keeps .git read-only, where even a checkout that changes nothing has to write.
    client.options += ["--add-dir", client.path(".git")]
    scenes.refuses_runs_and_remarks(client)
    assert "Read-only file system" in client.play(client.shell("touch ~/outside"))[0]


def test_with_its_sandbox_closed_the_hook_does_the_work(client):
    client.sandbox = "workspace-write"
    client.options = ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"]
    assert client.world.verb("setup", "codex", stdin="n\ny\n").returncode == 0
    (client.world.repo / "src/app.py").write_text(scenes.WORK)
    heard = client.play(client.shell("ls"), client.shell("git checkout -- ."), client.shell("cp README.md src/app.py"))
    assert "safeexec" not in heard[0]
    assert "refused `git checkout -- .` (revert)" in heard[1]
    assert "safeexec undo" in heard[2]


@pytest.mark.parametrize("options", [{}, {"workdir": "src"}, {"tty": True}, {"login": False}], ids=str)
def test_steps_are_judged_as_they_run_even_before_the_hook_is_trusted(client, options):
    client.trust = ()
    client.set_up()
    (client.world.repo / "src/app.py").write_text(scenes.WORK)
    heard = client.play(client.shell("$(echo git) reset --hard; touch went-on", **options))
    assert "refused `git reset --hard`" in heard[0]
    assert client.world.read("src/app.py") == scenes.WORK
    assert not list(client.world.repo.rglob("went-on"))


def test_stays_awake_for_a_job(client):
    scenes.stays_awake_for_a_job(client)
