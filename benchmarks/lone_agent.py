"""What ownership costs a session that is alone: its lines, against a copy of safeexec with ownership cut out."""

import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.timing import medians, report, sealed_world, timed
from tests.world import BIN, PROJECT, World

# In each file, the text that brings ownership in, and what the copy has instead.
CUTS = {
    "proxy/checkpoints.py": ("from safeexec.coordination.presence import arrive", "arrive = lambda *_: None"),
    "proxy/line.py": ("from safeexec.coordination.writes import note_writes", "note_writes = lambda *_: None"),
    "proxy/judge.py": ("from safeexec.coordination.foreign import foreign_risks", "foreign_risks = lambda *_: []"),
    "proxy/scripts/git.sh": ('if _se_shared "$folder" "$1"; then return 1; fi', ""),
    "proxy/scripts/rm.sh": ('if _se_shared "$_se_path"; then return 1; fi', ""),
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


def installed_copy(folder: Path, with_ownership: bool) -> str:
    """Returns the copy's launcher. Both sides are copies, since an editable install starts more slowly."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (packages,) = folder.glob("lib/*/site-packages")
    # The libraries are needed once, to check the policy.
    (packages / "libraries.pth").write_text(f"{next(BIN.parent.glob('lib/*/site-packages'))}\n")
    package = shutil.copytree(PROJECT / "safeexec", packages / "safeexec")
    shutil.copytree(PROJECT / "policies", package / "policies")
    if not with_ownership:
        cut_out_ownership(package)
    for launcher in ("safeexec", "safeexec-python"):
        shutil.copy(BIN / launcher, folder / "bin")
    return str(folder / "bin/safeexec")


def cut_out_ownership(package: Path) -> None:
    (package / "state/schema/1/owners.sql").unlink()
    for name, (old, new) in CUTS.items():
        text = (package / name).read_text()
        if old not in text:
            raise SystemExit(f"{name} no longer has `{old}`")
        (package / name).write_text(text.replace(old, new))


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
        seconds = medians(
            {
                f"{name} {side}": timed(world, [launcher, "-c", text], env=env)
                for name, text in LINES.items()
                for side, (world, launcher) in enumerate(launchers)
            }
        )
        if theirs.query("SELECT 1 FROM sqlite_master WHERE name = 'presence'"):
            raise SystemExit("the copy did not run its own code")
    results = [report(f"alone, {name} / without", seconds[f"{name} 0"], seconds[f"{name} 1"], 1.1) for name in LINES]
    return all(results)


if __name__ == "__main__":
    sys.exit(not main())
