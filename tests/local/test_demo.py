"""The demo, with gh and without it."""

from tests.installed import install_copy
from tests.world import need, path_without


def test_demo_really_runs_and_leaves_nothing(world):
    need("gh")
    done = world.verb("demo")
    assert done.returncode == 0, done.stdout + done.stderr
    for sign in ("safeexec: refused", "HEAD is now at", "dropped uncommitted work", "restored"):
        assert sign in done.stdout
    for sign in ("HTTP 502", "The server has 2 issues.", "Nothing was sent again", "The server has 1 issue."):
        assert sign in done.stdout
    assert not (world.state / "safeexec.db").exists()
    assert not list((world.home / "tmp").iterdir())


def test_demo_without_gh_says_so_in_one_line(world):
    done = world.verb("demo", env={"PATH": path_without("gh", world.home / "bin")})
    assert done.returncode == 0, done.stdout + done.stderr
    (about_gh,) = [row for row in done.stdout.splitlines() if " gh " in row]
    assert "gh is not installed" in about_gh


def test_demo_stops_when_a_line_does_not_do_what_its_caption_says(world):
    package = install_copy(world.home / "copy")
    (package / "programs/git/checkout.py").write_text("raise ImportError('damaged')\n")
    done = world.run([world.home / "copy/bin/safeexec", "demo"])
    assert done.returncode != 0
    assert "the demo went wrong at `git checkout -- .`" in done.stderr
