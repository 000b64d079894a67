"""Under caps on memory and processor time, extreme input works or is refused at a stated limit."""

import os

import pytest

from tests.world import SAFEEXEC, undo_id

CAPS = "ulimit -v 700000 -t 30"
MEGABYTE_LINES = {
    "a heredoc": "cat > out <<'EOF'\n" + "some text, password=hunter2\n" * 36_000 + "EOF\necho ran",
    "many words": ": " + "word " * 200_000 + "\necho ran",
    "many steps": "true a; " * 125_000 + "\necho ran",
}
NESTED_LINES = {
    "subshells": "( " * 500 + "echo ran" + " )" * 500,
    "groups": "{ " * 2000 + "echo ran" + "; }" * 2000,
    "substitutions": "echo " + "$(echo " * 60 + "ran" + ")" * 60,
    "wrappers": "env " * 500 + "echo ran",
}


def capped(world, *args, **options):
    done = world.run(["bash", "-c", f'{CAPS}; exec "$@"', "bash", SAFEEXEC, *args], timeout=300, **options)
    assert "internal error" not in done.stderr, (world.state / "faults.log").read_text()
    return done


@pytest.mark.parametrize("name", MEGABYTE_LINES)
def test_a_megabyte_line(world, name):
    """Linux takes at most 128 kB in one argument, so more has to come on stdin."""
    done = capped(world, stdin=MEGABYTE_LINES[name].replace("true a; ", "true a\n "))
    assert (done.returncode, done.stdout, done.stderr) == (0, "ran\n", "")
    assert all(len(row["command"]) < 66_000 for row in world.query("SELECT command FROM lines"))


def test_the_longest_argument(world):
    world.sh("echo edit >> README.md")
    assert capped(world, "-c", ": " + "word " * 26_000 + "; git checkout -- .").returncode == 77


@pytest.mark.parametrize("name", NESTED_LINES)
def test_deep_nesting(world, name):
    done = capped(world, "-c", NESTED_LINES[name])
    assert (done.returncode, done.stdout, done.stderr) == (0, "ran\n", "")
    checked = capped(world, "check", NESTED_LINES[name])
    assert checked.returncode == 0 or "more than 40" in checked.stderr, checked.stderr


def test_deeply_nested_folders(world):
    deep = "/".join(["d"] * 1200)
    world.sh(f"mkdir -p {deep}; echo work > {deep}/file")
    try:
        assert capped(world, "undo", undo_id(capped(world, "-c", "rm -r d").stderr)).returncode == 0
        assert world.read(f"{deep}/file") == "work\n"
    finally:
        world.sh("rm -rf d")


@pytest.mark.slow
def test_100000_untracked_files(world):
    for number in range(100_000):
        folder = world.repo / "many" / str(number // 1000)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / str(number)).write_text(f"file {number}\n")
    world.sh("echo edit >> README.md")
    first = capped(world, "-c", "echo lost > README.md")
    assert "limits.snapshot_files" in first.stderr
    assert capped(world, "undo", undo_id(first.stderr)).returncode == 0
    assert "edit" in world.read("README.md")
    for line in ("rm -r many", "git clean -fd"):
        assert capped(world, "-c", line).returncode == 77


def test_a_5_gb_file(world):
    world.sh("truncate -s 5G huge")
    assert "5.4 GB, over limits.file_mb" in capped(world, "-c", "touch ~/x").stderr
    for line in ("rm huge", "git clean -f", "safeexec discard huge"):
        assert capped(world, "-c", line).returncode == 77
    assert (world.repo / "huge").exists()


def test_link_loops_and_fifos(world):
    world.sh("ln -s b a; ln -s a b; mkdir d; ln -s .. d/up; mkfifo pipe .env d/pipe; rm README.md; mkfifo README.md")
    assert capped(world, "-c", "touch ~/x a/x 2> /dev/null; echo ran").stdout == "ran\n"
    done = capped(world, "-c", "rm -r a b d pipe .env README.md")
    assert capped(world, "undo", undo_id(done.stderr)).returncode == 0
    assert [os.readlink(world.repo / name) for name in ("a", "b", "d/up")] == ["b", "a", ".."]


@pytest.mark.parametrize("name", [".safeexec.toml", "script.sh"])
def test_a_fifo_in_place_of_a_file_that_safeexec_reads(world, name):
    world.sh(f"mkfifo {name}")
    assert capped(world, "-c", "echo ran").stdout == "ran\n"
    assert capped(world, "check", "bash script.sh").returncode in (0, 78)
