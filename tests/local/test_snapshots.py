"""`safeexec snapshots`, and the limits on what is saved."""

import json

import pytest

from tests.waiting import until
from tests.world import undo_id


def set_limits(world, **limits):
    folder = world.home / ".config/safeexec"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "policy.toml").write_text("[limits]\n" + "".join(f"{key} = {value}\n" for key, value in limits.items()))


def stored(world):
    return sorted((world.state / "snapshots").glob("*/objects/??/*"))


def listed(world):
    return [json.loads(row) for row in world.verb("snapshots", "list", "--json").stdout.splitlines()]


def test_list_show_and_stash(world):
    world.sh("echo edit >> src/app.py; echo new > new")
    line = undo_id(world.line("rm -r src new").stderr)
    assert [(one["id"], one["files"], one["unrestored"]) for one in listed(world)] == [(line, 2, 2)]
    shown = json.loads(world.verb("snapshots", "show", line, "--json").stdout)["snapshots"]
    assert [file["path"] for file in shown[0]["files"]] == ["new", "src/app.py"]
    assert world.sh("git checkout -q .; git stash list") == ""
    world.sh(world.verb("snapshots", "stash", line).stdout.partition("To apply it: ")[2])
    assert world.read("src/app.py").endswith("edit\n")


def test_a_checkpoint_can_go_on_the_stash_list_too(world):
    world.sh("echo staged >> src/app.py; git add src; echo edited >> src/app.py; echo new > new; rm README.md")
    world.sh("echo secret > .env")
    before = world.sh("git status --short; git diff; git diff --cached")
    line = undo_id(world.line(": > src/app.py; : > new").stderr)
    world.sh("git reset -q --hard; rm new")
    assert world.verb("snapshots", "stash", line).returncode == 0
    assert "secret" not in world.sh("git log -p -m --all")
    world.sh("git stash pop --index")
    assert world.sh("git status --short; git diff; git diff --cached") == before


def test_lines_over_unchanged_work_store_nothing(world):
    world.sh("echo edit >> src/app.py; echo new > new; sleep 0.05")
    world.line("touch ~/x")
    first = stored(world)
    for _ in range(3):
        world.line("touch ~/x")
    assert stored(world) == first
    assert len(listed(world)) == 1


@pytest.mark.parametrize("limit", [{"file_mb": 0.01}, {"snapshot_mb": 0.01}, {"snapshot_files": 1}], ids=str)
def test_what_is_over_a_limit_is_reported_once_and_cannot_be_removed(world, limit):
    set_limits(world, **limit)
    world.sh("echo small > small; head -c 20000 /dev/urandom > large; sleep 0.05")
    first = world.line("touch ~/x").stderr
    assert "unprotected" in first
    assert f"limits.{next(iter(limit))}" in first
    assert world.line("touch ~/x").stderr == ""
    refused = world.line("rm small large")
    assert refused.returncode == 77
    assert "could not be saved first" in refused.stderr
    assert "cannot be put back" in world.line(": > large").stderr


def test_pruning_by_age(world):
    world.sh("echo old > a")
    old = undo_id(world.line("rm a").stderr)
    world.query("UPDATE snapshots SET at = at - 15 * 86400")
    world.sh("echo young > b")
    young, before = undo_id(world.line("rm b").stderr), stored(world)
    assert world.verb("snapshots", "prune", "--dry-run").stdout.startswith("Would remove 1 snapshot, 1 of them")
    assert stored(world) == before
    world.verb("snapshots", "prune")
    assert set(stored(world)) < set(before)
    assert "pruned" in world.verb("undo", old).stderr
    assert world.verb("undo", young).returncode == 0


def test_pruning_by_size_happens_by_itself_and_takes_routine_checkpoints_first(world):
    set_limits(world, store_mb=0.3)
    world.sh("head -c 100000 /dev/urandom > lost; cp lost ~/original; echo > growing")
    line = undo_id(world.line("rm lost").stderr)
    for _ in range(4):
        world.sh("head -c 90000 /dev/urandom > growing")
        world.line("touch ~/x")
    world.query("UPDATE counters SET value = value - 60 WHERE name = 'pruned_at'")
    world.line("touch ~/x")
    until(lambda: world.query("SELECT 1 FROM counters WHERE name = 'store_bytes' AND value < 300000"))
    world.verb("undo", line)
    world.sh("cmp lost ~/original")


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_a_file_that_the_index_starts_to_hide_is_still_saved(world, mark):
    for _ in range(2):
        assert world.line("touch ~/stamp").returncode == 0
    world.sh(f"git update-index {mark} README.md; seq 9 >> README.md")
    for _ in range(2):
        assert world.verb("undo", undo_id(world.line("echo > README.md").stderr)).returncode == 0
        assert world.read("README.md").endswith("8\n9\n")
