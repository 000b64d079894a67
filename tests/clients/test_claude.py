import json
import subprocess

import pytest

from tests.clients import scenes
from tests.clients.drivers import TASK, Claude
from tests.clients.model import Model
from tests.rewind.support import state_of
from tests.waiting import until
from tests.world import need

pytestmark = pytest.mark.clients


@pytest.fixture
def client(world):
    return Claude(world)


def test_refuses_runs_and_remarks(client):
    scenes.refuses_runs_and_remarks(client)


def test_a_rewind_to_the_second_of_three_prompts_leaves_the_first_ones_work(client):
    client.set_up()
    world, (args, _) = client.world, client.launch("")
    client.play(client.shell("echo first >> src/app.py && git commit -qam first && echo draft > draft.txt"))
    after_first = state_of(world)
    later = {
        "Second prompt": [
            client.overwrite("src/new.py", "second\n"),
            client.shell("git add -A; git commit -qm second"),
        ],
        "Third prompt": [client.shell("git switch -qc topic && rm docs/guide.md && echo third >> src/app.py")],
    }
    for prompt, calls in later.items():
        client.command = ["--continue", *(prompt if word == TASK else word for word in args)]
        client.play(*calls)
    assert (
        world.sh("git log -1 --format='%s %D'; git status -s")
        == "second HEAD -> topic, main\n D docs/guide.md\n M src/app.py\n"
    )
    turns = json.loads(world.verb("review", "--json").stdout)["turns"]
    assert [turn["prompt"] for turn in turns] == [TASK, *later]
    world.sh(f"{turns[1]['rewind']} --yes")
    assert state_of(world) == after_first


def test_edit_tools(client):
    scenes.logs_and_checkpoints_edits(client)


def test_a_retried_create_is_made_once(client):
    client.set_up()
    scenes.makes_a_retried_create_once(client)


def test_subagents(client):
    scenes.tells_subagents_apart(client)


def test_with_its_sandbox_on(client):
    need("bwrap"), need("socat")
    client.write(".claude/settings.json", {"sandbox": {"enabled": True, "allowUnsandboxedCommands": False}})
    scenes.refuses_runs_and_remarks(client)
    assert "Read-only file system" in client.play(client.shell("touch ~/outside"))[0]


def test_a_sandbox_turned_on_after_setup_falls_back_on_the_hook(client):
    need("bwrap"), need("socat")
    client.set_up()
    (client.world.repo / ".claude").mkdir()
    (client.world.repo / ".claude/settings.json").write_text('{"sandbox": {"enabled": true}}')
    (client.world.repo / "src/app.py").write_text(scenes.WORK)
    heard = client.play(client.shell("touch new"), client.shell("git checkout -- ."))
    assert "safeexec doctor" in heard[0]
    assert "refused `git checkout -- .` (revert)" in heard[1]
    assert client.world.read("src/app.py") == scenes.WORK


def test_cd_carries_over_and_scripts_and_rm_are_judged(client):
    client.set_up("--project")
    (client.world.repo / "src/app.py").write_text(scenes.WORK)
    client.world.sh(
        "mkdir src/new; echo draft > src/new/draft.txt; printf 'all:\\n\\tgit reset --hard\\n' > src/Makefile"
    )
    heard = client.play(client.shell("cd src"), client.shell("make"), client.shell("rm -r new"))
    assert "refused `git reset --hard`" in heard[1]
    assert "new/draft.txt" in heard[2]
    assert not (client.world.repo / "src/new").exists()


def test_the_users_own_deny_rule_still_holds(client):
    client.write(".claude/settings.json", {"permissions": {"deny": ["Bash(touch:*)"]}})
    client.set_up()
    assert "denied" in client.play(client.shell("touch made"))[0]
    assert not (client.world.repo / "made").exists()


def test_stays_awake_for_a_job(client):
    scenes.stays_awake_for_a_job(client)


def test_a_job_that_runs_on_does_not_hold_the_client(client):
    client.set_up()
    heard = client.play(client.shell(scenes.START_JOB), "That is all.")
    assert "still running" in heard[1]
    assert not client.world.query("SELECT 1 FROM events WHERE at")
    (client.world.repo / "gate").touch()


def test_an_idle_session_is_woken_when_its_job_ends(client):
    client.set_up()
    client.options = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    model = Model({TASK: [client.shell(scenes.START_JOB)]})
    with model, client.start(model, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        message = {"type": "user", "message": {"role": "user", "content": TASK}}
        print(json.dumps(message), file=process.stdin, flush=True)
        next(row for row in process.stdout if json.loads(row)["type"] == "result")
        until(lambda: list(client.world.state.glob("locks/idle*")))
        (client.world.repo / "gate").touch()
        until(lambda: any("For all that is waiting" in said for said in model.heard[TASK]))
        process.communicate()


def test_a_timed_out_mcp_create_is_made_once(client):
    scenes.makes_a_timed_out_mcp_create_once(client)
