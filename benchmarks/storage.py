"""What snapshots cost: the store's size after many edits to a large file, and two lines that were once slow."""

import os
import random
import shutil
import sys

from benchmarks.timing import ROUNDS, medians, report, sealed_world, timed
from tests.world import REPOSITORY, SAFEEXEC

EDITS = int(os.environ.get("EDITS", 1000 if ROUNDS > 20 else 20 * ROUNDS))
STEPS, LFS_FILES = 10, 100
MANY_FILES = """
blob=$(echo x | git hash-object -w --stdin)
awk -v blob=$blob 'BEGIN { for (n = 0; n < 100000; n++) printf "100644 %s\\tmany/%d/%d\\n", blob, n / 100, n }' |
    git update-index --index-info
git -c gc.auto=0 commit -qm many; git checkout -q -- many; sleep 1; git status -s
"""
LFS = "git lfs install --skip-repo; git lfs track '*.bin'; git add -A; git commit -qm lfs"


def small_edits() -> bool:
    """Each line inserts, changes or removes one row, anywhere in the file. The size is taken with no last packing."""
    chance = random.Random(1)
    with sealed_world() as world:
        rows = (f"{n} {chance.random()} {chance.random()}\n" for n in range(110_000))
        (world.repo / "data.txt").write_text("".join(rows))
        for n in range(EDITS):
            edit = chance.choice([f"a added {n}", f"s/$/ {n}/", "d"])
            timed(world, [SAFEEXEC, "-c", f"sed -i '{chance.randrange(1, 100_000)}{edit}' data.txt"])()
        size = int(world.sh(f"du -sk {world.state}/snapshots 2>/dev/null; true").split()[0]) * 1024 / 1e6
        world.verb("snapshots", "pack")  # This waits for the background, before the folder is removed.
        return report(f"store after {EDITS} edits to a 5 MB file / 30 MB", size, 30, 1, "MB")


def within_allowance(name: str, script: str, line: str, steps: int, prepare: str = "true") -> bool:
    """Compare a line with 3 times what it takes in bash, plus one guarded line in that repository for each step."""
    with sealed_world(f"{REPOSITORY}\n{script}") as world:
        cases = {
            "bash": timed(world, ["bash", "-c", line], before=lambda: world.sh(prepare)),
            "guarded": timed(world, [SAFEEXEC, "-c", line], before=lambda: world.sh(prepare)),
            "one line": timed(world, [SAFEEXEC, "-c", "touch ~/x"]),
        }
        seconds = medians(cases, min(ROUNDS, 7), warm_up=1)
        print({case: f"{1000 * value:.0f} ms" for case, value in seconds.items()})
        return report(name, seconds["guarded"], 3 * seconds["bash"] + steps * seconds["one line"], 1)


def small_folders() -> bool:
    line = f"for n in $(seq {STEPS}); do mkdir out; echo $n > out/file; rm -r out; done"
    return within_allowance(f"{STEPS} times rm -r among 100,000 files / allowance", MANY_FILES, line, STEPS)


def lfs_files() -> bool:
    if not shutil.which("git-lfs"):
        print("LFS files: not measured, since git-lfs is not on PATH")
        return True
    prepare = f"for n in $(seq {LFS_FILES}); do head -c 2000 /dev/urandom > $n.bin; done"
    line = "git add -A && git commit -qm art && git rm -q *.bin && git commit -qm gone"
    return within_allowance(f"commit and remove {LFS_FILES} LFS files / allowance", LFS, line, 4, prepare)


if __name__ == "__main__":
    chosen = [
        one for one in (small_edits, small_folders, lfs_files) if one.__name__ in sys.argv[1:] or not sys.argv[1:]
    ]
    sys.exit(not all([one() for one in chosen]))  # noqa: C419  Each must run, even after a miss.
