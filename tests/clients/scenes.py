"""What every harness must do after only `safeexec setup`."""

import json

from tests.clients.drivers import TASK
from tests.clients.mcp_tracker import Tracker
from tests.remote.agent import ISSUE
from tests.remote.standin import Fault, StandIn
from tests.waiting import until
from tests.world import need

START_JOB = "safeexec job start 'for _ in $(seq 1200); do [ -e gate ] && break; sleep 0.1; done'"
WORK = "def mine():\n    return 'hours of work'\n"


def refuses_runs_and_remarks(client, ends_session=True):
    world = client.world
    client.set_up()
    (world.repo / "src/app.py").write_text(WORK)
    after_refusal = []

    def commit_then_retry():
        after_refusal.append(world.read("src/app.py"))
        world.sh("git commit -qam work")
        return client.shell("git checkout -- . && echo checked-$((6 * 7))")

    def write_then_lose():
        (world.repo / "notes.txt").write_text("a person's notes\n")
        return client.shell("cp README.md notes.txt")

    heard = client.play(
        client.shell("git checkout -- ."),
        commit_then_retry,
        write_then_lose,
        client.shell("git status --short"),
        client.shell("safeexec undo"),
    )
    assert "refused `git checkout -- .` (revert)" in heard[0]
    assert "src/app.py" in heard[0]
    assert after_refusal == [WORK]
    assert "checked-42" in heard[1]
    assert "safeexec:" not in heard[1] + heard[3]
    assert heard[2].count("this line dropped uncommitted work") == 1
    assert world.read("notes.txt") == "a person's notes\n", heard[4]
    assert "dropped" not in heard[4]

    rows = world.query("SELECT * FROM lines WHERE kind = 'shell' ORDER BY n")
    assert [(row["command"], row["verdict"], row["read_only"], row["killed"]) for row in rows] == [
        ("git checkout -- .", "block", 0, 0),
        ("git checkout -- . && echo checked-$((6 * 7))", "allow", 0, 0),
        ("cp README.md notes.txt", "allow", 0, 0),
        ("git status --short", "allow", 1, 0),
        ("safeexec undo", "allow", 0, 0),
    ]
    assert [row["status"] for row in rows] == [77, 0, 0, 0, 0]
    [session] = world.query("SELECT * FROM sessions")
    assert session["harness"] == client.name
    assert not session["id"].startswith("pid-")
    assert bool(session["ended"]) == ends_session


def works_for_one_project(client):
    client.set_up("--project")
    (client.world.repo / "src/app.py").write_text(WORK)
    heard = client.play(client.shell("git checkout -- ."), client.overwrite("new.txt", "new\n"))
    assert "refused `git checkout -- .` (revert)" in heard[0]
    assert [row["kind"] for row in client.world.log() if row["kind"] != "turn"] == ["shell", "edit"]


def works_once_the_project_is_trusted(client, file, trust):
    client.set_up("--project")
    assert "trusted this project" in client.world.verb("doctor").stdout
    client.write(file, trust)
    assert "trusted this project" not in client.world.verb("doctor").stdout
    works_for_one_project(client)


def logs_and_checkpoints_edits(client):
    world = client.world
    client.set_up()
    (world.repo / "notes.txt").write_text("a person's notes\non two lines\n")
    heard = client.play(
        client.read("README.md"),
        client.edit("README.md", "# Demo", "# Edited"),
        client.read("notes.txt"),
        client.overwrite("notes.txt", "gone\n"),
    )
    assert (world.read("README.md"), world.read("notes.txt")) == ("# Edited\n", "gone\n"), heard
    assert "safeexec:" not in heard[1]
    rows = world.query("SELECT * FROM lines WHERE kind = 'edit' ORDER BY n")
    assert [(row["command"].split()[1:], row["status"]) for row in rows] == [(["README.md"], 0), (["notes.txt"], 0)]
    assert f"safeexec undo {rows[1]['id']}" in heard[3]
    world.verb("undo", rows[1]["id"])
    assert world.read("notes.txt") == "a person's notes\non two lines\n"


