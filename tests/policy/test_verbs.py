"""Trust, broken files, `init` and `policy`, through the real CLI."""

import json

import pytest

LOOSE = '[effects]\nrevert = "snapshot"\n'


def reverts(world, **options):
    world.sh("echo '# work' >> src/app.py", **options)
    return world.line("git reset --hard", **options).returncode == 0


def test_loosening_waits_for_trust_which_outlives_the_file_and_reaches_worktrees(desk):
    world = desk.world
    desk.repository(LOOSE)
    heard = [world.line("touch a", env={"SAFEEXEC_SESSION": "one"}).stderr for _ in range(2)]
    assert ["safeexec policy trust" in text for text in heard] == [True, False]
    assert not reverts(world)
    assert 'loosens   effects.revert: "block" -> "snapshot"' in desk.trust()
    desk.repo_file.unlink()
    assert reverts(world)
    world.sh("git worktree add -q ../linked")
    assert reverts(world, cwd=world.root / "linked")
    assert "effects.revert" in world.query("SELECT command FROM lines WHERE kind = 'trust'")[0]["command"]


@pytest.mark.slow
def test_a_profile_tightens_at_once(desk):
    desk.repository('profile = "strict"')
    desk.world.sh("echo work > notes.txt")
    assert "(delete)" in desk.world.line("rm notes.txt").stderr
    assert desk.world.read("notes.txt") == "work\n"


def test_with_no_good_version_only_read_only_lines_run(desk):
    desk.repository('\n\n[effects]\ndelet = "block"')
    done = desk.world.line("touch made")
    assert (done.returncode, (desk.world.repo / "made").exists()) == (78, False)
    assert done.stderr.count(f"{desk.repo_file}:2") == 1
    assert "Did you mean `delete`?" in done.stderr
    assert desk.world.line("cat README.md").stdout == "# Demo\n"
    assert [desk.world.verb(*args).returncode for args in (("policy", "check"), ("check", "touch a"))] == [78, 78]


@pytest.mark.slow
def test_a_broken_file_leaves_its_last_good_version_in_force(desk):
    desk.repository('[[rules]]\nid = "r"\ncommand = "deploy"')
    desk.fake("deploy")
    assert desk.world.line("true").returncode == 0
    desk.repository("[[rules")
    done = desk.world.line("touch made")
    assert (done.returncode, "last good version stays in force" in done.stderr) == (0, True)
    assert desk.world.line("deploy").returncode == 77
    assert desk.world.verb("policy", "trust", "--yes").returncode == 78


@pytest.mark.slow
def test_a_file_saved_on_windows_loads_as_a_clean_one(desk):
    desk.repository(b'\xef\xbb\xbf[[rules]]\r\nid = "r"\r\ncommand = "deploy"\r\nverdict = "Forbid"\r\n')
    assert desk.world.verb("check", "deploy").stdout.startswith("forbid: ")


@pytest.mark.slow
def test_a_file_over_the_limit_is_refused(desk):
    desk.repository(b"#" * 1_000_001)
    done = desk.world.line("touch made")
    assert (done.returncode, "over the limit of 1 MB" in done.stderr) == (78, True)


@pytest.mark.slow
def test_show_gives_the_origin_of_each_value(desk):
    desk.user("[sessions]\nidle_minutes = 5")
    desk.repository(LOOSE + 'delete = "block"\n[[leases]]\nname = "tests"\ncommands = "pytest"')
    listing = json.loads(desk.world.verb("policy", "show", "--json").stdout)
    values = {one["key"]: (one["value"], one["origin"]) for one in listing["values"]}
    assert values["sessions.idle_minutes"] == (5, "user")
    assert (values["effects.delete"], values["effects.revert"]) == (("block", "repository"), ("block", "default"))
    assert (listing["leases"][0]["name"], len(listing["waiting"])) == ("tests", 1)
    assert "lease tests (`pytest`" in desk.world.verb("policy", "show").stdout


def test_init_suggests_packs_and_overwrites_nothing(desk):
    desk.world.sh("touch main.tf Dockerfile; git add .")
    assert desk.world.verb("init").returncode == 0
    written = desk.repo_file.read_text()
    assert "(rule terraform-" in desk.world.verb("check", "terraform destroy").stdout
    assert desk.world.verb("policy", "check").stdout == f"{desk.repo_file}: valid\n"
    desk.repo_file.write_text(written + "# mine\n")
    assert desk.world.verb("init").returncode != 0
    assert desk.repo_file.read_text().endswith("# mine\n")
