"""Generated sessions: `diff` leads from the start to the end, and `rewind` leads back."""

import os
import shutil
import signal
import tempfile
from contextlib import contextmanager

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from tests.rewind.support import NUMBERED, agent, files_in, rewind, state_of, take_back
from tests.world import REPOSITORY, World, need

SEED = int(os.environ.get("SEED", 1))
# What the person has left uncommitted.
STARTS = (
    "echo mine >> b.py",
    "sed -i 5s/$/mine/ a.py; git add a.py",
    "echo draft > draft.txt; echo KEY=1 > .env; chmod 600 .env",
    "rm docs/guide.md",
    "git rm -q --cached README.md",
    "echo old >> src/util.py; git stash -q -- src/util.py",
    "echo unpushed >> src/app.py; git commit -qm unpushed src/app.py; git branch older",
)
# `{n}` is the line's place in the session. Any of these may fail or be refused, as an agent's lines do.
LINES = (
    "sed -i 1s/$/.{n}/ a.py",
    "sed -i 5s/$/.{n}/ a.py; echo {n} >> b.py",
    "echo {n} > new{n}.txt; mkdir -p made/deep; echo {n} >> 'made/deep/a é.txt'",
    "printf '\\0\\1{n}' > data.bin; ln -sfn a.py link",
    "sh ../tool.sh {n}",
    "chmod +x src/util.py",
    "rm src/app.py",
    "mv src/util.py src/moved.py",
    "git mv docs/guide.md guide.md",
    "rm README.md && mkdir README.md && echo {n} > README.md/inner",
    "echo KEY={n} >> .env",
    "git add -A",
    "git add -A && git commit -qm 'commit {n}'",
    "sed -i 2s/$/.{n}/ a.py && git commit -qm 'edit {n}' a.py",
    "git commit -qa --amend -m 'amended {n}'",
    "git reset -q --soft HEAD~1",
    "git reset -q",
    "git switch -qc topic{n}",
    "git switch -q --detach",
    "git stash -q",
    "git stash pop -q || git reset -q",
    "git tag v{n}; git branch -qD older",
)
# The person's, and another session's, well away from the lines that the session changes.
OTHERS = (
    "sed -i 20s/$/.THEIRS{n}/ a.py",
    "sed -i 10s/$/.THEIRS{n}/ b.py",
    "echo THEIRS{n} > theirs{n}.txt",
    "echo THEIRS{n} > theirs{n}.txt; git add theirs{n}.txt; git commit -qm theirs{n} theirs{n}.txt",
    "echo THEIRS{n} >> b.py",
)
starts = st.lists(st.sampled_from(STARTS), unique=True, max_size=4)
sessions = st.lists(st.sampled_from(LINES), min_size=4, max_size=8)
interleaved = st.lists(
    st.tuples(st.sampled_from(LINES), st.sampled_from(OTHERS), st.booleans()), min_size=2, max_size=4
)
how_many = pytest.mark.parametrize(
    "examples", [2, pytest.param(int(os.environ.get("EXAMPLES", 40)), marks=pytest.mark.slow)]
)


def generated(examples, *strategies):
    options = settings(
        max_examples=examples,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    return lambda check: seed(SEED)(options(given(*strategies)(check)))()


@contextmanager
def scene(compiled_policy, start):
    with tempfile.TemporaryDirectory() as top:
        world = World(top, compiled_policy)
        world.sh(f"{REPOSITORY}\n{NUMBERED}\n" + "\n".join(start))
        (world.root / "tool.sh").write_text("echo $1 >> docs/made.md; echo $1 >> .gitignore; rm -f docs/guide.md\n")
        yield world


def without_ignored(files):
    return {name: file for name, file in files.items() if name != ".env"}


@how_many
def test_a_lone_sessions_diff_gives_the_end_and_its_rewind_the_start(compiled_policy, examples):
    @generated(examples, starts, sessions)
    def check(start, lines):
        with scene(compiled_policy, start) as world:
            before, copy = state_of(world), world.root / "copy"
            shutil.copytree(world.repo, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
            for n, line in enumerate(lines):
                agent(world, line.format(n=n))
            after = state_of(world)
            patch = world.verb("diff", "ann").stdout
            world.sh("git apply --allow-empty", cwd=copy, stdin=patch)
            assert without_ignored(files_in(copy)) == without_ignored(after[0])
            assert "KEY=" not in patch
            said = rewind(world)
            assert state_of(world) == before, said
            if before != after:
                take_back(world, said)
                assert state_of(world) == after


@how_many
def test_a_second_writer_loses_nothing(compiled_policy, examples):
    def theirs(world):
        found = world.sh("grep -rhoa --exclude-dir=.git 'THEIRS[0-9]*' . || :; git log --all --format=%s").split("\n")
        return {one for one in found if one.lower().startswith("theirs")}

    @generated(examples, starts, interleaved)
    def check(start, rounds):
        with scene(compiled_policy, start) as world:
            for n, (line, other, is_person) in enumerate(rounds):
                agent(world, line.format(n=n))
                if is_person:
                    world.run(["bash", "-c", other.format(n=n)])
                else:
                    agent(world, other.format(n=n), "bob")
            before = theirs(world)
            done = world.verb("rewind", "ann", "--yes")
            assert not done.stderr
            assert before <= theirs(world), done.stdout


@pytest.mark.parametrize("call", [2, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 3, 4, 5))])
def test_a_rewind_that_is_killed_midway_can_be_undone(compiled_policy, call):
    """git kills the rewind just after the nth call that changes a ref or the index. The files come between those."""
    with scene(compiled_policy, STARTS[:3]) as world:
        for n, line in enumerate(["git switch -qc topic", *LINES[:3], LINES[12], LINES[0]]):
            agent(world, line.format(n=n))
        before, folder = state_of(world), world.root / "bin"
        folder.mkdir()
        (folder / "git").write_text(
            f'#!/bin/sh\n{need("git")} "$@"; status=$?\n'
            f'case "$*" in *update-ref*|*"symbolic-ref -m"*|*update-index*) echo >> {folder}/calls\n'
            f'[ "$(wc -l < {folder}/calls)" -eq {call} ] && kill -KILL $PPID;; esac\nexit $status\n'
        )
        (folder / "git").chmod(0o755)
        killed = world.verb("rewind", "ann", "--yes", env={"PATH": f"{folder}:{world.env['PATH']}"})
        assert killed.returncode == -signal.SIGKILL
        assert state_of(world) != before
        take_back(world, f"safeexec undo {killed.stdout.split()[-1].rstrip('.')}")
        assert state_of(world) == before