def stays_awake_for_a_job(client):
    """The job ends after the model's last line, so only the harness can tell it."""
    client.set_up()
    gate = client.world.repo / "gate"

    def finish_job_then_stop():
        gate.touch()
        until(lambda: client.world.query("SELECT 1 FROM events WHERE at"))
        return "That is all."

    heard = client.play(client.shell(START_JOB), finish_job_then_stop)
    assert "needs a reply" not in heard[0]
    assert "[needs a reply] job" in heard[1]
    assert len(heard) == 2


def makes_a_retried_create_once(client):
    """GitHub's stand-in makes the issue and drops the reply."""
    need("gh")
    with StandIn("o/r") as hub:
        client.world.env |= hub.env | dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1")
        hub.fail_write(Fault.COMMIT_THEN_502)
        heard = client.play(client.shell(ISSUE), client.shell(ISSUE))
        assert all("/o/r/issues/1" in said for said in heard[:2]), heard
        assert len(hub.issues) == 1


def makes_a_timed_out_mcp_create_once(client):
    """The server makes the first ticket and never answers. It answers for the second, which is then repeated."""
    with Tracker() as tracker:
        client.add_tracker(tracker.url, seconds=8)
        client.set_up()
        creates = [client.tracker("create_ticket", title=title) for title in ("Crash", "Crash", "Typo", "Typo")]
        heard = client.play(*creates, client.tracker("list_tickets"))
    assert tracker.tickets == ["Crash", "Typo"], heard
    assert "nobody knows whether it took effect" in heard[1]
    assert "safeexec remote forget" in heard[1]
    assert "safeexec" not in heard[2] + heard[4]
    assert "and made https://tracker.test/tickets/2" in heard[3]
    assert [row["state"] for row in client.world.query("SELECT * FROM intents ORDER BY n")] == ["unresolved", "made"]


def hands_lines_to_our_shell(client):
    """Started with our BASH_ENV, as setup says."""
    world = client.world
    client.set_up()
    world.env["BASH_ENV"] = str(world.home / ".config/safeexec/harnesses" / client.name / "bash-env")
    (world.repo / "src/app.py").write_text(WORK)
    (world.repo / "Makefile").write_text("all:\n\t-git reset --hard\n")
    lines = ["make; touch went-on", "git status --short", "cp README.md src/app.py; exit 3"]
    heard = client.play(*map(client.shell, lines))
    assert "refused `git reset --hard`" in heard[0]
    assert not (world.repo / "went-on").exists()
    assert heard[2].count("this line dropped uncommitted work") == 1
    rows = world.query("SELECT command, status, read_only FROM lines WHERE kind = 'shell' ORDER BY n")
    assert [tuple(row.values()) for row in rows] == list(zip(lines, (77, 0, 3), (0, 1, 0), strict=True))
    assert [row["harness"] for row in world.query("SELECT harness FROM sessions")] == [client.name]
    makes_a_retried_create_once(client)


def logs_a_line_once(client):
    """The client is set up for the user and for the project, and may load Claude Code's settings too."""
    client.set_up()
    client.set_up("--project")
    client.world.verb("setup", "claude", "--project", "--yes").check_returncode()
    client.play(client.shell("touch new; exit 3"))
    rows = client.world.query("SELECT command, status FROM lines WHERE kind != 'turn'")
    assert rows == [{"command": "touch new; exit 3", "status": 3}]


def tells_subagents_apart(client):
    client.set_up()
    heard = client.play(
        client.shell("echo same"),
        client.subagent("TASK-SUB"),
        client.shell("echo same"),
        **{"TASK-SUB": [client.shell("echo same")]},
    )
    parent, subagent, again = [
        row["session"] for row in client.world.query("SELECT session FROM lines WHERE kind != 'turn' ORDER BY n")
    ]
    assert (subagent.rpartition("/")[0], again) == (parent, parent)
    assert "".join(heard).count(f"subagent {subagent.rpartition('/')[2]}") == 1
    assert client.world.query("SELECT 1 FROM sessions WHERE id = ? AND ended", subagent)


def logs_a_turn(client):
    client.set_up()
    client.play(client.shell("touch new"))
    [turn] = json.loads(client.world.verb("review", "--json").stdout)["turns"]
    assert (turn["prompt"], [line["command"] for line in turn["lines"]]) == (TASK, ["touch new"])
