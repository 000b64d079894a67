"""Hold on to files that are too large to copy, in ways that cost nothing.

A reflink shares a file's blocks, and so survives anything. Where the file system has none, a hard link survives
deletion and renaming, but not a write in place. Either is let go when the line closes, unless the line lost the file.
"""

import fcntl
import os
import stat
import sys

from safeexec.snapshots import catalog
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.manifest import Entry
from safeexec.system import paths
from safeexec.worktree.files import lstat_or_none, parents
from safeexec.worktree.named_files import NamedFiles

# In a loss's `before`, this and an inode stand for a held file, in place of a blob id.
HELD = "held:"
_FICLONE = 0x40049409
_REMOVERS = frozenset(("rm", "mv", "unlink", "rename", "rsync", "-delete", "clean", "trash"))
_REMOVING_CALLS = (".remove", ".unlink", ".rename", ".move", "os.replace", "rmtree", "Sync")
# These refuse a file that has a second link, or would show it.
_COUNT_LINKS = frozenset(
    "gzip gunzip pigz unpigz bzip2 bunzip2 xz unxz lzma compress uncompress stat -links".split()  # noqa: SIM905
)


def hold(snapshot: Snapshot, named: NamedFiles, reached: set[str]) -> None:
    """Hold the files that a snapshot left out, if they or their folders are among the paths `reached`."""
    words = {word.rpartition("/")[2] for word in named.words}
    removes = not words.isdisjoint(_REMOVERS) or any(word.endswith(_REMOVING_CALLS) for word in words)
    may_link = removes and words.isdisjoint(_COUNT_LINKS)
    for name, entry in snapshot.manifest.too_large().items():
        path, held = snapshot.path(name), held_path(snapshot.line, _key(entry))
        if reached.isdisjoint([path, *parents(path)]) or os.path.lexists(held):
            continue
        try:
            paths.make_folder(os.path.dirname(held))
            if not _reflink(path, held) and may_link:
                os.link(path, held)
        except OSError:
            continue  # It is on another file system, or is another user's.


def _reflink(source: str, target: str) -> bool:
    """Make a copy that shares its blocks and its mtime with the source. Return False if that cannot be done."""
    if sys.platform == "darwin":
        import ctypes

        return not ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0)
    with open(source, "rb") as old, open(target, "xb") as new:
        try:
            fcntl.ioctl(new, _FICLONE, old.fileno())
        except OSError:
            os.unlink(target)
            return False
        info = os.fstat(old.fileno())
    os.utime(target, ns=(info.st_atime_ns, info.st_mtime_ns))
    return True


def _key(entry: Entry) -> str:
    return f"{HELD}{entry.inode}"


def held_path(line: str, key: str) -> str:
    return f"{paths.held_files()}/{line}/{key.removeprefix(HELD)}"


def only_version(snapshot: Snapshot, name: str) -> str:
    """Return `MODE KEY` for a file that is held intact and is no longer in its place, or else ""."""
    entry = snapshot.manifest.skipped[name]
    held, now = lstat_or_none(held_path(snapshot.line, _key(entry))), lstat_or_none(snapshot.path(name))
    if not held or (held.st_size, held.st_mtime_ns) != (entry.size, entry.mtime_ns):
        return ""
    in_place = now and now.st_ino == entry.inode and 2 * now.st_size > entry.size
    return "" if in_place else f"{entry.mode} {_key(entry)}"


def has_another_name(snapshot: Snapshot, name: str) -> bool:
    """Say whether a held file still has a link elsewhere, as it does after being moved."""
    held = lstat_or_none(held_path(snapshot.line, _key(snapshot.manifest.skipped[name])))
    return held is not None and held.st_nlink > 1


def release(line: str, but: set[str]) -> None:
    """Let go of a line's held files, except those with the given keys."""
    folder = f"{paths.held_files()}/{line}"
    try:
        for name in os.listdir(folder):
            if HELD + name not in but:
                os.unlink(f"{folder}/{name}")
        os.rmdir(folder)
    except OSError:
        pass  # There are none, or some are kept.


def put_back(line: str, key: str, path: str, mode: int) -> None:
    """Move a held file to a path, where nothing may be."""
    import shutil

    os.makedirs(os.path.dirname(path), exist_ok=True)
    shutil.move(held_path(line, key), path)
    os.chmod(path, stat.S_IMODE(mode))


def prune_held(most_bytes: float) -> None:
    """Let go of the files whose snapshots are gone, and of the oldest lines' that do not fit in `most_bytes`."""
    used = 0
    try:
        for folder in sorted(os.scandir(paths.held_files()), key=lambda one: -one.stat().st_mtime):
            is_newest, is_needed = not used, bool(catalog.of_line(folder.name))
            used += sum(file.stat().st_size for file in os.scandir(folder)) if is_needed else 0
            if not is_needed or (used > most_bytes and not is_newest):
                release(folder.name, set())
    except FileNotFoundError:
        pass  # Nothing is held, or a line has just let go of its files.
