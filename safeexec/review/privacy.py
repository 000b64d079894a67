"""Keep the contents of ignored files, and secrets in any file, out of a diff."""

import os
import re
from fnmatch import fnmatch
from functools import cache

from safeexec.audit.redact import redact
from safeexec.audit.secret_signs import MARK, is_placeholder
from safeexec.git import split_nul
from safeexec.review.present import Present
from safeexec.review.versions import UNKNOWN, Versions, manifest_or_none, stored_blob
from safeexec.snapshots import catalog
from safeexec.state.database import connect
from safeexec.worktree.files import read_content
from safeexec.worktree.repository import repository_at
from safeexec.worktree.scan import IGNORED

_SECRET_FILES = [".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials"]
_SECRET_FILES += ("*.pem", "*.key", "*.p12", "*.tfvars", "*.tfstate", "id_rsa*", "id_ecdsa*", "id_ed25519*")
_SECRET_FILES += ("credentials", "credentials.json", "secrets.json", "secrets.toml", "secrets.y*ml", ".dev.vars")
_TEMPLATES = (".example", ".sample", ".template", ".dist", ".pub")
_PRIVATE_KEY = re.compile(r"-----(BEGIN|END) [A-Z\d ]{0,30}PRIVATE KEY")
_SHORTEST_VALUE = 8
_MOST_BYTES = 100_000
_MOST_VALUES = 2000
_MOST_CHECKPOINTS = 100


def holds_secrets(name: str) -> bool:
    """By its name, ignored or not."""
    base = os.path.basename(name).lower()
    return not base.endswith(_TEMPLATES) and any(fnmatch(base, pattern) for pattern in _SECRET_FILES)


class Privacy:
    """For some versions of one worktree's files. A copy of an ignored file is as private as the file."""

    def __init__(self, worktree: str, wanted: list[Versions], present: Present) -> None:
        self._patterns = present.policy(worktree).log.get("redact", [])
        self._names = {one.name for one in wanted if one.ignored} | _ignored_now(worktree, wanted)
        self._blobs: set[str] = set()
        self._values: set[str] = set()
        self._learn(worktree, wanted, present)
        self.redacted = cache(self._redacted)

    def _learn(self, worktree: str, wanted: list[Versions], present: Present) -> None:
        """From the files as `wanted` has them, as the latest snapshots have them, and as they are now."""
        saved = {(one.name, oid) for one in wanted if self._is_named(one) for oid in (one.before, one.after) if oid}
        latest = connect().rows(
            "SELECT DISTINCT manifest FROM snapshots WHERE worktree = ? AND kind = ? ORDER BY at DESC LIMIT ?",
            *(worktree, catalog.CHECKPOINT, _MOST_CHECKPOINTS),
        )
        for manifest in filter(None, (manifest_or_none(row["manifest"]) for row in latest)):
            saved |= {(name, entry.oid) for name, entry in manifest.files.items() if entry.origin == IGNORED}
        self._blobs = {oid for _, oid in saved} - {UNKNOWN}
        for name, oid in saved:
            if holds_secrets(name) and (data := stored_blob(oid)):
                self._add_values(data)
        scan = present.scan(worktree)
        for name in filter(holds_secrets, scan.changes if scan else ()):
            self._add_values(read_content(f"{worktree}/{name}", _MOST_BYTES) or b"")

    def _add_values(self, data: bytes) -> None:
        for row in os.fsdecode(data[:_MOST_BYTES]).splitlines():
            value = re.split("[=:]", row.strip().rstrip("="), maxsplit=1)[-1].strip(" \t'\",")
            is_word = value.isalpha() and value.islower() and len(value) < 2 * _SHORTEST_VALUE
            telling = len(value) >= _SHORTEST_VALUE and not (is_word or is_placeholder(value) or row.startswith("#"))
            if telling and len(self._values) < _MOST_VALUES:
                self._values.add(value)

    def _is_named(self, versions: Versions) -> bool:
        return versions.name in self._names or holds_secrets(versions.name)

    def hides(self, versions: Versions) -> bool:
        return self._is_named(versions) or not self._blobs.isdisjoint((versions.before, versions.after))

    def _redacted(self, row: str) -> str:
        # Some shapes are known only at the start of a row.
        return redact(f"\n{row}", self._patterns, [value for value in self._values if value in row]).removeprefix("\n")


def _ignored_now(worktree: str, wanted: list[Versions]) -> set[str]:
    """A file may have been ignored only after it was saved. A tracked one never counts as ignored."""
    if not (repository := repository_at(worktree)):
        return set()
    asked = os.fsencode("".join(f"./{name}\0" for name in {one.name for one in wanted}))
    listed = repository.git.attempt("check-ignore", "-z", "--stdin", stdin=asked).out
    return {name.removeprefix("./") for name in split_nul(listed)}


def without_keys(rows: list[str]) -> list[str]:
    """A hunk may show the middle of a private key, which nothing would know by itself."""
    found, inside = [], False
    for row in rows:
        edges = _PRIVATE_KEY.findall(row) if "PRIVATE KEY" in row else []
        inside = inside and (bool(edges) or len(row.split()) <= 2)
        found.append(MARK if inside and not edges else row)
        inside = edges[-1] == "BEGIN" if edges else inside
    return found
