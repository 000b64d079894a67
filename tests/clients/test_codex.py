import json
import subprocess

import pytest

from tests.clients import scenes
from tests.clients.drivers import Codex
from tests.clients.model import Call, Model
from tests.waiting import until

pytestmark = pytest.mark.clients


@pytest.fixture
def client(world):
    return Codex(world)


def test_refuses_runs_and_remarks(client):
    scenes.refuses_runs_and_remarks(client)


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


def test_for_one_project(client):
    trust = f'\n[projects."{client.world.repo}"]\ntrust_level = "trusted"\n'
    scenes.works_once_the_project_is_trusted(
        client, ".codex/config.toml", client.settings[".codex/config.toml"] + trust
    )


def test_edit_tools_and_doctor_once_the_hook_is_trusted(client):
    """/hooks writes each hook's hash into config.toml. Codex's own server says what the keys and hashes are."""
    client.trust = ()
    client.set_up()
    assert "run /hooks" in client.world.verb("doctor").stdout
    client.command = ["app-server"]
    with Model({}) as model, client.start(model, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        asks = {
            "initialize": {"clientInfo": {"name": "test", "version": "1"}},
            "hooks/list": {"cwds": [client.path("")]},
        }
        for method, params in asks.items():
            print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
            reply = next(one for one in map(json.loads, server.stdout) if one.get("id") == method)
        server.communicate()
    with (client.world.home / ".codex/config.toml").open("a") as config:
        for hook in reply["result"]["data"][0]["hooks"]:
            config.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')
    client.command = None
    scenes.logs_and_checkpoints_edits(client)
    assert "run /hooks" not in client.world.verb("doctor").stdout


def test_subagents(client):
    def after_its_end():
        until(lambda: client.world.query("SELECT 1 FROM events"))
        return client.shell("echo same")

    client.set_up()
    spawn = Call("spawn_agent", {"message": "TASK-SUB"}, "multi_agent_v1")
    heard = client.play(client.shell("ls"), spawn, after_its_end, **{"TASK-SUB": [client.shell("echo same")]})
    _, subagent, parent = [
        row["session"] for row in client.world.query("SELECT session FROM lines WHERE kind != 'turn' ORDER BY n")
    ]
    assert subagent.rpartition("/")[0] == parent
    assert f"subagent {subagent.rpartition('/')[2]}" in heard[2]


def test_a_prompt_starts_a_turn(client):
    scenes.logs_a_turn(client)


def test_a_timed_out_mcp_create_is_made_once(client):
    scenes.makes_a_timed_out_mcp_create_once(client)
