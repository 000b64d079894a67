"""Turn pairs of versions into diffs that are safe to show."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher

from safeexec import wording
from safeexec.errors import GitError
from safeexec.git import join_lines
from safeexec.review.present import Present
from safeexec.review.privacy import Privacy, without_keys
from safeexec.review.records import Diff
from safeexec.review.versions import UNKNOWN, Versions, is_stored, stored_blob
from safeexec.worktree import content
from safeexec.worktree.files import read_content
from safeexec.worktree.repository import repository_at

MOST_FILE_BYTES = 500_000
MOST_ROWS = 400
_MOST_READ_BYTES = 60_000_000
_MOST_SHOWN_ROWS = 60_000
_WIDEST_ROW, _REDACTED_OF_A_ROW = 300, 4000
_CONTEXT = 3
# difflib takes quadratic time at worst. Past this, a stretch is shown as removed and added whole.
_MOST_PAIRS = 4_000_000


def diffs_of(wanted: Iterable[Versions], present: Present, with_rows: bool = True) -> dict[Versions, Diff]:
    """Put the most wanted first: the later ones get only a note, once the limits on the whole are reached."""
    ordered = list(dict.fromkeys(wanted))
    by_worktree: dict[str, list[Versions]] = {}
    for one in ordered:
        by_worktree.setdefault(one.worktree, []).append(one)
    sources = {top: (Privacy(top, some, present), _Blobs(top, some)) for top, some in by_worktree.items()}
    found, read, shown = {}, 0, 0
    for one in ordered:
        privacy, blobs = sources[one.worktree]
        found[one] = diff = Diff(one.worktree, one.name, None, None, [], "")
        if privacy.hides(one):
            diff.note = "ignored or secret, so not shown"
        elif read > _MOST_READ_BYTES or shown > _MOST_SHOWN_ROWS:
            diff.note = "left out, to keep this short"
        else:
            before, after = blobs.get(one, one.before), blobs.get(one, one.after)
            _fill(diff, before, after, privacy if with_rows else None)
            read, shown = read + len(before or b"") + len(after or b""), shown + len(diff.rows)
    return found


def _fill(diff: Diff, before: bytes | None, after: bytes | None, privacy: Privacy | None) -> None:
    if before is None or after is None:
        diff.note = "too large, or no longer stored"
    elif max(len(before), len(after)) > MOST_FILE_BYTES:
        diff.note = f"too large to show ({wording.size(max(len(before), len(after)))})"
    elif content.is_binary(before) or content.is_binary(after):
        diff.note = "binary"
    else:
        old, new = _rows(before), _rows(after)
        diff.added, diff.removed = (Counter(new) - Counter(old)).total(), (Counter(old) - Counter(new)).total()
        rows = list(_unified(old, new)) if privacy else []
        if privacy:
            diff.rows = [sign + _safe(text, privacy) if sign else text for sign, text in rows[:MOST_ROWS]]
        if len(rows) > MOST_ROWS:
            diff.note = f"and {wording.count(len(rows) - MOST_ROWS, 'more row')}"


def _rows(data: bytes) -> list[str]:
    text = os.fsdecode(data).removeprefix("\ufeff").replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []


def _safe(row: str, privacy: Privacy) -> str:
    whole = privacy.redacted(row[:_REDACTED_OF_A_ROW])
    # What was cut off may have been the end of a secret.
    return wording.shorten(whole if len(row) <= _REDACTED_OF_A_ROW else whole[:-1000] + "…", _WIDEST_ROW)


def _unified(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """Each row's sign and text. A hunk's header has no sign."""
    start = max(0, len(os.path.commonprefix([old, new])) - _CONTEXT)  # noqa: RUF071
    end = max(0, len(os.path.commonprefix([old[start:][::-1], new[start:][::-1]])) - _CONTEXT)  # noqa: RUF071
    left, right = old[start : len(old) - end], new[start : len(new) - end]
    hunks: Iterable[list[tuple[str, int, int, int, int]]] = [[("replace", 0, len(left), 0, len(right))]]
    if len(left) * len(right) <= _MOST_PAIRS:
        hunks = SequenceMatcher(None, left, right).get_grouped_opcodes(_CONTEXT)
    left, right = without_keys(old)[start:], without_keys(new)[start:]
    for hunk in hunks:
        (_, i, _, j, _), (_, _, last_i, _, last_j) = hunk[0], hunk[-1]
        yield "", f"@@ -{start + i + (last_i > i)},{last_i - i} +{start + j + (last_j > j)},{last_j - j} @@"
        for tag, i, last_i, j, last_j in hunk:
            yield from ((" " if tag == "equal" else "-", row) for row in left[i:last_i])
            yield from (("+", row) for row in right[j:last_j] if tag != "equal")


class _Blobs:
    """A version is in the store, in the repository, or still in the file."""

    def __init__(self, worktree: str, wanted: list[Versions]) -> None:
        oids = dict.fromkeys(oid for one in wanted for oid in (one.before, one.after))
        missing = [oid for oid in oids if oid not in ("", UNKNOWN) and not is_stored(oid)]
        self._committed: dict[str, bytes] = {}
        if missing and (repository := repository_at(worktree)):
            with suppress(GitError):
                listed = repository.git.run("cat-file", "--batch-check", stdin=join_lines(missing)).text.split("\n")
                sizes = {row.split()[0]: row.split()[-1] for row in listed}
                small = [oid for oid, size in sizes.items() if size.isdigit() and int(size) <= MOST_FILE_BYTES]
                self._committed = repository.git.blobs(small, _MOST_READ_BYTES)

    def get(self, versions: Versions, oid: str) -> bytes | None:
        if not oid:
            return b""
        if oid in self._committed or is_stored(oid):
            return self._committed[oid] if oid in self._committed else stored_blob(oid)
        data = read_content(versions.path, MOST_FILE_BYTES)
        return data if data is not None and content.blob_id(data, content.format_of(oid)) == oid else None
