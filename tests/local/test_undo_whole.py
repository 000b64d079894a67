"""Undo puts back the whole thing: into a renamed checkout, and with a worktree, a reftable or LFS content."""

import json

import pytest

from tests.local.test_undo import lose
from tests.world import need

REMOVE_GIT = """python3 -c 'import shutil; shutil.rmtree(".git")'"""


@pytest.mark.parametrize("with_id", [True, False])
def test_work_goes_into_a_checkout_that_was_moved(world, with_id):
    world.sh("echo work > notes.txt")
    line, moved = lose(world, "echo > notes.txt"), world.home / "old/shop"
    world.sh(f"mkdir ~/old; mv {world.repo} {moved}")
    assert line in world.verb("snapshots", "list", cwd=moved).stdout
    assert world.verb("undo", *[line] * with_id, cwd=moved).returncode == 0
    assert (moved / "notes.txt").read_text() == "work\n" and not world.repo.exists()


def test_a_new_clone_at_the_old_path_is_not_taken_for_the_renamed_checkout(world):
    world.sh("echo work > notes.txt")
    line = lose(world, "rm notes.txt")
    world.sh("cd ..; mv repo shop; git clone -q origin.git repo")
    assert world.verb("undo", line).returncode == 0
    assert world.read("../shop/notes.txt") == "work\n" and not (world.repo / "notes.txt").exists()


@pytest.mark.parametrize(
    "removal", ["find ../wt -delete", "find ../wt -delete; git worktree prune; git branch -qD task"]
)
def test_a_worktree_comes_back_with_its_branch_and_its_changes(world, removal):
    world.sh("git worktree add -qb task ../wt; cd ../wt; echo one > new; git add new; git commit -qm new")
    world.sh("cd ../wt; echo staged >> new; git add new; echo edit >> README.md; rm src/app.py; echo x > notes")
    state = "cd ../wt; git status -sb; git rev-parse HEAD; git diff HEAD; cat notes"
    before = world.sh(state)
    done = world.verb("undo", lose(world, removal))
    assert done.returncode == 0 and "restored ../wt" in done.stdout
    assert world.sh(state) == before


@pytest.mark.new_git
def test_a_reftable_repository_is_made_again(world):
    if world.run(["git", "init", "-q", "--ref-format=reftable", "new"], cwd=world.home).returncode:
        pytest.skip("this git has no reftable")
    new = world.home / "new"
    tip = world.sh("echo 1 > f; git add f; git commit -qm one; git rev-parse HEAD", cwd=new)
    assert world.verb("undo", lose(world, REMOVE_GIT, cwd=new), cwd=new).returncode == 0
    assert world.sh("git rev-parse HEAD; git status -s", cwd=new) == tip


@pytest.mark.new_git
def test_unpushed_lfs_content_comes_back(world):
    need("git-lfs")
    world.sh("git lfs install --skip-repo; git lfs track '*.bin'; git add -A; git commit -qm lfs")
    for version in ("one", "two"):
        done = world.line(f"echo {version} > art.bin; git add -A; git commit -qm art; rm art.bin")
        assert done.stderr == ""
    world.line("touch ~/x")
    assert world.verb("undo", lose(world, REMOVE_GIT)).returncode == 0
    assert world.sh("for at in HEAD^ HEAD; do git cat-file --filters $at:art.bin; done") == "one\ntwo\n"


def test_the_list_shows_a_line_that_lost_only_commits(world):
    world.sh("echo work > new; git add new; git commit -qm new")
    line = lose(world, REMOVE_GIT)
    rows = map(json.loads, world.verb("snapshots", "list", "--all", "--json").stdout.splitlines())
    assert [(row["id"], row["files"], row["unrestored"]) for row in rows] == [(line, 0, 1)]


def test_removing_a_folder_deep_in_an_ignored_one_saves_it(world):
    world.sh("echo private/ >> .git/info/exclude; mkdir -p private/a/b; echo secret > private/a/b/key")
    line = lose(world, "rm -r private/a/b")
    assert world.verb("undo", line).returncode == 0
    assert world.read("private/a/b/key") == "secret\n"
    assert [row["effect"] for row in world.query("SELECT effect FROM steps")] == ["delete"]
