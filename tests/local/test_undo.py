import os
import re
import sqlite3
from contextlib import closing

import pytest

from tests.world import undo_id


def lose(world, line, **options):
    done = world.line(line, **options)
    assert done.returncode == 0, done.stderr
    return undo_id(done.stderr)


def test_the_remark_comes_last_and_names_what_was_lost(world):
    world.sh("printf 'one\\ntwo\\n' > notes.txt")
    done = world.line("echo other > notes.txt; echo own >&2")
    assert re.sub(r"undo \w+", "undo ID", done.stderr).splitlines() == [
        "own",
        "safeexec: this line dropped uncommitted work found nowhere else:",
        "  notes.txt  +2 -0, overwritten",
        "It was saved first. To put it back: safeexec undo ID",
    ]


def test_it_puts_back_only_what_was_lost_and_can_be_undone(world):
    world.sh("printf 'a\\r\\n\\xff' > lost.bin; chmod 750 lost.bin; ln -s nowhere link; echo edit >> README.md")
    line = lose(world, "rm lost.bin link; echo more >> README.md; echo new > made")
    assert "would restore lost.bin" in world.verb("undo", line, "--dry-run").stdout
    assert not (world.repo / "lost.bin").exists()
    undone = world.verb("undo", line)
    assert (world.repo / "lost.bin").read_bytes() == b"a\r\n\xff"
    assert (world.repo / "lost.bin").stat().st_mode & 0o777 == 0o750
    assert os.readlink(world.repo / "link") == "nowhere"
    assert (world.read("README.md"), world.read("made")) == ("# Demo\nedit\nmore\n", "new\n")
    assert "nothing to change" in world.verb("undo", line).stdout
    world.verb("undo", undo_id(undone.stdout))
    assert not (world.repo / "lost.bin").exists()


def test_with_paths_files_go_back_to_how_the_line_found_them(world):
    world.sh("echo edit >> README.md")
    world.line("echo more >> README.md; echo more >> src/app.py; echo new > made; echo more >> src/util.py")
    line = world.query("SELECT id FROM lines")[0]["id"]
    assert world.verb("undo", line, "README.md", "src/app.py", "made").returncode == 0
    assert world.sh("git status --short") == " M README.md\n M src/util.py\n"
    assert world.read("README.md") == "# Demo\nedit\n"


def test_a_file_or_branch_that_has_changed_since_is_kept_too(world):
    world.sh("echo first > notes.txt; git switch -qc t; echo t > t; git add t; git commit -qm t; git switch -q main")
    line = lose(world, "rm notes.txt; git branch -D t")
    world.sh("echo second > notes.txt; git branch t")
    assert world.verb("undo", line).stdout.count("both are kept") == 2
    assert (world.read("notes.txt"), world.read(f"notes.txt.safeexec-{line}")) == ("second\n", "first\n")
    assert world.sh(f"git show t-safeexec-{line}:t; git rev-list --count main..t") == "t\n0\n"


def test_with_no_id_an_agent_gets_only_its_own_sessions_loss(world):
    world.sh("echo a > a; echo b > b")
    for name in "ab":
        lose(world, f"rm {name}", env={"SAFEEXEC_SESSION": name})
    world.line("safeexec undo", env={"SAFEEXEC_SESSION": "a"})
    assert world.sh("git status --short") == "?? a\n"
    assert "nothing to undo" in world.line("safeexec undo", env={"SAFEEXEC_SESSION": "a"}).stderr
    world.verb("undo")
    assert world.read("b") == "b\n"


@pytest.mark.parametrize("trap", ["ln -s ~/outside deep", "mkdir deep; ln -s ~/outside/file deep/file"])
def test_it_never_writes_through_a_link(world, trap):
    world.sh("mkdir deep ~/outside; echo work > deep/file; echo theirs > ~/outside/file")
    line = lose(world, "rm -r deep")
    world.sh(trap)
    for words in ([], ["deep/file"]):
        world.verb("undo", line, *words)
        assert world.sh("ls ~/outside; cat ~/outside/file") == "file\ntheirs\n"
    assert world.sh("grep -rl work --exclude-dir=.git .")


def test_it_never_writes_into_a_hard_linked_twin(world):
    world.sh("echo work > notes.txt")
    line = lose(world, "echo other > notes.txt")
    world.sh("ln notes.txt ~/twin")
    world.verb("undo", line)
    assert world.sh("cat notes.txt ~/twin") == "work\nother\n"


def test_snapshots_outlive_the_repository_and_never_show_in_it(world):
    world.sh("echo secret > .env; echo edit >> README.md")
    objects = world.sh("find .git/objects -type f | sort")
    line = lose(world, "rm .env README.md")
    assert world.sh("find .git/objects -type f | sort") == objects
    world.sh("rm -rf .git")
    world.verb("undo", line)
    assert (world.read(".env"), world.read("README.md")) == ("secret\n", "# Demo\nedit\n")


def test_a_database_and_its_wal_come_back_as_one_and_never_over_an_open_one(world):
    def rows(name):
        with closing(sqlite3.connect(world.repo / name)) as reader:
            return reader.execute("SELECT count(*) FROM t").fetchone()[0]

    with closing(sqlite3.connect(world.repo / "dev.db", isolation_level=None)) as server:
        server.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n);" + "INSERT INTO t VALUES (1);" * 200)
        line = lose(world, "rm dev.db*")
        assert "has the database open" in world.verb("undo", line).stdout
        assert rows(f"dev.db.safeexec-{line}") == 200
    world.verb("undo", line)
    assert rows("dev.db") == 200


