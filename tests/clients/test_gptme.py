import pytest

from tests.clients import libraries
from tests.clients.model import Call
from tests.waiting import until

pytestmark = pytest.mark.clients


def test_refuses_runs_and_remarks(world):
    libraries.refuses_runs_and_remarks(libraries.Gptme(world))


def test_state_carries_over_and_a_prompt_does_not_hang(world):
    client = libraries.Gptme(world)
    turns = ["cd src; x=kept", "read -r y", "echo $x-${PWD##*/}"]
    heard = libraries.play(client, *map(client.shell, turns))
    assert "nobody can type here" in heard[1]
    assert "kept-src" in heard[2]


def test_edit_tools(world):
    client = libraries.Gptme(world)
    (world.repo / "notes.txt").write_text("a person's notes\non two lines\n")
    patch = "```patch README.md\n<<<<<<< ORIGINAL\n# Demo\n=======\n# Edited\n>>>>>>> UPDATED\n```"
    heard = libraries.play(client, patch, "```save notes.txt\ngone\n```")
    rows = world.log()
    assert [(row["command"], row["status"]) for row in rows] == [("patch README.md", 0), ("save notes.txt", 0)]
    assert "safeexec:" not in heard[0] and f"safeexec undo {rows[1]['id']}" in heard[1]
    world.verb("undo", rows[1]["id"])
    assert (world.read("README.md"), world.read("notes.txt")) == ("# Edited\n", "a person's notes\non two lines\n")


def test_a_background_job_is_guarded(world):
    client = libraries.Gptme(world)
    client.options = ["--tool-format", "tool"]
    world.sh("echo work >> src/app.py")

    def once_it_has_ended():
        until(lambda: (world.state / "safeexec.db").exists() and world.log() and world.log()[0]["ended"])
        return Call("complete", {})

    libraries.play(client, Call("shell", {"command": "git checkout -- .", "background": True}), last=once_it_has_ended)
    [row] = world.log()
    assert (row["command"], row["status"], row["session"][:6]) == ("git checkout -- .", 77, "gptme-")
