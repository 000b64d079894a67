import pytest

from tests.ownership.team import Agent, finish, owners, setting, status


def regions(world, name="src/shared.py"):
    file = next(file for file in status(world)["files"] if file["path"] == name)
    return [(one["session"] or one["owner"], one["line"], one["added"], one["removed"]) for one in file["regions"]]


def test_each_region_goes_to_who_made_it(checkout, ann, bob):
    checkout.sh(setting("three", 3))
    ann.sets("one", 1)
    bob.sets("two", 2)
    assert regions(checkout) == [("ann", 2, 1, 1), ("bob", 7, 1, 1), ("person", 12, 1, 1)]
    assert ann.does("safeexec status").stdout == (
        "Live sessions:\n"
        "  ann (you)  came just now, last active just now\n"
        "  bob        came just now, last active just now\n\n"
        "Uncommitted changes:\n"
        "  src/shared.py  ann: line 2, +1 -1\n"
        "  src/shared.py  bob: line 7, +1 -1\n"
        "  src/shared.py  the person: line 12, +1 -1\n"
    )


def test_a_change_between_a_sessions_lines_is_unknown_and_hides_nothing(checkout, ann):
    ann.sets("one", 1)
    checkout.sh(f"{setting('two', 2)}; echo new > notes.txt")
    assert regions(checkout) == [("ann", 2, 1, 1), ("unknown", 7, 1, 1)]
    assert owners(checkout)["notes.txt"] == ["unknown"]


@pytest.mark.slow
def test_a_change_after_every_session_has_ended_is_the_persons(checkout, ann):
    ann.sets("one", 1)
    ann.ends()
    checkout.sh("echo new > notes.txt")
    assert owners(checkout) == {"notes.txt": ["person"], "src/shared.py": ["ann"]}
    assert status(checkout)["sessions"] == []


@pytest.mark.slow
def test_every_kind_of_change_has_its_author(checkout, ann, bob):
    (checkout.root / "make.sh").write_text("echo made > made.txt; rm docs/guide.md\n")
    ann.does(r"sh ../make.sh; printf '\0\1' > $'bin\xff\n.dat'; : > empty; ln -s README.md link")
    bob.does("chmod +x src/util.py; rm README.md; git mv src/app.py src/main.py")
    assert owners(checkout) == {
        **{name: ["ann"] for name in ("made.txt", "docs/guide.md", "bin\udcff\n.dat", "empty", "link")},
        **{name: ["bob"] for name in ("src/util.py", "README.md", "src/app.py", "src/main.py")},
    }
    assert "bin\\xff\\n.dat" in checkout.verb("status").stdout


def test_lines_that_run_at_once_are_told_apart_by_what_they_say(checkout, ann, bob):
    first = ann.start(f"echo; read; {setting('one', 111)}; echo; read")
    second = bob.start(f"echo; read; {setting('two', 222)}; echo; read")
    for running in (first, second):
        running.stdin.write("\n")
        running.stdin.flush()
        running.stdout.readline()
    assert [finish(first), finish(second)] == [(0, ""), (0, "")]
    assert regions(checkout) == [("ann", 2, 1, 1), ("bob", 7, 1, 1)]


def test_where_either_of_two_lines_could_have_done_it_nobody_is_named(checkout, ann, bob):
    (checkout.root / "wait.sh").write_text("echo; read _\n")
    (checkout.root / "make.sh").write_text("echo made > made.txt\n")
    waiting = ann.start("sh ../wait.sh")
    bob.does("sh ../make.sh; echo named > named.txt")
    finish(waiting)
    assert owners(checkout) == {"made.txt": ["unknown"], "named.txt": ["bob"]}


@pytest.mark.slow
def test_a_stash_an_undo_and_new_spacing_keep_the_author(checkout, ann):
    checkout.sh(setting("three", 3))
    ann.sets("one", 1)
    for text in ("git stash -q", "git stash pop -q", "echo gone > src/shared.py", "safeexec undo"):
        ann.does(text)
    ann.does("sed -i 's/value = 3/value  =  3/' src/shared.py")
    assert regions(checkout) == [("ann", 2, 1, 1), ("person", 12, 1, 1)]


@pytest.mark.slow
def test_a_killed_lines_work_is_its_sessions(checkout, ann, bob):
    running = ann.start("echo new > notes.txt; echo; read")
    running.kill()
    finish(running)
    assert "session ann" in bob.is_refused("git add -A")


@pytest.mark.slow
def test_a_repository_with_no_commit_yet(empty_world):
    empty_world.sh("git init -q repo")
    ann, bob = Agent(empty_world, "ann"), Agent(empty_world, "bob")
    ann.does("echo a > a; git add a")
    bob.does("echo b > b; git add b")
    assert "git commit -m first -- b" in bob.is_refused("git commit -m first")
    bob.does("safeexec mine commit -m first")
    assert owners(empty_world) == {"a": ["ann"]}


def test_status_lists_no_session_in_a_removed_worktree(checkout, ann):
    ann.does("git worktree add -q ../side")
    ann.does("touch x; rm x", cwd=checkout.root / "side")
    ann.does("git worktree remove ../side")
    assert [one["worktree"] for one in status(checkout)["sessions"]] == [str(checkout.repo)]


def test_status_outside_a_worktree(empty_world):
    assert status(empty_world)["worktree"] is None


@pytest.mark.slow
def test_a_long_file_with_many_versions_keeps_its_owners(checkout, ann, bob):
    checkout.sh("seq 60000 > long; git add long; git commit -qm long")
    ann.does("sed -i 59000s/$/a/ long")
    for line in range(1, 11):
        bob.does(f"sed -i {line}s/$/b/ long")
    assert regions(checkout, "long") == [("bob", 1, 10, 10), ("ann", 59000, 1, 1)]


def test_a_file_written_the_moment_a_line_has_ended_is_dated_after_it(world):
    for number in range(8):
        world.line("touch ~/x")
        (path := world.repo / f"after{number}").touch()
        assert path.stat().st_ctime > world.query("SELECT max(ended) AS at FROM lines")[0]["at"]
