"""Merge a change into a file that has changed in other ways too."""

import tempfile
from pathlib import Path

from safeexec.system.git import Git
from safeexec.worktree.diff import exact_hunks, is_text, split_lines, unchanged_lines


def git_outside_repository(folder: Path) -> Git:
    """Return a git that runs outside any repository, where no setting converts line endings."""
    return Git(["-C", str(folder), "-c", "core.autocrlf=false"]).with_env(GIT_CEILING_DIRECTORIES=str(folder.parent))


def merge_contents(current: bytes, before: bytes, after: bytes, force: bool = False) -> bytes | None:
    """Have git merge a change into `current`. Return None on a conflict, unless `force` can settle it."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, data in (("current", current), ("before", before), ("after", after)):
            Path(scratch, name).write_bytes(data)
        result = git_outside_repository(Path(scratch)).attempt("merge-file", "-p", "current", "before", "after")
    if not result.status:
        return result.out
    return _carry_lines(current, before, after) if force and all(map(is_text, (current, before, after))) else None


def _carry_lines(current: bytes, before: bytes, after: bytes) -> bytes:
    """Remove from `current` the lines that a change removes, and add those that it adds.

    git's `--theirs` would also bring in the lines around the change, which somebody else may have written.
    """
    ours, old, new = map(split_lines, (current, before, after))
    places = dict(unchanged_lines(exact_hunks(old, ours), len(old)))
    for hunk in reversed(exact_hunks(old, new)):
        present = [places[at] for at in hunk.old if at in places]
        above = next((places[at] + 1 for at in reversed(range(hunk.old.start)) if at in places), 0)
        for at in reversed(present):
            del ours[at]
        start = present[0] if present else above
        ours[start:start] = new[hunk.new.start : hunk.new.stop]
    return b"".join(line if line.endswith(b"\n") else line + b"\n" for line in ours[:-1]) + b"".join(ours[-1:])
