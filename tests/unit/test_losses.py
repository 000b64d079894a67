"""The fate of uncommitted work after a line, found in this process with no proxy and no shims."""

import time

import pytest

from safeexec.policy.compiled import load_policy
from safeexec.snapshots.changes import CurrentWorktrees, changes_by_line
from safeexec.snapshots.checkpoint import Checkpoint
from safeexec.snapshots.loss_check import find_losses
from safeexec.snapshots.losses import LOST, OTHER_WRITER, OWN, REPLACED, UNSAVED
from safeexec.store.line_filter import LineFilter
from safeexec.store.log import end_line, find_line, start_line
from safeexec.system import caller
from safeexec.worktree.files import TICK
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.repository import repository_at

COMMITTED = "import sys\n"
WORK = "total = price * count\nprint(total)\nsave(total, path)\nnotify(owner)\n"


class Lines:
    """Opens and closes lines in a repository where a person has added WORK to app.py, and written notes.txt."""

    def __init__(self, world):
        world.sh(f"git init -q repo; cd repo; printf '{COMMITTED}' > app.py; git add -A; git commit -qm one")
        self.world, self.top, self.policy = world, str(world.repo), load_policy()
        (world.repo / "app.py").write_text(COMMITTED + WORK)
        (world.repo / "notes.txt").write_text("call the bank\n")

    def open(self, command, session="one"):
        time.sleep(2 * TICK)  # Within one tick, a file's time cannot say whether it came before the line.
        context, repository = caller.new_context("", time.time(), self.top), repository_at(self.top)
        context.session = session
        start_line(context, command, self.top, repository.common_dir)
        Checkpoint(context.id, repository, self.policy, NamedFiles(command, self.top))
        return context.id

    def close(self, line):
        end_line(line, 0)
        return {loss.name: loss.fate for loss in find_losses(find_line(line), self.policy)}

    def run(self, command, session="one"):
        line = self.open(command, session)
        self.world.sh(command)
        return self.close(line)


@pytest.fixture
def lines(sealed_process):
    return Lines(sealed_process)


@pytest.mark.parametrize(
    ("after", "fate"),
    [
        pytest.param(COMMITTED + WORK, None, id="written again"),
        pytest.param(COMMITTED + WORK + "more()\n", None, id="appended to"),
        pytest.param((COMMITTED + WORK).replace("\n", "\r\n"), None, id="new line endings"),
        pytest.param(COMMITTED + WORK.replace("notify(owner)\n", ""), REPLACED, id="a little removed"),
        pytest.param(COMMITTED + WORK.replace("(", "( ").replace(" * ", "*"), REPLACED, id="reformatted"),
        pytest.param(COMMITTED + "something_else()\n", LOST, id="overwritten"),
        pytest.param(COMMITTED, LOST, id="reverted"),
        pytest.param("", LOST, id="emptied"),
    ],
)
def test_the_fate_of_work_by_what_replaces_it(lines, after, fate):
    line = lines.open("make")
    (lines.world.repo / "app.py").write_text(after)
    assert lines.close(line).get("app.py") == fate


@pytest.mark.parametrize(
    ("command", "fates"),
    [
        ("rm notes.txt", {"notes.txt": LOST}),
        ("git reset -q --hard; git clean -qf", {"app.py": LOST, "notes.txt": LOST}),
        ("mv notes.txt todo.txt", {}),
        ("cp app.py ../backup.py; git checkout -q app.py", {}),
        ("git diff > work.patch; git checkout -q app.py", {}),
        ("tar cf ../all.tar notes.txt; rm notes.txt", {}),
        ("git stash -qu", {}),
        ("git commit -qam two; git rm -q app.py", {}),
    ],
)
def test_work_is_lost_only_if_it_is_held_nowhere(lines, command, fates):
    assert lines.run(command) == fates


def test_a_staged_version_is_lost_apart_from_its_file(lines):
    lines.world.sh(f"git add app.py; printf '{COMMITTED}' > app.py")
    assert lines.run("git reset -q") == {"app.py": LOST}


def test_commits_are_lost_unless_their_content_stays(lines):
    lines.world.sh("git commit -qam two; git branch -m main")
    assert lines.run("git reset -q --soft HEAD^; git commit -qm again") == {}
    assert lines.run("git reset -q --hard HEAD^") == {"refs/heads/main": LOST}


@pytest.mark.parametrize(("remover", "fate"), [("one", OWN), ("two", LOST)])
def test_a_scratch_file_is_only_its_own_sessions_to_remove(lines, remover, fate):
    lines.run("echo 'try this' > probe.py")
    assert lines.run("rm probe.py", remover) == {"probe.py": fate}


