"""What the review says of restored work, commits and files is so."""

import re

from tests.review.scenes import LOSE, WORK


def undo(reader, line):
    """Returns the id that undoes the undo."""
    done = reader.world.verb("undo", line)
    return re.findall(r"safeexec undo (\w+)", done.stdout + done.stderr)[-1]


def test_a_side_copy_is_not_restored(reader):
    reader.world.sh(WORK)
    line = reader.agent(LOSE)
    reader.world.sh("echo since >> src/app.py")
    undo(reader, line)
    review = reader.review("one")
    copy = f"app.py.safeexec-{line}"
    assert [(one["restored"], one["copied_to"]) for one in review["losses"]] == [
        (False, f"{reader.world.repo}/src/{copy}")
    ]
    assert [one["details"] for one in review["attention"]] == [[f"src/app.py  lost 2 lines, a side copy is in {copy}"]]
    assert "restored" not in reader.text("log") + reader.text("snapshots", "list")


def test_an_undo_that_is_undone_leaves_the_work_lost(reader):
    reader.world.sh(WORK)
    line = reader.agent(LOSE)
    second = undo(reader, undo(reader, line))
    assert reader.concerns("one") == [("lost", line)]
    undo(reader, second)
    assert reader.records("show", line)[0]["line"]["restored"] == 1


def test_a_rebase_loses_only_the_commit_that_it_drops(reader):
    reader.world.sh("for name in a b c; do echo work on $name > $name; git add $name; git commit -qm $name; done")
    reader.agent("git rebase -q --onto HEAD~3 HEAD~2")
    assert [one["detail"] for one in reader.review()["losses"]] == ["1 commit"]


def test_the_start_and_only_the_sessions_commits_branches_and_worktrees(reader):
    world = reader.world
    start = world.sh(f"{WORK}; git branch old; git rev-parse HEAD").strip()
    first = reader.agent("git switch -qc topic; git commit -qam Draft; git commit -q --amend -m 'Add the tax'")
    world.sh("git commit -q --allow-empty -m Mine; git branch mine; git worktree add -qd ../mine")
    reader.agent("git commit -q --allow-empty -m Theirs", session="two")
    last = reader.agent("git branch -d old; git worktree add -q ../spare; touch ../spare/left")
    review = reader.review("one")
    assert [(one["branch"], one["commit"], one["uncommitted"]) for one in review["started_from"]] == [
        ("main", start, 1)
    ]
    assert [(one["subject"], one["line"], one["state"]) for one in review["commits"]] == [
        ("Add the tax", first, "local")
    ]
    assert {one["name"]: one["change"] for one in review["branches"]} == {
        "old": "deleted",
        "spare": "created",
        "topic": "created",
    }
    assert review["worktrees_left"] == [
        {"path": f"{world.root}/spare", "branch": "spare", "uncommitted": 1, "line": last}
    ]
    printed = reader.text("review", "one", "--all")
    assert f"Started from main at {start[:7]}" in printed and "Add the tax  not pushed" in printed


def test_renames_modes_and_guesses_are_listed_and_unchanged_files_are_not(reader):
    reader.world.sh("seq 10 > ten; echo 'echo x > made' > ../tool; git add ten; git commit -qm ten")
    reader.agent(
        "git mv docs/guide.md guide.md; mv ten eleven; echo 11 >> eleven; chmod +x README.md; echo x >> src/app.py"
    )
    reader.agent(LOSE)
    reader.agent("sh ../tool")
    listed = reader.text("review", "--all").partition("Files changed (4)\n")[2].split("\n\n")[0]
    assert sorted(" ".join(row.split()) for row in listed.splitlines()) == [
        "added made +1 -0 its author is a guess",
        "mode README.md mode 644 to 755",
        "renamed eleven +1 -0 from ten",
        "renamed guide.md from docs/guide.md",
    ]


def test_a_files_total_leaves_out_the_owners_typing_and_deletion(reader):
    reader.world.sh("seq 30 > rows; git add rows; git commit -qm rows; echo draft > draft")
    reader.agent("sed -i 1s/.*/first/ rows")
    reader.agent("python -c 'print(1)'")
    reader.world.sh("sleep 0.1; sed -i 15s/.*/typed/ rows; rm draft; sleep 0.1")
    reader.agent("sed -i 30s/.*/second/ rows")
    assert [(one["name"], one["added"], one["removed"]) for one in reader.review()["files"]] == [("rows", 2, 2)]


def test_a_pull_brings_neither_rows_nor_commits(reader):
    reader.world.sh("seq 30 > rows; git add rows; git commit -qm rows; git clone -q . ../mate")
    reader.world.sh("cd ../mate; sed -i 15s/.*/teammate/ rows; git commit -qam Theirs")
    reader.agent("sed -i 1s/.*/first/ rows; git commit -qam First")
    reader.agent("git pull -q --rebase ../mate main; sed -i 30s/.*/second/ rows")
    review = reader.review()
    assert [(one["name"], one["added"], one["removed"]) for one in review["files"]] == [("rows", 2, 2)]
    assert [one["subject"] for one in review["commits"]] == ["First"]
