"""check and paths."""

import json
import re

from safeexec.cli import VERBS


def test_check_judges_without_running(world):
    world.sh("echo edit >> src/app.py")
    done = world.verb("check", "--json", "touch made; cd src && git checkout -- .")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["verdict"], answer["steps"][-1]["effect"]) == (77, "block", "revert")
    assert answer["steps"][-1]["at_risk"] == [{"effect": "revert", "kind": "file", "name": f"{world.repo}/src/app.py"}]
    assert world.sh("git status --short") == " M src/app.py\n"


def test_check_goes_by_what_is_at_risk(world):
    assert world.verb("check", "git reset --hard").stdout == "allow: it would run\n"
    world.sh("echo new > new")
    assert world.verb("check", "rm new").stdout.startswith("snapshot")
    assert world.verb("check", "echo 'git clean -f'").stdout == "allow: it would run (read-only)\n"
    assert "overwrite uncommitted work in new" in world.verb("check", "date > new").stdout


def test_paths_are_where_the_state_is(world):
    world.line("touch x")
    places = json.loads(world.verb("paths", "--json").stdout)
    assert places["database"] == str(world.state / "safeexec.db")
    assert places["config"] == str(world.home / ".config/safeexec")


def test_a_new_state_home_is_private(world):
    world.line("touch x", env={"SAFEEXEC_HOME": "", "XDG_STATE_HOME": str(world.home / "xdg")})
    assert (world.home / "xdg/safeexec").stat().st_mode & 0o777 == 0o700


def test_help_lists_every_verb_under_a_heading_with_the_everyday_ones_first(empty_world):
    shown = empty_world.verb("--help").stdout
    listed = re.findall(r"^  ([a-z]+)  ", shown.partition("Everyday:")[2], re.MULTILINE)
    assert listed[:5] == ["setup", "doctor", "review", "undo", "approve"]
    assert sorted(listed) == sorted(VERBS)
