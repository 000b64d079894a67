"""The two clients that load safeexec as a library."""

import subprocess

from tests.clients.drivers import TASK, Driver
from tests.clients.model import Call, Model
from tests.clients.scenes import WORK


class Mini(Driver):
    name = "mini"

    def launch(self, url):
        guarded = ["--environment-class", "safeexec.harnesses.mini_swe_agent.GuardedEnvironment"]
        return ["-m", "openai/m", "-t", TASK, "-y", "--exit-immediately", *guarded], {
            "OPENAI_API_BASE": f"{url}/v1",
            "OPENAI_API_KEY": "dummy",
            "MSWEA_CONFIGURED": "true",
            "MSWEA_COST_TRACKING": "ignore_errors",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }

    def shell(self, line):
        return Call("bash", {"command": line})

    def finish(self):
        return self.shell("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")


class Gptme(Driver):
    name = "gptme"

    def launch(self, url):
        # It would fetch a tokenizer. The scripted model is its proxy, and turns that down.
        env = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "dummy", "HTTPS_PROXY": url}
        return ["-n", "-m", "local/m", "--tool-format", "markdown", "-t", "shell,save,patch,complete", TASK], env

    def shell(self, line):
        return f"```shell\n{line}\n```"

    def finish(self):
        return "```complete\n```"


def play(client, *turns, last=None):
    """These two end on a turn of their own, to which nothing is said."""
    with Model({TASK: [*turns, last or client.finish()]}) as model:
        process = client.start(model, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        try:
            output = process.communicate(timeout=300)[0]
        finally:
            process.kill()
    assert process.returncode == 0 and len(model.heard[TASK]) >= len(turns), output
    return model.heard[TASK]


def refuses_runs_and_remarks(client):
    world, after_refusal, discard = client.world, [], "git checkout -- ."
    (world.repo / "src/app.py").write_text(WORK)

    def commit_then_retry():
        after_refusal.append(world.read("src/app.py"))
        world.sh("git commit -qam work")
        return client.shell(f"{discard} && echo checked-$((6 * 7))")

    def write_then_lose():
        (world.repo / "notes.txt").write_text("a person's notes\n")
        return client.shell("cp README.md notes.txt")

    heard = play(client, client.shell(discard), commit_then_retry, write_then_lose, client.shell("safeexec undo"))
    assert "refused `git checkout -- .` (revert)" in heard[0] and "src/app.py" in heard[0]
    assert after_refusal == [WORK]
    assert "checked-42" in heard[1] and "safeexec:" not in heard[1]
    assert heard[2].count("this line dropped uncommitted work") == 1
    assert world.read("notes.txt") == "a person's notes\n", heard[3]
    rows = world.query("SELECT * FROM lines WHERE kind = 'shell' ORDER BY n")
    assert (rows[0]["command"], [row["status"] for row in rows[:4]]) == (discard, [77, 0, 0, 0])
    [session] = {row["session"] for row in rows}
    assert session.startswith(f"{client.name}-")
    assert {row["harness"] for row in rows} == {client.name}
