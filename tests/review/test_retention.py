import time

import pytest

from safeexec.remote.ledger import Event, Intent, LocalLedger, State
from safeexec.review.retention import prune_log
from safeexec.state.database import connect
from tests.remote.agent import wait_until
from tests.review.scenes import LOSE, WORK, Reader, write_line

DAY = 86400


def left():
    return [row["command"] for row in connect().rows("SELECT command FROM lines ORDER BY n")]


def send(line, state):
    LocalLedger(line, "one").record(Intent(line, "issue", "o/r", "issue", 1, time.time(), state=state), Event.SENT)


def test_old_lines_go_but_never_one_with_an_unresolved_intent(written):
    send(write_line("unresolved"), State.UNRESOLVED)
    send(write_line("made"), State.MADE)
    old = write_line("old", session="gone")
    connect().insert("steps", line=old, at=1, cwd="/", command="x", verdict="block")
    write_line("recent", time.time() - 89 * DAY)
    write_line("now", time.time())
    assert written.verb("log", "--prune").stdout.startswith("Removed 2 lines, leaving ")
    assert left() == ["unresolved", "recent", "now"]
    assert connect().rows("SELECT id, lines FROM sessions") == [{"id": "one", "lines": 3}]
    assert connect().rows("SELECT * FROM steps") == []


def test_past_the_size_the_oldest_go_and_the_file_shrinks(written):
    Reader(written).set_policy("[log]\nkeep_mb = 1\n")
    now = time.time()
    send(write_line("unresolved", now - 999), State.UNRESOLVED)
    with connect():
        for number in range(600):
            write_line(f"{number:<5000}", now - 600 + number)
    prune_log()
    first, *rest = left()
    assert first == "unresolved"
    assert len(rest) > 50 and list(map(int, rest)) == list(range(600 - len(rest), 600))
    assert (written.state / "safeexec.db").stat().st_size <= 1_000_000


@pytest.mark.slow
def test_pruning_starts_by_itself_and_keeps_a_loss_that_can_be_undone(reader):
    world = reader.world
    world.sh(WORK)
    reader.agent("touch old")
    lost = reader.agent(LOSE)
    world.query("UPDATE lines SET started = 1, ended = 2")
    world.query("UPDATE counters SET value = 1 WHERE name = 'log_pruned_at'")
    latest = reader.agent("touch new")
    wait_until(lambda: [row["id"] for row in world.query("SELECT id FROM lines ORDER BY n")] == [lost, latest])
    reader.text("undo", lost)
    assert "with_tax" in world.read("src/app.py")


@pytest.mark.slow
def test_a_repositorys_trusted_policy_sets_the_age_of_its_own_lines(reader):
    world = reader.world
    world.sh("printf '[log]\\nkeep_days = 1\\n' > .safeexec.toml")
    reader.text("policy", "trust", "--yes")
    reader.agent("echo inside")
    reader.agent("echo outside", cwd=world.home)
    world.query("UPDATE lines SET started = started - 2 * 86400")
    reader.agent("echo latest")
    reader.text("log", "--prune")
    assert [line["command"] for line in world.log()] == ["echo outside", "echo latest"]
