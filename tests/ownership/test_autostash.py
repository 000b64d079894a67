"""Work that a stopped rebase or merge has set aside is not lost, and keeps its owners."""

import pytest

from tests.ownership.team import way

RESOLVE = "echo both > README.md; git add README.md; "


@pytest.fixture
def diverged(checkout, ann):
    """The branch conflicts with `other`. The person and the session each have an uncommitted change."""
    checkout.sh("git switch -qc other; echo a >> README.md; sed -i '1i # top' src/shared.py; git commit -qam a")
    checkout.sh("git switch -q main; echo b >> README.md; git commit -qam b")
    checkout.sh("echo theirs >> src/shared.py")
    ann.does("echo mine >> src/util.py")


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("git rebase --autostash other", RESOLVE + "GIT_EDITOR=true git rebase --continue"),
        ("git rebase --apply --autostash other", "git rebase --abort"),
        ("git -c rebase.autoStash=true rebase other", "git rebase --abort"),
        ("git merge --autostash other", RESOLVE + "git commit -qm merged"),
        ("git merge --autostash other", "git merge --abort"),
    ],
)
def test_an_autostash_is_no_loss_and_keeps_its_owners(checkout, ann, diverged, start, end):
    stopped = ann.line(start)
    assert stopped.returncode == 1 and "safeexec" not in stopped.stderr
    assert "safeexec" not in ann.does(end).stderr
    assert ann.line("git restore src/shared.py").returncode == 77
    assert ann.does("git restore src/util.py").stderr == ""


def test_an_autostash_that_is_thrown_away_is_reported_and_comes_back(checkout, ann, diverged):
    ann.line("git rebase --autostash other")
    report = ann.does("rm -rf .git/rebase-merge").stderr
    assert "found nowhere else" in report
    ann.does(way(report.replace("back: ", "back:  "), "It was saved"))
    assert "+theirs" in checkout.sh("git stash show -p")
