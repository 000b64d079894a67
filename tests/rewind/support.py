"""A session's lines, and all of a repository that a rewind must get right."""

import os
import stat

from tests.world import undo_id

NUMBERED = "seq -f 'a%g' 30 > a.py; seq -f 'b%g' 30 > b.py; git add -A; git commit -qm numbered; git push -q"
_GIT_STATE = "git ls-files -s; git symbolic-ref -q HEAD || git rev-parse HEAD; git for-each-ref refs/heads refs/tags"


def agent(world, line, session="ann"):
    return world.line(line, env={"SAFEEXEC_SESSION": session})


def run_all(world, *lines, session="ann"):
    for line in lines:
        done = agent(world, line, session)
        assert done.returncode == 0, done.stderr


def files_in(top):
    """Map each file's name to its mode and contents."""
    paths = [path for path in top.rglob("*") if ".git" not in path.parts and (path.is_symlink() or path.is_file())]
    return {
        str(path.relative_to(top)): (
            stat.filemode(path.lstat().st_mode),
            os.readlink(path) if path.is_symlink() else path.read_bytes(),
        )
        for path in paths
    }


def state_of(world):
    return files_in(world.repo), world.sh(f"{_GIT_STATE}; git stash list --format=%H").splitlines()


def rewind(world, *options, status=0):
    done = world.verb("rewind", "ann", "--yes", *options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def take_back(world, said):
    done = world.verb("undo", undo_id(said))
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
