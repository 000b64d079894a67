"""A bug in safeexec gives one line and the path of a log, and lets no risky step through."""

import pytest

from tests.installed import install_copy


@pytest.fixture
def with_a_bug_in(world):
    """Installs a copy of the package in which one module cannot be imported, and returns its `safeexec`."""

    def install(module):
        prefix = world.home / "buggy"
        (install_copy(prefix) / module).write_text("raise KeyError('a bug')\n")
        return str(prefix / "bin/safeexec")

    return install


def assert_one_line_and_a_log(world, done):
    assert len(done.stderr.splitlines()) == 1, done.stderr
    assert done.stderr.endswith(f"details in {world.state}/faults.log\n")
    assert "a bug" in (world.state / "faults.log").read_text()


@pytest.mark.parametrize(
    "module", ["programs/git/checkout.py", "worktree/copies.py", "proxy/messages.py", "proxy/step_runner.py"]
)
def test_in_judging(world, with_a_bug_in, module):
    world.sh("echo edit >> README.md")
    done = world.run([with_a_bug_in(module), "-c", "true; git checkout -- . 2> /dev/null; echo went on"])
    assert (done.returncode, done.stdout) == (70, "")
    assert_one_line_and_a_log(world, done)
    assert "edit" in world.read("README.md")


@pytest.mark.parametrize("module", ["snapshots/checkpoint.py", "snapshots/lost_files.py"])
def test_around_an_ordinary_line(world, with_a_bug_in, module):
    world.sh("echo edit >> README.md")
    done = world.run([with_a_bug_in(module), "-c", "echo more >> README.md; echo ran; exit 3"])
    assert (done.returncode, done.stdout) == (3, "ran\n")
    assert_one_line_and_a_log(world, done)


def test_in_a_verb(world, with_a_bug_in):
    done = world.run([with_a_bug_in("snapshots/restore.py"), "undo"])
    assert done.returncode == 70
    assert_one_line_and_a_log(world, done)
