"""Turn pairs of versions into diffs that are safe to show: without secrets, or the contents of ignored files."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache

from safeexec import wording
from safeexec.errors import GitError
from safeexec.review.views import DiffView
from safeexec.snapshots.changes import CurrentWorktrees
from safeexec.snapshots.versions import UNKNOWN_BLOB, VersionPair, is_stored, manifest_or_none, stored_blob
from safeexec.store.redaction import redact
from safeexec.store.review import latest_checkpoint_manifests
from safeexec.store.secret_hints import MARK, is_placeholder
from safeexec.system.git import join_lines, split_nul
from safeexec.worktree.diff import count_changes, exact_hunks, is_binary, unified_rows
from safeexec.worktree.files import read_content
from safeexec.worktree.repository import blob_id, object_format_of, repository_at
from safeexec.worktree.scan import IGNORED

_SECRET_FILES = [".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials"]
_SECRET_FILES += ("*.pem", "*.key", "*.p12", "*.tfvars", "*.tfstate", "id_rsa*", "id_ecdsa*", "id_ed25519*")
_SECRET_FILES += ("credentials", "credentials.json", "secrets.json", "secrets.toml", "secrets.y*ml", ".dev.vars")
_SECRET_FILES += ("pgpass", "pgpass.conf", ".htpasswd", ".my.cnf")
_TEMPLATES = (".example", ".sample", ".template", ".dist", ".pub")
_PRIVATE_KEY = re.compile(r"-----(BEGIN|END) [A-Z\d ]{0,30}PRIVATE KEY")
_SHORTEST_VALUE = 8
_MOST_BYTES = 100_000
_MOST_VALUES = 2000
_MOST_CHECKPOINTS = 100


def holds_secrets(name: str) -> bool:
    """Say whether a file's name suggests that it holds secrets, whether or not git ignores it."""
    base = os.path.basename(name).lower()
    return not base.endswith(_TEMPLATES) and any(fnmatch(base, pattern) for pattern in _SECRET_FILES)


class Privacy:
    """Decides which versions of one worktree's files are hidden, and redacts the rows of the others.

    A copy of an ignored file is as private as the file.
    """

    def __init__(self, worktree: str, wanted: list[VersionPair], present: CurrentWorktrees) -> None:
        self._patterns = present.policy(worktree).log.get("redact", [])
        self._names = {one.name for one in wanted if one.ignored} | _ignored_now(worktree, wanted)
        self._blobs: set[str] = set()
        self._ignored_blobs: set[str] = set()
        self._values: set[str] = set()
        self._learn(worktree, wanted, present)
        self.redacted = cache(self._redacted)

    def _learn(self, worktree: str, wanted: list[VersionPair], present: CurrentWorktrees) -> None:
        """Collect the private blobs and secret values from `wanted`, the latest snapshots and the present files."""
        saved = {(one.name, oid) for one in wanted if self._is_named(one) for oid in (one.before, one.after) if oid}
        for manifest in filter(None, map(manifest_or_none, latest_checkpoint_manifests(worktree, _MOST_CHECKPOINTS))):
            ignored = {name: entry for name, entry in manifest.files.items() if entry.origin == IGNORED}
            saved |= {(name, entry.oid) for name, entry in ignored.items()}
            self._ignored_blobs |= {entry.oid for entry in ignored.values() if entry.size}
        self._blobs = {oid for _, oid in saved} - {UNKNOWN_BLOB}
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

    def _is_named(self, versions: VersionPair) -> bool:
        return versions.name in self._names or holds_secrets(versions.name)

    def is_ignored(self, versions: VersionPair) -> bool:
        """Say whether git ignores a file, or it has become a copy of one that git does."""
        return versions.name in self._names or versions.after in self._ignored_blobs

    def hides(self, versions: VersionPair) -> bool:
        return self._is_named(versions) or not self._blobs.isdisjoint((versions.before, versions.after))

    def _redacted(self, row: str) -> str:
        # Some shapes are known only at the start of a row.
        return redact(f"\n{row}", self._patterns, [value for value in self._values if value in row]).removeprefix("\n")


def _ignored_now(worktree: str, wanted: list[VersionPair]) -> set[str]:
    """Return the names that git ignores now, which it may not have when they were saved.

    A tracked file never counts as ignored.
    """
    if not (repository := repository_at(worktree)):
        return set()
    asked = os.fsencode("".join(f"./{name}\0" for name in {one.name for one in wanted}))
    listed = repository.git.attempt("check-ignore", "-z", "--stdin", stdin=asked).out
    return {name.removeprefix("./") for name in split_nul(listed)}


def without_keys(rows: list[str]) -> list[str]:
    """Redact the rows within private keys. A hunk may show only the middle of one, which no pattern would match."""
    found, inside = [], False
    for row in rows:
        edges = _PRIVATE_KEY.findall(row) if "PRIVATE KEY" in row else []
        inside = inside and (bool(edges) or len(row.split()) <= 2)
        found.append(MARK if inside and not edges else row)
        inside = edges[-1] == "BEGIN" if edges else inside
    return found


