import json
import subprocess
import time
from datetime import datetime

import pytest

from safeexec.errors import UsageError
from safeexec.review.log import latest_session, list_sessions, read_log
from safeexec.review.selection import Selection, select
from safeexec.review.times import parse_moment
from safeexec.store.database import connect
from tests.review.scenes import LOSE, WORK, write_line
from tests.world import SAFEEXEC


def commands(limit=None, **words):
    return [line.command for line in read_log(select(**words), limit)]


@pytest.mark.slow
def test_the_log_tells_what_became_of_each_line(reader):
    reader.world.sh(WORK)
    ids = [reader.agent("cat README.md"), reader.agent("git checkout -- ."), reader.agent(LOSE), reader.killed("true")]
    lines = reader.records("log")
    assert [line["id"] for line in lines] == ids
    assert [(line["verdict"], line["status"], line["effects"], line["lost"], line["killed"]) for line in lines] == [
        ("allow", 0, [], 0, False),
        ("block", 77, ["revert"], 0, False),
        ("allow", 0, [], 1, False),
        ("allow", None, [], 0, True),
    ]
    rows = reader.text("log").splitlines()
    assert rows[2].endswith("block        77  git checkout -- .")
    assert rows[3].endswith(f"{LOSE}  [lost work]")
    assert "killed" in rows[4]
    assert [line["id"] for line in reader.records("log", "--path", "src/app.py")] == ids[1:3]
    assert [line["id"] for line in reader.records("log", "--repo", "src", "--verdict", "refused")] == ids[1:2]


@pytest.mark.slow
def test_following_prints_each_line_once_it_has_ended(reader):
    world = reader.world
    reader.agent("echo before")
    world.sh("mkfifo ../gate")
    options = {"cwd": world.repo, "env": world.env | {"SAFEEXEC_SESSION": "one"}, "stdout": subprocess.PIPE}
    slow = subprocess.Popen([SAFEEXEC, "-c", "echo; read < ../gate"], **options)
    slow.stdout.readline()
    with slow, subprocess.Popen([SAFEEXEC, "log", "-f", "--json", "-s", "one"], **options) as follower:
        try:
            assert json.loads(follower.stdout.readline())["command"] == "echo before"
            reader.agent("echo elsewhere", session="two")
            reader.agent("echo after", session="one/sub")
            assert json.loads(follower.stdout.readline())["command"] == "echo after"
            (world.root / "gate").write_text("go\n")
            assert json.loads(follower.stdout.readline())["status"] == 0
        finally:
            follower.kill()
            slow.kill()


def test_a_session_stands_for_its_subagents_and_may_be_shortened(written):
    for number, session in enumerate(["abc", "abc/sub", "abc-2", "abc0", "xyz-1/sub"]):
        write_line(session, number, session=session)
    assert commands(session="abc") == ["abc", "abc/sub"]
    assert commands(session="abc/s") == ["abc/sub"]
    assert commands(session="x") == ["xyz-1/sub"]
    with pytest.raises(UsageError, match="more than one session starts with ab: abc, abc-2, abc0"):
        select("ab")
    for word in ("%", "", "caf\udce9"):
        with pytest.raises(UsageError, match="there is no session"):
            select(word)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("ÉTÉ", ["echo été"]),
        ("%", ["df 100%"]),
        ("_", []),
        ("[a]*", ["ls [a]*"]),
        ("' OR 1 --", []),
        ("CAT", ["cat \udcff"]),
    ],
)
def test_text_is_matched_as_text_in_any_case(written, text, found):
    for command in ("echo été", "df 100%", "ls [a]*", "ls a", "cat \udcff"):
        write_line(command)
    assert commands(text=text) == found


def test_lines_come_in_order_across_batches(written):
    with connect():
        for number in range(1200):
            write_line(str(number), number // 7, id=f"1{number:05}")
    assert commands() == [str(number) for number in range(1200)]
    assert commands(limit=700) == [str(number) for number in range(500, 1200)]
    done = written.verb("log")
    assert (len(done.stdout.splitlines()), done.stderr[:24]) == (51, "These are the latest 50.")


def test_time_bounds(written):
    now = time.time()
    for hours in (30, 3, 1):
        write_line(str(hours), now - hours * 3600)
    assert commands(since="2h") == ["1"]
    assert commands(since="1d12h", until="90 minutes ago") == ["30", "3"]
    assert commands(since="2001-01-01") == ["30", "3", "1"]


def test_moments():
    assert parse_moment("2026-03-01") == datetime(2026, 3, 1).timestamp()
    assert parse_moment("1970-01-02t00:00z") == 86400
    assert 0 <= time.time() - parse_moment("9:30") <= 25 * 3600
    assert parse_moment("yesterday") < parse_moment("today") <= time.time()
    assert parse_moment("999999999999w") == 0


@pytest.mark.parametrize(
    "word", ["", "2", "2 fortnights", "-2h", "2026-13-01", "25:00", "0001-01-01", "1h" * 9999 + "!"]
)
def test_what_is_not_a_time(word):
    with pytest.raises(UsageError, match="is not a time"):
        parse_moment(word)


def test_bad_filters_name_the_cause(written):
    with pytest.raises(UsageError, match="blocked is not a verdict"):
        select(verdicts=["allow,blocked"])
    with pytest.raises(UsageError, match="not in a git repository"):
        select(repository=str(written.home))


def test_a_deleted_repository_can_still_be_named(written):
    write_line("there", repository=f"{written.root}/gone/.git")
    write_line("elsewhere")
    assert commands(repository=f"{written.root}/gone") == ["there"]


def test_sessions_are_listed_by_family_and_the_latest_is_an_agents(written):
    write_line(started=1, session="a", repository="/r/.git", verdict="block")
    write_line(started=2, session="b", repository="/s/.git")
    write_line(started=4, session="a/sub", repository="/r/.git")
    write_line(started=6, session="person", repository="/r/.git", kind="undo")
    listed = [(one.id, one.parent, one.refused) for one in list_sessions(Selection())]
    assert listed == [("b", None, 0), ("a", None, 1), ("a/sub", "a", 0), ("person", None, 0)]
    assert [one.id for one in list_sessions(Selection(repository="/s/.git"))] == ["b"]
    assert [latest_session(place) for place in ("/r/.git", "/s/.git", "/t/.git", None)] == ["a", "b", None, "a"]
    assert [row.split()[0] for row in written.verb("sessions").stdout.splitlines()[1:]] == ["b", "a", "/sub", "person"]
