"""What coordination costs a session that is alone: its lines, against a copy of safeexec that has none.

That copy has no ownership, leases, turns at git's index, jobs or events: not their code, tables or tests in the shims.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.timing import medians, report, sealed_world, timed
from tests.world import BIN, PROJECT, World

# An import of these becomes a function that finds nothing.
IMPORT = re.compile(r"from safeexec\.(?:coordination[\w.]*|proxy\.leasing\.leased) import (\w+)$", re.MULTILINE)
REMOVED = ("coordination", "jobs", "proxy/leasing/leased.py", "store/schema/1/ownership.sql", "store/schema/1/jobs.sql")
# In each file, a pattern for the shell that asks about other sessions.
CUTS = {
    "proxy/scripts/git.sh": r"(?ms)^_se_shared\(\).*?^}$|if _se_shared [^\n]*; fi",
    "proxy/scripts/rm.sh": r"(?ms)^_se_shared\(\).*?^}$|if _se_shared [^\n]*; fi",
    "proxy/scripts/turns.sh": r"(?s).+",
    "proxy/scripts/leases.sh": r"(?s).+",
    "proxy/shims.py": r'_se_contended "\$@" && \S+ _se_judge "\$@"',
}
LINES = {
    "a read-only line": "ls",
    "a line that writes nothing": "sh -c true",
    "an edit of a file": "echo $RANDOM >> src/app.py",
    "rm": "touch scratch && rm scratch",
    "git add and git commit": "echo $RANDOM > src/new.py && git add src/new.py && git commit -qm new",
    "a judged step": "git checkout -q main",
}
EARLIER_SESSIONS = 30


def installed_copy(folder: Path, with_coordination: bool) -> str:
    """Returns the copy's launcher. Both sides are copies, since an editable install starts more slowly."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (packages,) = folder.glob("lib/*/site-packages")
    # The libraries are needed once, to check the policy.
    (packages / "libraries.pth").write_text(f"{next(BIN.parent.glob('lib/*/site-packages'))}\n")
    package = shutil.copytree(PROJECT / "safeexec", packages / "safeexec")
    shutil.copytree(PROJECT / "policies", package / "policies")
    if not with_coordination:
        cut_out_coordination(package)
    for launcher in ("safeexec", "safeexec-python"):
        shutil.copy(BIN / launcher, folder / "bin")
    return str(folder / "bin/safeexec")


def cut_out_coordination(package: Path) -> None:
    for path in (package / name for name in REMOVED):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for path in package.rglob("*.py"):
        path.write_text(IMPORT.sub(r"\1 = lambda *_: []", path.read_text()))
    for name, pattern in CUTS.items():
        text, count = re.subn(pattern, "", (package / name).read_text())
        if not count:
            raise SystemExit(f"{name} no longer has `{pattern}`")
        (package / name).write_text(text)


def with_a_past(world: World, launcher: str) -> None:
    """Uncommitted work, and sessions that have come and gone."""
    world.sh("for n in $(seq 20); do echo $n > notes-$n.txt; done")
    for _ in range(EARLIER_SESSIONS):
        world.sh(f"'{launcher}' -c 'echo >> README.md'; true")


def main() -> bool:
    with sealed_world() as ours, sealed_world() as theirs:
        launchers = [(world, installed_copy(world.top / "copy", world is ours)) for world in (ours, theirs)]
        for world, launcher in launchers:
            with_a_past(world, launcher)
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
        if theirs.query("SELECT 1 FROM sqlite_master WHERE name IN ('presence', 'events', 'turns')"):
            raise SystemExit("the copy did not run its own code")
    results = [report(f"alone, {name} / without", seconds[f"{name} 0"], seconds[f"{name} 1"], 1.1) for name in LINES]
    return all(results)


if __name__ == "__main__":
    sys.exit(not main())