def test_a_copy_of_the_persons_work_is_no_scratch_file(lines):
    lines.run("mv notes.txt probe.txt")
    assert lines.run("rm probe.txt") == {"probe.txt": LOST}


def test_a_loss_is_put_down_to_the_concurrent_line_that_names_the_file(lines):
    bystander = lines.open("make")
    assert lines.run(": > notes.txt", "two") == {"notes.txt": LOST}
    assert lines.close(bystander) == {"notes.txt": OTHER_WRITER}


def test_a_file_too_large_to_save_is_reported_as_unsaved(lines, monkeypatch):
    monkeypatch.setitem(lines.policy.limits, "file_mb", 0.00001)
    assert lines.run("rm notes.txt") == {"notes.txt": UNSAVED}


def test_a_change_goes_to_the_line_that_writes_the_file_and_not_one_that_reads_it(lines):
    writer, reader = lines.open("echo more >> notes.txt"), lines.open("cat notes.txt; make", "two")
    lines.world.sh("echo more >> notes.txt")
    lines.close(writer)
    lines.close(reader)
    changes = changes_by_line(LineFilter(), CurrentWorktrees())
    assert {line: [pair.name for pair in pairs] for line, pairs in changes.items()} == {writer: ["notes.txt"]}


BLOCK = "if x:\n    a()\nb()\nc()\nd()\n"
REARRANGED = {
    "indented": BLOCK.replace("b()", "    b()"),
    "reordered": BLOCK.replace("b()\nc()", "c()\nb()"),
    "repeated": BLOCK.replace("c()", "c()\nb()"),
    "removed": BLOCK.replace("c()\n", ""),
}


def rearrange(lines, how):
    (lines.world.repo / "f.py").write_text(BLOCK)
    lines.world.sh("git add f.py; git commit -qm block")
    (lines.world.repo / "f.py").write_text(REARRANGED[how])


@pytest.mark.parametrize("how", REARRANGED)
def test_work_that_adds_no_text_is_lost_when_it_is_taken_back(lines, how):
    rearrange(lines, how)
    assert lines.run("git show HEAD:f.py > f.py") == {"f.py": LOST}


@pytest.mark.parametrize(
    ("command", "is_lost"),
    [
        ("rm f.py", True),
        ("git show HEAD:f.py > f.py; echo 'more()' >> f.py", True),
        ("expand -t1 f.py | tr -s ' ' > ../new; cat ../new > f.py", False),
        ("fmt() { git show HEAD:f.py > f.py; }; fmt", False),
        ("sed -i 's/^ *b/b/' f.py", False),
        ("mv f.py g.py; echo 'more()' >> g.py", False),
        ("git diff > ../work.patch; git checkout -q f.py", False),
        ("git stash -q; git stash pop -q", False),
        ("git switch -qc side; echo 'more()' >> f.py; git commit -qm side f.py; git switch -q -", False),
    ],
)
def test_a_change_of_indentation_is_lost_only_if_it_is_held_nowhere(lines, command, is_lost):
    rearrange(lines, "indented")
    assert (lines.run(command).get("f.py") == LOST) == is_lost


def test_a_staged_or_committed_change_of_order_can_be_lost(lines):
    rearrange(lines, "reordered")
    lines.world.sh("git branch -m main; git add f.py; git show HEAD:f.py > f.py")
    assert lines.run("git reset -q") == {"f.py": LOST}
    (lines.world.repo / "f.py").write_text(REARRANGED["reordered"])
    lines.world.sh("git commit -qam order; git revert -n HEAD; git checkout -q HEAD f.py; git revert --quit")
    assert lines.run("git reset -q --hard HEAD^") == {"refs/heads/main": LOST}


@pytest.mark.parametrize(
    ("edit", "fate"),
    [
        ("/PAY/d", LOST),
        ("s/=secret/=/", LOST),
        ("s/secret/new/", REPLACED),
        ("s/PAY/# PAY/", REPLACED),
        ("s/PAY/FEE/", REPLACED),
    ],
)
def test_one_setting_dropped_from_an_env_file_is_a_loss(lines, edit, fate):
    lines.world.sh("seq -f 'SHARED_%g=value' 8 > .env; echo 'export PAY=secret' >> .env")
    assert lines.run(f"sed -i '{edit}' .env") == {".env": fate}


def test_wrapping_a_line_into_pieces_that_the_file_already_has_is_no_loss(lines):
    wrapped = "fail(\n    message,\n    context,\n)\n"
    (lines.world.repo / "f.py").write_text(wrapped)
    lines.world.sh("git add f.py; git commit -qm f; echo 'fail(message, context)' >> f.py")
    line = lines.open("make")
    (lines.world.repo / "f.py").write_text(wrapped * 2)
    assert lines.close(line) == {"f.py": REPLACED}
