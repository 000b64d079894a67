"""What it costs a line to name a huge folder outside any repository, against one `git status` of as many files."""

import sys

from benchmarks.timing import medians, report, sealed_world, timed
from tests.world import SAFEEXEC

FOLDERS, FILES_IN_EACH = 200, 1000


def main() -> int:
    with sealed_world() as world:
        for number in range(FOLDERS):
            (folder := world.home / "huge" / str(number)).mkdir(parents=True)
            for name in range(FILES_IN_EACH):
                (folder / str(name)).write_text(f"{name}\n")
        # The git directory lies elsewhere, so that the folder itself is in no repository.
        git = ["git", f"--git-dir={world.home}/huge.git", f"--work-tree={world.home}/huge"]
        world.sh(
            f"{' '.join(git)} init -q && {' '.join(git)} add -A && {' '.join(git)} -c gc.auto=0 commit -qm all",
            timeout=900,
        )
        took = medians(
            {
                "huge": timed(world, [SAFEEXEC, "-c", "touch ~/huge"]),
                "nothing": timed(world, [SAFEEXEC, "-c", "touch README.md"]),
                "status": timed(world, [*git, "status", "--porcelain"]),
            }
        )
    name = f"what naming {FOLDERS * FILES_IN_EACH:,} files adds / git status"
    return int(not report(name, took["huge"] - took["nothing"], took["status"], 1))


if __name__ == "__main__":
    sys.exit(main())
