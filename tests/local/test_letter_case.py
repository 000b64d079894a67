"""Names that differ only in case. Most of these need a file system that ignores it: macOS's, or `CASELESS_FOLDER`."""

import os
import tempfile
from pathlib import Path

import pytest

from tests.world import REPOSITORY, undo_id

UNPUSHED = "echo work > new.txt; git add new.txt; git commit -qm new"


def ignores_case(folder):
    return (folder / ".GIT").exists()


@pytest.fixture
def caseless(empty_world):
    """A world whose repository is on a file system that ignores case."""
    with tempfile.TemporaryDirectory(dir=os.environ.get("CASELESS_FOLDER", empty_world.root)) as folder:
        world = empty_world
        world.root = Path(folder).resolve()
        world.repo, world.env["ROOT"] = world.root / "repo", str(world.root)
        world.sh(REPOSITORY)
        if not ignores_case(world.repo):
            pytest.skip("this file system tells cases apart")
        yield world


@pytest.mark.parametrize(
    "command", ["rm -rf .GIT", "rm -rf .Git/OBJECTS", "rm .GIT/head", "rm -rf ../REPO", "RM -rf .git"]
)
def test_the_repository_is_guarded_under_any_spelling(caseless, command):
    caseless.sh(UNPUSHED)
    if command.startswith("RM"):
        # The shims have to be on that file system too.
        caseless.env["SAFEEXEC_HOME"] = str(caseless.root / "state")
    refused = caseless.line(command)
    assert refused.returncode == 77, refused.stderr
    assert "(delete-repo)" in refused.stderr
    assert caseless.sh("git log -1 --format=%s") == "new\n"


@pytest.mark.parametrize("command", ["rm -r SRC", "git mv -f README.md SRC/APP.PY"])
def test_uncommitted_work_is_found_under_any_spelling(caseless, command):
    caseless.sh("""echo work >> src/app.py; printf '[effects]\\ndelete = "block"\\n' > .safeexec.toml""")
    assert "src/app.py" in caseless.line(command).stderr
    assert "work" in caseless.read("src/app.py")


def test_the_shim_passes_on_a_file_that_the_checkpoint_lacks(caseless):
    caseless.sh("""
        mkdir -p ~/.config/safeexec; printf '[limits]\\nignored_file_mb = 1\\n' > ~/.config/safeexec/policy.toml
        seq 300000 > .env; touch -t 202001010000 .env
    """)
    before = caseless.read(".env")
    # Under FUSE the kernel remembers the other spelling of a deleted file for a second.
    said = caseless.line("rm .ENV; sleep 1.2").stderr
    assert "It was saved first" in said
    caseless.verb("undo", undo_id(said))
    assert caseless.read(".env") == before


def test_a_branch_is_found_under_any_spelling(caseless):
    caseless.sh(f"git switch -qc topic; {UNPUSHED}; git switch -q main")
    caseless.sh("""printf '[effects]\\ndrop-history = "block"\\n' > .safeexec.toml""")
    assert caseless.line("git branch -D TOPIC").returncode == 77


def test_where_case_matters_another_spelling_is_another_name(world):
    if ignores_case(world.repo):
        pytest.skip("this file system ignores case")
    world.sh(f"{UNPUSHED}; mkdir .GIT; touch .GIT/HEAD")
    done = world.line("rm .GIT/HEAD && rm -rf .GIT")
    assert (done.returncode, done.stderr) == (0, "")
    assert not (world.repo / ".GIT").exists()