MOST_FILE_BYTES = 500_000
MOST_ROWS = 400
_MOST_READ_BYTES = 60_000_000
_MOST_SHOWN_ROWS = 60_000
_MOST_WHOLE_CHARACTERS = 8_000_000
_WIDEST_ROW, _REDACTED_OF_A_ROW = 300, 4000


def diffs_of(
    wanted: Iterable[VersionPair], present: CurrentWorktrees, with_rows: bool = True, whole: bool = False
) -> dict[VersionPair, DiffView]:
    """Return a diff for each pair of versions.

    With `whole`, long diffs and wide rows are not cut. Put the most wanted first: as the limits on the total are
    reached, the rest are cut after all, and then get only a note.
    """
    ordered = list(dict.fromkeys(wanted))
    by_worktree: dict[str, list[VersionPair]] = {}
    for one in ordered:
        by_worktree.setdefault(one.worktree, []).append(one)
    sources = {top: (Privacy(top, some, present), _Blobs(top, some)) for top, some in by_worktree.items()}
    found, read, shown, characters = {}, 0, 0, 0
    for one in ordered:
        privacy, blobs = sources[one.worktree]
        modes = [one.before_mode, one.after_mode]
        changed_modes = modes if all(modes) and one.before_mode != one.after_mode else None
        found[one] = diff = DiffView(one.worktree, one.name, None, None, [], "", changed_modes, one.guessed)
        if privacy.hides(one):
            diff.note = "ignored or secret, so not shown"
        elif read > _MOST_READ_BYTES or shown > _MOST_SHOWN_ROWS:
            diff.note = "left out, to keep this short"
        else:
            before, after = blobs.get(one, one.before), blobs.get(one, one.after)
            _fill(diff, before, after, privacy if with_rows else None, whole and characters < _MOST_WHOLE_CHARACTERS)
            read, shown = read + len(before or b"") + len(after or b""), shown + min(len(diff.rows), MOST_ROWS)
            characters += sum(map(len, diff.rows))
    return found


def _fill(diff: DiffView, before: bytes | None, after: bytes | None, privacy: Privacy | None, whole: bool) -> None:
    if before is None or after is None:
        diff.note = "too large, or no longer stored"
    elif max(len(before), len(after)) > MOST_FILE_BYTES:
        diff.note = f"too large to show ({wording.size(max(len(before), len(after)))})"
    elif is_binary(before) or is_binary(after):
        diff.note = "binary"
    else:
        old, new = _rows(before), _rows(after)
        diff.added, diff.removed = count_changes(old, new)
        rows = list(unified_rows(exact_hunks(old, new), without_keys(old), without_keys(new))) if privacy else []
        if privacy and whole:
            diff.rows = [sign + privacy.redacted(text) if sign else text for sign, text in rows]
        elif privacy:
            diff.rows = [sign + _safe(text, privacy) if sign else text for sign, text in rows[:MOST_ROWS]]
        if more := len(rows) - len(diff.rows):
            diff.note = f"and {wording.count(more, 'more row')}"


def _rows(data: bytes) -> list[str]:
    text = os.fsdecode(data).removeprefix("\ufeff").replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []


def _safe(row: str, privacy: Privacy) -> str:
    whole = privacy.redacted(row[:_REDACTED_OF_A_ROW])
    # What was cut off may have been the end of a secret.
    return wording.shorten(whole if len(row) <= _REDACTED_OF_A_ROW else whole[:-1000] + "…", _WIDEST_ROW)


class _Blobs:
    """Reads a version's contents from the snapshot store, the repository, or the file itself."""

    def __init__(self, worktree: str, wanted: list[VersionPair]) -> None:
        oids = dict.fromkeys(oid for one in wanted for oid in (one.before, one.after))
        missing = [oid for oid in oids if oid not in ("", UNKNOWN_BLOB) and not is_stored(oid)]
        self._committed: dict[str, bytes] = {}
        if missing and (repository := repository_at(worktree)):
            with suppress(GitError):
                listed = repository.git.run("cat-file", "--batch-check", stdin=join_lines(missing)).text.split("\n")
                sizes = {row.split()[0]: row.split()[-1] for row in listed}
                small = [oid for oid, size in sizes.items() if size.isdigit() and int(size) <= MOST_FILE_BYTES]
                self._committed = repository.git.blobs(small, _MOST_READ_BYTES)

    def get(self, versions: VersionPair, oid: str) -> bytes | None:
        if not oid:
            return b""
        if oid in self._committed or is_stored(oid):
            return self._committed[oid] if oid in self._committed else stored_blob(oid)
        data = read_content(versions.path, MOST_FILE_BYTES)
        return data if data is not None and blob_id(data, object_format_of(oid)) == oid else None
