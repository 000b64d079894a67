"""Whatever is wrong with the state home: ordinary lines run with one warning, and no risky step does."""

import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.world import SAFEEXEC, undo_id

RISKY = ("git checkout -- .", "rm notes.txt", "git branch -D side")


@pytest.fixture
def world(world):
    world.sh("git switch -qc side; echo s > s; git add s; git commit -qm s; git switch -q main")
    world.sh("echo edit >> README.md; echo notes > notes.txt")
    return world


def assert_fails_safe(world, run, cause):
    before = world.sh("git status --short; git branch")
    for ordinary in ("echo ran", "git status > /dev/null && touch ~/x && rm ~/x && echo ran"):
        done = run(ordinary)
        assert (done.returncode, done.stdout) == (0, "ran\n")
        assert len(done.stderr.splitlines()) == 1
        assert cause in done.stderr
    for risky in RISKY:
        done = run(f"{risky} 2> /dev/null || true; echo went on")
        assert (done.returncode, done.stdout) == (77, ""), done.stderr
        assert "refused" in done.stderr
    assert world.sh("git status --short; git branch") == before


def test_a_state_home_that_cannot_be_made(world):
    env = {"SAFEEXEC_HOME": str(world.repo / "README.md/state")}
    assert_fails_safe(world, lambda line: world.line(line, env=env), "README.md/state")


@pytest.mark.parametrize(
    ("harm", "cause"),
    [("mount -o remount,ro state", "Read-only"), ("cat /dev/zero > state/filler 2> /dev/null || :", "full")],
    ids=["read-only", "full"],
)
def test_on_a_real_file_system(world, harm, cause):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("mounting needs a user namespace")
    world.line("touch ~/x")
    world.sh("cd; mv state whole; mkdir state")
    prepare = f'(cd; mount -t tmpfs -o size=4m none state; cp -a whole/. state; {harm}); exec "$0" -c "$1"'
    assert_fails_safe(world, lambda line: world.run(["unshare", "-rm", "bash", "-ec", prepare, SAFEEXEC, line]), cause)


def checkpointed_database(world):
    world.line("touch ~/x")
    with closing(sqlite3.connect(world.state / "safeexec.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return world.state / "safeexec.db"


@pytest.mark.parametrize("intact", [0, 4096], ids=["header", "pages"])
def test_a_corrupt_database_is_kept(world, intact):
    file = checkpointed_database(world)
    damaged = file.read_bytes()[:intact].ljust(file.stat().st_size, b"\x55")
    file.write_bytes(damaged)
    assert_fails_safe(world, world.line, "is damaged")
    assert file.read_bytes() == damaged
    world.sh(world.verb("log").stderr.partition("start a new one: ")[2])
    assert world.line("echo ran").stderr == ""
    assert [path.read_bytes() for path in world.state.glob("damaged*/safeexec.db")] == [damaged]


def test_a_database_from_a_newer_version_is_left_as_it_is(world):
    file = checkpointed_database(world)
    world.query("PRAGMA user_version = 999")
    newer = file.read_bytes()
    assert_fails_safe(world, world.line, "from a newer safeexec")
    assert file.read_bytes() == newer


def test_a_state_home_deleted_between_lines_is_made_again(world):
    world.line("touch ~/x")
    shutil.rmtree(world.state)
    assert world.verb("undo", undo_id(world.line("rm notes.txt").stderr)).returncode == 0


@pytest.mark.parametrize("risky", RISKY)
def test_a_state_home_deleted_within_a_line(world, risky):
    before = world.sh("git status --short; git branch")
    done = world.line(f'find "$SAFEEXEC_HOME" -delete; {risky}; echo went on')
    assert (done.returncode, done.stdout) == (77, ""), done.stderr
    assert "refused" in done.stderr
    assert world.sh("git status --short; git branch") == before


@pytest.mark.parametrize("target", ["-r ~/state", "-r ~/state/snapshots", "~/state/safeexec.db"])
def test_a_line_cannot_rm_the_state_home(world, target):
    assert world.line(f"rm {target}").returncode == 77
    assert (world.state / "safeexec.db").exists()


@pytest.mark.parametrize("callers", [8, pytest.param(32, marks=pytest.mark.slow)])
def test_many_callers_at_once_on_a_new_state_home(world, callers):
    shutil.rmtree(world.state)
    for number in range(callers):
        world.sh(f"git worktree add -q ../w{number} && echo note > ../w{number}/n{number}")

    def call(number):
        # Each has an index of its own, and every checkpoint also reads the next caller's.
        line = (
            f"test -d ../w{(number + 1) % callers} && echo x > own && git add own && git commit -qm own && rm n{number}"
        )
        return world.line(line, cwd=world.root / f"w{number}", env={"SAFEEXEC_SESSION": f"s{number}"}, timeout=600)

    with ThreadPoolExecutor(callers) as pool:
        done = list(pool.map(call, range(callers)))
    assert [(one.returncode, one.stderr.count("safeexec:")) for one in done] == [(0, 1)] * callers, {
        one.stderr for one in done
    }
    assert len(world.query("SELECT 1 FROM lines WHERE status = 0")) == callers
    assert len(world.query("SELECT DISTINCT line FROM losses WHERE fate = 'lost'")) == callers


def test_shims_that_a_power_cut_emptied_are_written_again(world):
    world.line("touch ~/x")
    world.sh('find "$SAFEEXEC_HOME/shims" -type f -exec truncate -s 0 {} +')
    done = world.line("git branch --show-current; git checkout .")
    assert (done.returncode, done.stdout) == (77, "main\n")


def test_a_state_home_within_the_worktree_is_neither_added_nor_cleaned(world):
    env = {"SAFEEXEC_HOME": str(world.repo / "state")}
    done = world.line("git add -A && git clean -fd && git ls-files state", env=env)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_line_leaves_nothing_in_tmpdir(world):
    assert world.line('touch x; ls -A "$TMPDIR"').stdout == ""
