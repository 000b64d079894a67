"""What a step would lose in a given repository, asked of the programs directly, with no proxy and no shim."""

import os
import shlex
import shutil
import time

import pytest

from safeexec.policy.compiled import load_policy
from safeexec.programs.base import Step
from safeexec.programs.registry import program_for
from safeexec.system.caller import new_context
from tests.world import REPOSITORY, World

EDIT = "echo edit >> src/app.py"
BRANCH = "git switch -qc topic; git commit -q --allow-empty -m only; git switch -q main"
PROTECT = """mkdir -p ~/.config/safeexec; echo n > docs/notes.md; git add -A; git commit -qm notes
printf '[files]\\nprotected = ["docs/*", "!docs/notes.md"]\\n' > ~/.config/safeexec/policy.toml"""


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("template"))
    world.sh(f"{REPOSITORY} git remote set-url origin ../origin.git")
    return world.root


@pytest.fixture
def risks(sealed_process, template):
    """Set a scene, and return each effect of a command with the names that it puts at risk."""
    world = sealed_process
    shutil.copytree(template, world.root, dirs_exist_ok=True)

    def of(scene, command):
        world.sh(scene)
        top, (name, *args) = str(world.repo), shlex.split(command)
        line = new_context("", time.time() + 1, top)
        step = Step(name, args, top, dict(os.environ), line, load_policy(top, f"{top}/.git"), lambda _: None)
        return {
            risk.effect: sorted({*risk.files, *risk.staged, *risk.refs, *risk.protected})
            for run in program_for(step).runs()
            for risk in run.risks()
        }

    return of


@pytest.mark.parametrize(
    ("scene", "command", "expected"),
    [
        (EDIT, "git reset --hard", {"revert": ["src/app.py"]}),
        (EDIT, "git -C src restore app.py", {"revert-file": ["src/app.py"]}),
        (f"{EDIT}; git config alias.undo 'checkout -- .'", "git undo", {"revert": ["src/app.py"]}),
        (f"{EDIT}; git add .; git show @:src/app.py > src/app.py", "git reset --hard", {"revert": ["src/app.py"]}),
        (
            f"{EDIT}; git config my.repo $PWD",
            "git for-each-repo --config=my.repo restore .",
            {"revert": ["src/app.py"]},
        ),
        ("echo new > notes; echo KEY=1 > .env", "git clean -fd", {"clean": ["notes"]}),
        ("mkdir build; echo o > build/o; echo KEY=1 > .env", "git clean -fdx", {"clean": [".env"]}),
        (EDIT, "rm -r src", {"delete": ["src/app.py"]}),
        (EDIT, "git rm -f src/app.py", {"delete": ["src/app.py"]}),
        (BRANCH, "git branch -D topic", {"drop-history": ["refs/heads/topic"]}),
        (BRANCH, "git fetch origin +main:topic", {"drop-history": ["refs/heads/topic"]}),
        (BRANCH, "rm -rf .git", {"delete-repo": ["refs/heads/topic"]}),
        (PROTECT, "rm -r docs", {"protected": ["docs/guide.md"]}),
        (PROTECT, "mv docs/guide.md src", {"protected": ["docs/guide.md"]}),
    ],
)
def test_work_that_exists_nowhere_else_is_at_risk(risks, scene, command, expected):
    assert risks(scene, command) == expected


@pytest.mark.parametrize(
    ("scene", "command"),
    [
        ("", "git reset --hard HEAD~"),
        ("", "rm -rf src"),
        (EDIT, "git checkout -- README.md"),
        (EDIT, "git reset --hard --no-such-option"),
        (EDIT, "git rm src/app.py"),
        (EDIT, "rm src"),
        (f"{EDIT}; git stash -q; git stash apply -q", "git reset --hard"),
        (f"{EDIT}; git add .", "git restore src/app.py"),
        ("echo new > notes; cp notes notes.bak", "rm notes"),
        ("echo new > notes", "git clean -fn"),
        (f"{BRANCH}; git tag kept topic", "git branch -D topic"),
        (PROTECT, "unlink docs/notes.md"),
        (PROTECT, "mv docs/guide.md docs/manual.md"),
    ],
)
def test_nothing_is_at_risk_if_it_is_held_elsewhere_or_the_step_would_fail(risks, scene, command):
    assert risks(scene, command) == {}


def test_a_forced_push_risks_only_what_the_remote_alone_has(risks):
    assert risks("git commit -q --allow-empty -m more", "git push -f") == {}
    assert list(risks("git reset -q --hard HEAD~2", "git push -f")) == ["overwrite-remote"]
