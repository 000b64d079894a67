"""Reading the log must cost what is read, and not what is stored. The cost is counted in SQLite's own instructions."""

from dataclasses import asdict

import pytest

from safeexec.review import summary
from safeexec.review.detail import detail_of
from safeexec.review.log import latest_session, list_sessions, read_log
from safeexec.review.page import render_page
from safeexec.review.selection import select
from safeexec.review.settings_changes import WatchedSettings
from safeexec.store.database import connect
from safeexec.store.log_reader import open_log_reader
from tests.review.scenes import write_line

OLDER_LINES = 5000
NOW = 1e6


def review_page():
    facts = summary.facts_of(select(session="new"))
    return render_page(summary.review_of(facts, "new", "", WatchedSettings((), {})), facts)


READS = {
    "session": lambda: list(read_log(select(session="new"))),
    "repository": lambda: list(read_log(select(repository="/new"), 50)),
    "refused": lambda: list(read_log(select(verdicts=["refused"]), 50)),
    "refused in the busy repository": lambda: list(read_log(select(repository="/old", verdicts=["refused"]), 50)),
    "since": lambda: list(read_log(select().replace(since=NOW))),
    "follow": lambda: open_log_reader().numbered({1}, or_above=open_log_reader().latest_number()),
    "sessions": lambda: list_sessions(select(), 50),
    "latest session": lambda: (latest_session(None), latest_session("/old/.git")),
    "show": lambda: asdict(detail_of("1abcde")),
    "review": review_page,
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_a_read_does_not_walk_the_log(sealed_process, read):
    connect().run(
        """WITH RECURSIVE numbers(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers WHERE i < ?)
        INSERT INTO lines (id, kind, session, started, ended, cwd, repository, command, read_only, status)
        SELECT 'old' || i, 'shell', 'old', i, i, '/old', '/old/.git', 'make', 0, 0 FROM numbers""",
        OLDER_LINES,
    )
    write_line("git clean -f", NOW - 1, session="old", repository="/old/.git", verdict="block")
    write_line("make", NOW, id="1abcde", session="new", repository="/new/.git", read_only=0)
    hundreds = []
    connect()._connection.set_progress_handler(lambda: hundreds.append(1), 100)
    assert read()
    # A walk takes several instructions for each line.
    assert 100 * len(hundreds) < OLDER_LINES
