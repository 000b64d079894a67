"""Reading the log must cost what is read: 1,000,000 lines logged against 1,000. `python -m benchmarks.review`

Both logs hold the same real session. The older lines are written straight to the database.
"""

import os
import sqlite3
import sys
import time
from contextlib import closing

from benchmarks.timing import ROUNDS, medians, report, sealed_world, timed
from tests.review.scenes import LOSE, WORK, Reader
from tests.world import SAFEEXEC, World

FEW, MANY = 1000, int(os.environ.get("MANY", 1_000_000))
TARGET = 1.5
# Sessions of 200 lines, over the 80 days before this one. One line in 100 is refused, and one in 100 loses a file.
_OLDER = """
WITH RECURSIVE numbers (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers WHERE i < :lines)
INSERT INTO lines (id, kind, session, started, ended, cwd, repository, worktree, command, read_only, verdict, status)
SELECT printf('0%07d', i), 'shell', printf('older-%06d', i / 200), :first + i * :gap, :first + i * :gap + 1,
    :top, :top || '/.git', :top, printf('pytest -q tests/test_%d.py', i), i % 2, iif(i % 100, 'allow', 'block'), 0
FROM numbers"""
_THEIR_ROWS = (
    """INSERT INTO steps (line, at, cwd, command, effect, verdict)
    SELECT id, started, cwd, 'git checkout -- .', 'revert', 'block' FROM lines WHERE verdict = 'block'""",
    """INSERT INTO losses (line, snapshot, worktree, kind, name, before, after, fate, detail)
    SELECT id, 0, worktree, 'file', 'old.py', '', '', 'lost', '' FROM lines WHERE n % 100 = 50""",
)
_SESSION = ("git status", "echo new > new.txt", "git checkout -- .", LOSE, "git clean -fd", "git add -A", "ls")


def fill(world: World, lines: int) -> dict[str, list[str]]:
    """Returns the verbs to time there."""
    reader = Reader(world)
    reader.text("log")
    span = 80 * 86400
    values = {"lines": lines, "first": time.time() - span - 86400, "gap": span / lines, "top": str(world.repo)}
    with closing(sqlite3.connect(world.state / "safeexec.db")) as database, database:
        database.execute(_OLDER, values)
        for statement in _THEIR_ROWS:
            database.execute(statement)
    world.sh(WORK)
    ids = [reader.agent(line) for line in _SESSION]
    assert [kind for kind, _ in reader.concerns()] == ["bypass", "waiting"]
    return {
        "log": ["log"],
        "log --json": ["log", "--json"],
        "log --session": ["log", "--session", "older-000002"],
        "log --verdict refused -n 10": ["log", "--verdict", "refused", "-n", "10"],
        "log --since 1h": ["log", "--since", "1h"],
        "log --repo .": ["log", "--repo", "."],
        "review": ["review"],
        "review, of an older session": ["review", "older-000002"],
        "review --since 1h": ["review", "--since", "1h"],
        "review --html": ["review", "--html", str(world.top / "page.html")],
        "show": ["show", ids[3]],
        "sessions -n 5": ["sessions", "-n", "5"],
    }


def main() -> int:
    with sealed_world() as small, sealed_world() as large:
        few, many = fill(small, FEW), fill(large, MANY)
        print(f"With {MANY:,} lines logged / with {FEW:,}")
        met = []
        for name in few:
            cases = {"many": timed(large, [SAFEEXEC, *many[name]]), "few": timed(small, [SAFEEXEC, *few[name]])}
            seconds = medians(cases, ROUNDS, warm_up=1)
            met.append(report(name, seconds["many"], seconds["few"], TARGET))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
