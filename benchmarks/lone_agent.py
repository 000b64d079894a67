"""Measure what coordination costs a session that is alone, against a copy of safeexec that has none.

In that copy, every module of ownership, leases and events is replaced by one whose functions do nothing, and the
database has no trigger for presence or claims. No policy key turns all of that off. Both copies have the same shims, so
the shims' tests for the marker files of a shared worktree are not measured.
"""

import compileall
import sys
from pathlib import Path

from benchmarks.timing import medians, report, sealed_world, timed
from tests.installed import install_copy
from tests.world import World

COORDINATION = ("ownership/*.py", "leases/*.py", "events.py")
EMPTY_MODULE = """
def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return lambda *args, **named: []
"""
LINES = {
    "a read-only line": "ls",
    "a line that writes nothing": "sh -c true",
    "an edit of a file": "echo $RANDOM >> src/app.py",
    "rm": "touch scratch && rm scratch",
    "git add and git commit": "echo $RANDOM > src/new.py && git add src/new.py && git commit -qm new",
    "a judged step": "git checkout -q main",
}
EARLIER_SESSIONS = 30


def install(world: World, with_coordination: bool) -> str:
    """Install a copy of safeexec in a world, and return its launcher."""
    package = install_copy(world.top / "copy")
    launcher = str(world.top / "copy/bin/safeexec")
    if not with_coordination:
        # The first line creates the database.
        world.run([launcher, "-c", "true"]).check_returncode()
        remove_coordination(world, package)
    compileall.compile_dir(package, quiet=2)
    return launcher


def remove_coordination(world: World, package: Path) -> None:
    for pattern in COORDINATION:
        if not (modules := [path for path in package.glob(pattern) if path.name != "__init__.py"]):
            raise SystemExit(f"the package has no {pattern}")
        for path in modules:
            path.write_text(EMPTY_MODULE)
    for trigger in world.query("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'"):
        if "presence" in trigger["sql"] or "claims" in trigger["sql"]:
            world.query(f"DROP TRIGGER {trigger['name']}")


def add_history(world: World, launcher: str) -> None:
    """Give a world uncommitted work, and sessions that have come and gone."""
    world.sh("for n in $(seq 20); do echo $n > notes-$n.txt; done")
    for _ in range(EARLIER_SESSIONS):
        world.sh(f"'{launcher}' -c 'echo >> README.md'; true")


def main() -> bool:
    with sealed_world() as ours, sealed_world() as theirs:
        launchers = [(world, install(world, world is ours)) for world in (ours, theirs)]
        for world, launcher in launchers:
            add_history(world, launcher)
        env = {"SAFEEXEC_SESSION": "alone"}
        # A line survives a fault of safeexec's with only a remark, and would then be quick for the wrong reason.
        for world, launcher in launchers:
            for text in LINES.values():
                if remarks := world.run([launcher, "-c", text], env=env).stderr:
                    raise SystemExit(f"`{text}`: {remarks}")
        seconds = medians(
            {
                f"{name} {side}": timed(world, [launcher, "-c", text], env=env)
                for name, text in LINES.items()
                for side, (world, launcher) in enumerate(launchers)
            }
        )
        present = "SELECT 1 FROM presence WHERE session = 'alone'"
        if theirs.query(present) or not ours.query(present):
            raise SystemExit("exactly one of the copies must have run with coordination")
    results = [report(f"alone, {name} / without", seconds[f"{name} 0"], seconds[f"{name} 1"], 1.1) for name in LINES]
    return all(results)


if __name__ == "__main__":
    sys.exit(not main())
