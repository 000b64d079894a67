import re
from pathlib import Path
from textwrap import dedent

import pytest

from safeexec.policy.compiled import load_policy

NO_PUBLISH = """
[[rules]]
id = "no-publish"
command = "npm publish"
unless = ["--dry-run"]
reason = "Releases go through CI."
instead = "Push a tag."
"""


def way_out(refused):
    """The command that ends a refusal, as it would be pasted."""
    assert refused.returncode == 77, refused.stderr
    return re.search(r"A person can allow this once: +(safeexec approve \w+)\n\Z", refused.stderr)[1]


def approve(world, line, **options):
    return world.sh(f"{way_out(world.line(line, **options))} --yes")


class Desk:
    """A world's policy files, and programs that only record that they ran."""

    def __init__(self, world):
        self.world = world
        self.repo_file = world.repo / ".safeexec.toml"
        self.user_file = world.home / ".config/safeexec/policy.toml"
        self.programs = world.top / "programs"
        self._record = world.top / "ran"
        world.env["PATH"] = f"{self.programs}:{world.env['PATH']}"

    def repository(self, text):
        _write(self.repo_file, text)

    def user(self, text):
        _write(self.user_file, text)

    def trust(self):
        done = self.world.verb("policy", "trust", "--yes")
        assert done.returncode == 0, done.stderr
        return done.stdout

    def fake(self, *names, body=""):
        """A bare name goes on PATH, and a path goes in the repository."""
        for name in names:
            path = (self.world.repo if "/" in name else self.programs) / name
            _write(path, f'#!/bin/sh\necho "${{0##*/}}" "$@" >> {self._record}\n{body}\n')
            path.chmod(0o755)

    def ran(self):
        return self._record.read_text().splitlines() if self._record.exists() else []

    def load(self):
        return load_policy(str(self.world.repo), str(self.world.repo / ".git"))


def _write(path: Path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())


@pytest.fixture
def desk(world):
    return Desk(world)


@pytest.fixture
def files(sealed_process):
    """For tests that load the policy in this process."""
    return Desk(sealed_process)