def test_overwritten_remote_commits_come_back_as_a_local_branch(world):
    world.sh("git switch -qc t; echo t > t; git add t; git commit -qm t; git push -qu origin t; git switch -q main")
    world.sh("git branch -f t main")
    line = lose(world, "git push -qf origin t")
    remote = world.sh("git ls-remote origin")
    world.verb("undo", line)
    assert world.sh(f"git show t-safeexec-{line}:t") == "t\n"
    assert world.sh("git ls-remote origin") == remote


def test_in_a_sha256_repository_with_no_commit(empty_world):
    empty_world.sh("git init -q --object-format=sha256 repo; cd repo; echo staged > a; git add a; echo edited > a")
    empty_world.verb("undo", lose(empty_world, "git rm -qf a"))
    assert empty_world.sh("git show :a; cat a") == "staged\nedited\n"


@pytest.mark.parametrize(
    ("words", "cause"), [([], "nothing to undo"), (["9zzzzz"], "there is no line 9zzzzz"), (["README.md"], "README.md")]
)
def test_when_there_is_nothing_to_undo(world, words, cause):
    done = world.verb("undo", *words)
    assert done.returncode == 1
    assert cause in done.stderr


def test_discard_saves_then_drops(world):
    world.sh("echo staged >> src/app.py; git add src; echo edited >> src/app.py; echo new > new; echo x >> README.md")
    before = world.sh("git status --short; git diff; git diff --cached")
    done = world.line("safeexec discard src/app.py new")
    assert (world.sh("git status --short"), done.stderr) == (" M README.md\n", "")
    world.verb("undo", undo_id(done.stdout))
    assert world.sh("git status --short; git diff; git diff --cached") == before


@pytest.mark.parametrize(("word", "cause"), [("src", "is a folder"), (".", "is a folder"), ("src/*", "no file")])
def test_discard_takes_only_files(world, word, cause):
    world.sh("echo edit >> src/app.py")
    done = world.verb("discard", "src/app.py", word)
    assert done.returncode == 2
    assert cause in done.stderr
    assert "edit" in world.read("src/app.py")


def test_a_repository_that_a_program_emptied_comes_back_with_its_unpushed_commits(world):
    world.sh("git branch pushed")
    for number in range(2):
        world.line(f"echo {number} > new{number}; git add -A; git commit -qm local{number}")
    world.sh("echo edit >> README.md; rm src/util.py")
    look = "git status --short --branch; git log --branches --format='%h %D'; cat new0 README.md"
    before = world.sh(look).replace("origin/HEAD, ", "")
    world.verb("undo", lose(world, "find . -mindepth 1 -delete"))
    assert world.sh(look).replace("origin/HEAD, ", "") == before


def test_a_scripts_own_scratch_folder_is_not_what_a_bare_undo_brings_back(world):
    world.sh("echo work > notes; echo 'mkdir t; echo junk > t/j; rm -r t' > ~/script")
    world.line("rm notes")
    world.line("sh ~/script")
    world.verb("undo")
    assert world.sh("git status --short") == "?? notes\n"


@pytest.mark.slow
def test_a_renamed_file_is_the_sessions_own_only_if_the_session_made_it(world):
    world.sh("echo notes > theirs")
    for line in ("echo scratch > mine", "mv mine a; mv theirs b"):
        world.line(line, env={"SAFEEXEC_SESSION": "s"})
    assert world.line("rm a", env={"SAFEEXEC_SESSION": "s"}).stderr == ""
    assert "safeexec undo" in world.line("rm b", env={"SAFEEXEC_SESSION": "s"}).stderr


@pytest.mark.slow
def test_a_removed_folder_comes_back_with_its_empty_files(world):
    world.sh("mkdir -p pkg/sub; echo code > pkg/a.py; touch pkg/__init__.py pkg/sub/__init__.py other")
    world.verb("undo", undo_id(world.line("rm -r pkg other").stderr))
    assert world.sh("git ls-files -o").split() == ["pkg/__init__.py", "pkg/a.py", "pkg/sub/__init__.py"]


@pytest.mark.slow
def test_a_plain_undo_works_from_the_folder_that_was_removed(world):
    world.sh("mkdir drafts; echo notes > drafts/notes")
    world.sh("""cd drafts; safeexec -c 'rm -r "$PWD"'; safeexec undo""", env={"SAFEEXEC_SESSION": "s"})
    assert world.read("drafts/notes") == "notes\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "lost"), [("rm -r data", False), ("mv data other", False), ("find data -delete", True)]
)
def test_a_folder_too_full_for_a_checkpoint_is_called_lost_only_if_it_is(world, line, lost):
    world.sh("echo data/ >> .git/info/exclude; mkdir data; for n in {1..1100}; do echo $n > data/$n; done")
    assert ("cannot be put back" in world.line(line).stderr) == lost


def test_a_tag_moved_to_an_amended_commit_loses_only_its_message(world):
    world.sh("echo v1 >> README.md; git commit -qam release; git tag -am first rc; git commit -q --amend -m reworded")
    assert "tag rc  its message" in world.line("git tag -fam second rc").stderr
