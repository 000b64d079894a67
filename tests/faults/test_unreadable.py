"""Where git will not read a repository, its files are still guarded, and `rm` still works."""

import os

import pytest

from tests.world import undo_id

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")


@pytest.mark.parametrize(
    "harm",
    [
        "echo junk > .git/index",
        pytest.param("echo '[junk' >> .git/config", marks=pytest.mark.slow),
        pytest.param(f"chown -R {NOBODY} .", marks=[as_root, pytest.mark.slow]),
    ],
)
def test_losses_can_be_undone(world, harm):
    world.sh(f"echo notes > notes.txt; echo draft > docs/draft.md; mkdir build; echo x > build/x; {harm}")
    done = world.line("rm -r build docs && echo other > notes.txt")
    assert done.returncode == 0, done.stderr
    assert "counts as uncommitted" in done.stderr
    world.verb("undo", undo_id(done.stderr))
    assert (world.read("notes.txt"), world.read("docs/draft.md")) == ("notes\n", "draft\n")
    assert world.line("touch x").stderr == ""


@as_root
def test_another_users_settings_are_not_obeyed_and_their_files_stay_theirs(world):
    world.sh(f"git config core.fsmonitor 'touch ~/obeyed'; echo draft > docs/draft.md; chown -R {NOBODY} .")
    world.verb("undo", undo_id(world.line("rm -r docs").stderr))
    assert [(world.repo / name).stat().st_uid for name in ("docs", "docs/draft.md")] == [NOBODY, NOBODY]
    assert not (world.home / "obeyed").exists()
    assert world.line("rm -rf .git").returncode == 77
