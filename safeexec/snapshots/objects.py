"""Keep saved contents in a bare git repository in the state home, one for each object format.

On the start-up path. The repository has no refs and only parts of histories, so git's own gc must never run there.
prune.py does that job.
"""

import os
import zlib

from safeexec.errors import StateError
from safeexec.startup import hex_digest
from safeexec.system import paths
from safeexec.system.locks import Lock
from safeexec.worktree.repository import object_format_of

_COMPRESS_UP_TO = 1_000_000
_CONFIG = "[core]\n\trepositoryformatversion = 1\n\tbare = true\n[extensions]\n\tpreciousObjects = true\n"


def pruning_lock(shared: bool = True, timeout: float | None = None) -> Lock:
    """Return the lock that keeps pruning from taking half of a snapshot.

    Share it from before the snapshot's first object is stored until its row exists.
    """
    return Lock("store", shared, timeout)


def store_for(oid: str) -> "ObjectStore":
    """Return the store whose object format matches an id."""
    return ObjectStore(object_format_of(oid))


class ObjectStore:
    """Reads and writes loose blobs and packs, without starting git."""

    def __init__(self, object_format: str) -> None:
        self.object_format = object_format
        self.git_dir = f"{paths.store()}/{object_format}.git"
        self.packs = f"{self.git_dir}/saved-packs"
        self.bytes_added = 0

    def _path(self, oid: str) -> str:
        return f"{self.git_dir}/objects/{oid[:2]}/{oid[2:]}"

    def has(self, oid: str) -> bool:
        """Say whether a blob is stored. An empty file, which a power cut can leave, does not count."""
        try:
            return os.stat(self._path(oid)).st_size > 0
        except OSError:
            return False

    def put(self, data: bytes) -> str:
        raw = b"blob %d\0" % len(data) + data
        oid = hex_digest(raw, self.object_format)
        if not self.has(oid):
            self._write(self._path(oid), zlib.compress(raw, 1 if len(raw) <= _COMPRESS_UP_TO else 0))
        return oid

    def get(self, oid: str) -> bytes:
        try:
            with open(self._path(oid), "rb") as file:
                return zlib.decompress(file.read()).partition(b"\0")[2]
        except (OSError, zlib.error) as error:
            raise StateError(f"saved object {oid[:12]} is missing or damaged in {self.git_dir}") from error

    def put_pack(self, pack: bytes) -> str:
        name = hex_digest(pack)
        self._write(f"{self.packs}/{name}.pack", pack)
        return name

    def get_pack(self, name: str) -> bytes:
        try:
            with open(f"{self.packs}/{name}.pack", "rb") as file:
                return file.read()
        except OSError as error:
            raise StateError(f"saved commits {name[:12]} are missing from {self.packs}") from error

    def _write(self, path: str, data: bytes) -> None:
        try:
            if not os.path.isdir(os.path.dirname(path)):
                self._create()
                paths.make_folder(os.path.dirname(path))
            paths.write_atomically(path, data, 0o400)
        except OSError as error:
            raise StateError(f"cannot write to {self.git_dir}: {error.strerror}") from error
        self.bytes_added += len(data)

    def _create(self) -> None:
        if os.path.exists(f"{self.git_dir}/HEAD"):
            return
        paths.make_folder(f"{self.git_dir}/refs")
        paths.write_atomically(f"{self.git_dir}/config", f"{_CONFIG}\tobjectFormat = {self.object_format}\n".encode())
        paths.write_atomically(f"{self.git_dir}/HEAD", b"ref: refs/heads/none\n")
