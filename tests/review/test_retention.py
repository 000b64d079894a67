import os
import time

import pytest

from safeexec.policy.compiled import load_policy
from safeexec.proxy import housekeeping
from safeexec.review.retention import prune_log
from safeexec.store import counters
from safeexec.store.database import connect
from safeexec.store.ledger import Intent, IntentEvent, IntentState, LocalLedger
from tests.review.scenes import LOSE, WORK, Reader, write_line
from tests.waiting import until

DAY = 86400


def left():
    return [row["command"] for row in connect().rows("SELECT command FROM lines ORDER BY n")]


def send(line, state):
    LocalLedger(line, "one").record(
        Intent(line, "issue", "o/r", "issue", 1, time.time(), state=state), IntentEvent.SENT
    )


def test_old_lines_go_but_never_one_with_an_unresolved_intent(written):
    send(write_line("unresolved"), IntentState.UNRESOLVED)
    send(write_line("made"), IntentState.MADE)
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
    send(write_line("unresolved", now - 999), IntentState.UNRESOLVED)
    with connect():
        for number in range(600):
            write_line(f"{number:<5000}", now - 600 + number)
    prune_log()
    first, *rest = left()
    assert first == "unresolved"
    assert len(rest) > 50 and list(map(int, rest)) == list(range(600 - len(rest), 600))
    assert (written.state / "safeexec.db").stat().st_size <= 1_000_000


def aged(path, days):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    for one in (path, path.parent):
        os.utime(one, (time.time() - days * DAY,) * 2)
    return path


def test_unused_shims_and_caches_go_but_not_those_of_a_running_line(written):
    shims = {days: aged(written.state / f"shims/{days}/git", days) for days in (1, 50, 100)}
    cached = [aged(written.state / "cache" / name, 50) for name in ("policy-a", "programs-a")]
    line = write_line("a persistent shell", time.time() - 50 * DAY, ended=None, pid=0)
    prune_log()
    assert [days for days, shim in shims.items() if shim.parent.exists()] == [1, 50]
    assert not any(path.exists() for path in cached)
    connect().run("UPDATE lines SET ended = 1 WHERE id = ?", line)
    prune_log()
    assert [days for days, shim in shims.items() if shim.parent.exists()] == [1]


def test_an_approval_goes_with_its_line_unless_it_can_still_be_used(written):
    kept = write_line("now", time.time())
    for name, line, granted in (("spent", "gone", 1), ("logged", kept, 1), ("usable", "gone", time.time())):
        blank = dict.fromkeys(("session", "cwd", "command", "reason", "explanation", "step", "stakes"), "")
        connect().insert("approvals", id=name, line=line, at=1, unsaved=0, minutes=15, granted=granted, **blank)
    prune_log()
    assert [row["id"] for row in connect().rows("SELECT id FROM approvals ORDER BY n")] == ["logged", "usable"]


def test_a_repository_cannot_put_off_the_pruning_of_the_shared_store(written, monkeypatch):
    started = []
    monkeypatch.setattr(housekeeping, "start_detached", started.append)
    (written.root / ".safeexec.toml").write_text("[limits]\nstore_mb = 9000\n")
    counters.set_counter(counters.STORE_BYTES, 3_000_000_000)
    housekeeping.prune_if_due(load_policy(str(written.root), str(written.root / ".git")))
    assert [argv[1:] for argv in started] == [["snapshots", "prune"]]


@pytest.mark.slow
def test_pruning_starts_by_itself_and_keeps_a_loss_that_can_be_undone(reader):
    world = reader.world
    world.sh(WORK)
    reader.agent("touch old")
    lost = reader.agent(LOSE)
    world.query("UPDATE lines SET started = 1, ended = 2")
    world.query("UPDATE counters SET value = 1 WHERE name = 'log_pruned_at'")
    latest = reader.agent("touch new")
    until(lambda: [row["id"] for row in world.query("SELECT id FROM lines ORDER BY n")] == [lost, latest])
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
