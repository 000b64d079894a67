"""What a refusal says, and that each way out works when pasted."""

import re
import shutil

import pytest

from tests.local.outcomes import State

AGENT = {"SAFEEXEC_SESSION": "agent"}
REMOTE_COMMIT = """
git clone -q ../origin.git ../other; git -C ../other switch -qc topic; echo PRECIOUS_theirs > ../other/t
git -C ../other add t; git -C ../other commit -qm theirs; git -C ../other push -q origin topic; rm -rf ../other
git switch -qc topic; echo mine > m; git add m; git commit -qm mine
"""


def ways_out(refusal):
    return [way for way in re.findall(r"^\S[^:\n]*:  +(\S.*)$", refusal, re.MULTILINE) if "approve" not in way]


def test_the_whole_message(world):
    world.sh("printf 'a\\nb\\n' >> src/app.py; sed -i 1d src/util.py; echo c >> src/util.py")
    done = world.line("echo before; git checkout -- . 2>/dev/null || true; echo after")
    assert (done.returncode, done.stdout) == (77, "before\n")
    assert re.sub(r" +", " ", done.stderr).splitlines()[:6] == [
        "safeexec: refused `git checkout -- .` (revert). The rest of the line did not run.",
        "It would discard uncommitted changes in 2 files:",
        " src/app.py +2 -0, the person's",
        " src/util.py +1 -1, the person's",
        "Only if its owner asked you to drop it (saved first): safeexec discard src/util.py",
        "To set all changes aside and keep them: git stash",
    ]


@pytest.mark.parametrize(("changed", "is_offered"), [("src/app.py", True), ("README.md", False)])
def test_dropping_a_commit_can_keep_unrelated_changes(world, changed, is_offered):
    start = world.sh("git rev-parse HEAD")
    world.sh(f"echo try >> README.md; git commit -qam try; echo work >> {changed}")
    ways = [way for way in ways_out(world.line("git reset --hard HEAD~1").stderr) if "--keep" in way]
    assert bool(ways) == is_offered
    for way in ways:
        assert world.line(way).returncode == 0
        assert world.sh("git rev-parse HEAD") == start and world.read(changed).endswith("work\n")


def test_taking_back_only_the_latest_edit(world):
    world.sh("echo earlier >> src/app.py")
    world.line("echo latest >> src/app.py", env=AGENT)
    take_back = ways_out(world.line("git restore src/app.py", env=AGENT).stderr)[0]
    assert world.line(take_back, env=AGENT).returncode == 0
    assert world.read("src/app.py").endswith("# more\nearlier\n")


@pytest.mark.parametrize(
    ("setup", "line"),
    [
        ("echo PRECIOUS_a >> src/app.py; echo PRECIOUS_b >> README.md", "git reset --hard"),
        ("echo PRECIOUS_a >> src/app.py", "cd src && git checkout -- app.py"),
        ('echo PRECIOUS_a > "it\'s \\$(a) file"; echo PRECIOUS_b > ./-n', "git clean -fd"),
        ("printf PRECIOUS_a > $'new\\nline\\e[2J\\xff'", "git clean -f"),
        ("echo PRECIOUS_a > .env", "git clean -fdX"),
        ("git switch -qc side; echo PRECIOUS_a > s; git add s; git commit -qm s; git switch -q main", "rm -rf .git"),
        ("git worktree add -q ../wt; echo PRECIOUS_a > ../wt/new", "git worktree remove -f ../wt"),
        (REMOTE_COMMIT, "git push -f origin topic"),
    ],
    ids=lambda text: text[:30].strip(),
)
def test_each_way_out_works_when_pasted_and_loses_nothing(world, setup, line):
    world.sh(setup)
    planted, refusal = State(world).markers, world.line(line)
    assert refusal.returncode == 77
    assert "\x1b" not in refusal.stderr
    assert ways_out(refusal.stderr), refusal.stderr
    shutil.copytree(world.root, world.top / "spare", symlinks=True)
    for way in ways_out(refusal.stderr):
        done = world.line(way)
        assert done.returncode == 0, (way, done.stderr)
        if way.startswith("safeexec discard"):
            assert State(world).markers < planted
            world.verb("undo")
        assert State(world).markers == planted, way
        shutil.rmtree(world.root)
        shutil.copytree(world.top / "spare", world.root, symlinks=True)


def test_a_repository_with_files_and_commits_at_risk_is_named_once(world):
    world.sh("echo work > new; git commit -qm local --allow-empty")
    refusal = world.line("cd .. && rm -rf repo").stderr
    assert refusal.count("holds work that is found nowhere else") == 1
    assert "new" in refusal
    assert "branch main" in refusal


@pytest.mark.parametrize("target", ["/", "~", "$HOME/../home", "/usr", "/etc/"])
def test_home_root_and_system_folders_are_forbidden(world, target):
    """By verdict alone: `check` runs nothing."""
    done = world.verb("check", f"rm -rf {target}")
    assert (done.returncode, done.stdout.split(":")[0]) == (77, "forbid")


def test_older_files_outside_any_repository_are_blocked(world):
    """By verdict alone."""
    done = world.verb("check", "rm -rf /usr/share/git-core")
    assert (done.returncode, done.stdout.split(":")[0]) == (77, "block")
    assert "delete-outside" in done.stdout


@pytest.mark.parametrize("line", ["git checkout -- .", "git restore src/app.py", "git reset --hard", "git clean -fd"])
def test_a_lone_revert_is_refused_as_it_is_later_in_a_line(world, line):
    world.sh("echo edit >> src/app.py; echo new > new")
    alone, later = world.line(line), world.line(f"true; {line}")
    assert (alone.returncode, alone.stdout, alone.stderr) == (77, later.stdout, later.stderr)
    assert [(row["verdict"], row["status"]) for row in world.log()] == [("block", 77)] * 2


def test_a_lone_revert_that_bash_would_not_run_is_not_refused(world):
    world.sh("echo edit >> src/app.py")
    assert world.verb("-n", "-c", "git checkout -- .").returncode == 0
    assert world.line("git checkout -- .", env={"BASH_FUNC_git%%": "() { echo mine; }"}).stdout == "mine\n"
