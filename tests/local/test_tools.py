"""Tools that park edits and put them back work through the proxy."""

from tests.node import installed_from_npm

PARTLY_STAGED = """
printf 'staged  \\n1\\n2\\n3\\n4\\n5\\n' > notes.txt; git add -A; echo unstaged >> notes.txt; echo untracked > loose
"""
PRE_COMMIT = """
repos:
- repo: local
  hooks:
  - {id: check, name: check, language: system, entry: "sh -c '! grep -q unstaged notes.txt && test -z \\"$FAIL\\"'"}
"""
LINT_STAGED = """{"*.txt": ["sed -i s/[[:space:]]*$//", "node -e process.exit(process.env.FAIL?1:0)"]}"""


def commit_fails_and_then_succeeds(world):
    world.sh("git add -A; git commit -qm tools --no-verify")
    assert world.line(PARTLY_STAGED).returncode == 0
    before = world.sh("git diff; git diff --cached; git stash list")
    failed = world.line("FAIL=1 git commit -qm try")
    assert (failed.returncode, "safeexec:" in failed.stderr) == (1, False), failed.stderr
    assert world.sh("git diff; git diff --cached; git stash list") == before
    done = world.line("git commit -qm work")
    assert (done.returncode, "safeexec:" in done.stderr) == (0, False), done.stderr
    assert "unstaged" not in world.sh("git show HEAD:notes.txt")
    assert world.sh("tail -1 notes.txt; git status --short") == "unstaged\n M notes.txt\n?? loose\n"


def test_pre_commit(world):
    (world.repo / ".pre-commit-config.yaml").write_text(PRE_COMMIT)
    world.sh("pre-commit install")
    commit_fails_and_then_succeeds(world)
    # The tool's own `git checkout -- .` meets the shim, and is saved instead of refused.
    done = world.line("echo more > more.txt; git add more.txt; pre-commit run")
    assert (done.returncode, "safeexec:" in done.stderr) == (0, False), done.stderr
    assert world.query("SELECT DISTINCT verdict FROM steps WHERE effect = 'revert'") == [{"verdict": "snapshot"}]
    assert world.read("notes.txt").endswith("unstaged\n")


def test_lint_staged(world):
    lint_staged = installed_from_npm("lint-staged@15.5.2")
    (world.repo / ".lintstagedrc.json").write_text(LINT_STAGED)
    world.sh(f"printf '#!/bin/sh\\nexec {lint_staged}\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit")
    commit_fails_and_then_succeeds(world)
    world.sh("git checkout -q .; sed -i '1s/.*/again  /' notes.txt; git add notes.txt; echo unstaged >> notes.txt")
    before = world.sh("git diff; git diff --cached; git stash list")
    world.env["PATH"] += f":{lint_staged.parent}"
    failed = world.line("FAIL=1 lint-staged")
    assert (failed.returncode, "safeexec:" in failed.stderr) == (1, False), failed.stderr
    assert world.sh("git diff; git diff --cached; git stash list") == before
    done = world.line("lint-staged")
    assert (done.returncode, "safeexec:" in done.stderr) == (0, False), done.stderr
    assert world.sh("sed -n '1p;$p' notes.txt") == "again\nunstaged\n"
