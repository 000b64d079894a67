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
