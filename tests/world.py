"""A sealed home with a repository in it, and the real programs run there."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from safeexec.system.run import is_shim_folder
from tests import installed

PROJECT = installed.PROJECT
# The product always runs from a bare install of the current source.
BIN = installed.refresh()
PYTHON = str(BIN / "python")
DEVELOPMENT_TOOLS = str(Path(sys.executable).parent)
SAFEEXEC = str(BIN / "safeexec")
# The suite may itself be running through safeexec.
PATH = ":".join(
    [str(BIN), DEVELOPMENT_TOOLS, *(folder for folder in os.environ["PATH"].split(":") if not is_shim_folder(folder))]
)
IS_BASH_3 = subprocess.check_output(["bash", "-c", "echo $BASH_VERSION"], env={"PATH": PATH}).startswith(b"3.")

REPOSITORY = r"""
git init -q --bare -b main origin.git
git init -q -b main repo && cd repo
mkdir src docs
printf 'build/\nnode_modules/\n__pycache__/\n.env\n*.db\n' > .gitignore
printf 'def main():\n    return 1\n' > src/app.py
printf 'def helper():\n    return 2\n' > src/util.py
echo '# Guide' > docs/guide.md; echo '# Demo' > README.md
git add -A; git commit -qm one
echo '# more' >> src/app.py; git commit -qam two
git remote add origin "$ROOT/origin.git"; git push -qu origin main
"""


def need(program):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    found = shutil.which(program, path=PATH)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


def path_without(program, folder):
    """Fill `folder` with links to everything on PATH but one program. Returns it, for use as PATH."""
    folder.mkdir()
    found = {path.name: path for one in reversed(PATH.split(":")) for path in Path(one).glob("*")}
    for name in found.keys() - {program}:
        (folder / name).symlink_to(found[name])
    return str(folder)


def undo_id(text):
    """The id in the last `safeexec undo ID` that ends a line."""
    return re.findall(r"safeexec undo (\w+)$", text, re.MULTILINE)[-1]


class World:
    def __init__(self, top, compiled_policy=None):
        self.top = Path(top).resolve()
        self.root, self.home = self.top / "root", self.top / "home"
        self.repo, self.state = self.root / "repo", self.home / "state"
        self.root.mkdir(parents=True)
        (self.home / "tmp").mkdir(parents=True)
        self.env = {
            "PATH": PATH,
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "ROOT": str(self.root),
            "LC_ALL": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(self.top),
            "npm_config_offline": "true",
            "npm_config_update_notifier": "false",
            "SAFEEXEC_HOME": str(self.state),
        }
        for role in ("AUTHOR", "COMMITTER"):
            self.env[f"GIT_{role}_NAME"] = "dev"
            self.env[f"GIT_{role}_EMAIL"] = "dev@example.invalid"
            self.env[f"GIT_{role}_DATE"] = "2026-01-01T00:00:00Z"
        if compiled_policy:
            self.state.mkdir(mode=0o700)
            shutil.copytree(compiled_policy, self.state / "cache")

    def run(self, argv, cwd=None, stdin="", env=None, timeout=120):
        return subprocess.run(
            argv,
            cwd=cwd or (self.repo if self.repo.is_dir() else self.root),
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=timeout,
        )

    def sh(self, script, **options):
        """Set the scene with plain bash, which must succeed. Returns its stdout."""
        done = self.run(["bash", "-ec", script], **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def line(self, text, **options):
        """Run a line through the proxy."""
        return self.run([SAFEEXEC, "-c", text], **options)

    def verb(self, *args, **options):
        return self.run([SAFEEXEC, *args], **options)

    def log(self):
        return [json.loads(row) for row in self.verb("log", "--json").stdout.splitlines()]

    def read(self, name):
        return (self.repo / name).read_text()

    def query(self, sql, *values):
        with closing(sqlite3.connect(self.state / "safeexec.db", timeout=15)) as connection, connection:
            connection.row_factory = sqlite3.Row
            return [dict(row) for row in connection.execute(sql, values)]
