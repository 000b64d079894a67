"""Read a SQLite database and its journal files as one unit. On the start-up path."""

import os

from safeexec.snapshots.manifest import stamp_of
from safeexec.system import paths, processes
from safeexec.worktree.files import lstat_or_none, read_content

MAGIC = b"SQLite format 3\0"
SIDE_FILES = ("-wal", "-shm", "-journal")
_TRIES = 3


def is_database(path: str) -> bool:
    if not os.path.isfile(path) or os.path.islink(path):
        return False
    try:
        with open(path, "rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


def database_of(name: str) -> str:
    """Return the database that a journal file of this name would belong to, or "" if it is no journal."""
    return name.rpartition("-")[0] if name.endswith(SIDE_FILES) else ""


def unit_stamp(path: str) -> str:
    """Return a stamp that changes whenever the database or its WAL does."""
    return ":".join(stamp_of(info) for info in (lstat_or_none(path), lstat_or_none(f"{path}-wal")) if info)


def read_database(path: str, most: float) -> bytes | None:
    """Return a database as one self-contained file, or None if it kept changing.

    The user's own file is never locked, nor opened by SQLite.
    """
    for _ in range(_TRIES):
        before = (_stamp(path), _wal_header(path))
        main = read_content(path, most)
        journals = {side: read_content(path + side, most) for side in ("-wal", "-journal")}
        # A writer may append to the WAL meanwhile. Only a checkpoint or a restart of it would tear the copy.
        if main is not None and before == (_stamp(path), _wal_header(path)):
            return _apply_journals(main, {side: data for side, data in journals.items() if data})
    return None


def _stamp(path: str) -> str:
    info = lstat_or_none(path)
    return stamp_of(info) if info else ""


def _wal_header(path: str) -> bytes:
    try:
        with open(f"{path}-wal", "rb") as file:
            return file.read(32)
    except OSError:
        return b""


def _apply_journals(main: bytes, journals: dict[str, bytes]) -> bytes | None:
    """Let SQLite apply the journals to a temporary copy, and return the result."""
    if not journals:
        return main
    import sqlite3
    import tempfile
    from contextlib import closing

    with tempfile.TemporaryDirectory(dir=paths.make_folder(paths.cache())) as folder:
        for side, data in {"": main, **journals}.items():
            with open(f"{folder}/copy{side}", "wb") as file:
                file.write(data)
        try:
            with closing(sqlite3.connect(f"{folder}/copy")) as connection:
                connection.execute("PRAGMA synchronous = OFF")
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.Error:
            return None
        return read_content(f"{folder}/copy", float("inf"))


def is_open(path: str) -> bool:
    """Say whether any visible process has this database open, even if it has since been deleted."""
    return processes.is_open_anywhere([path + side for side in ("", *SIDE_FILES)])
