"""Find the uncommitted work that adds no new text: a change of indentation or order, a repeated line, a removed one.

On the start-up path, for judging a step and for finding losses. The ordered diff finds each such change. It is then
known by its *joins*, the pairs of neighbouring lines that it made, so that it can be recognized in any other file.
"""

from __future__ import annotations

from itertools import pairwise

from safeexec.worktree import diff

Join = tuple[bytes, bytes]


def _rows(data: bytes) -> list[bytes]:
    """Return a text's lines with their indentation, except blank ones. An empty row marks each end of the file."""
    lines = data.removeprefix(b"\xef\xbb\xbf").split(b"\n") if diff.is_text(data) else []
    return [b"", *filter(None, map(bytes.rstrip, lines)), b""]


def joins_of(data: bytes) -> set[Join]:
    """Return each pair of neighbouring lines in a text."""
    return set(pairwise(_rows(data)))


def _joins_around(rows: list[bytes], span: range) -> set[Join]:
    return set(pairwise(rows[max(0, span.start - 1) : span.stop + 1]))


def keeps_in_order(data: bytes, now: bytes) -> bool:
    """Say whether `now` has every line of `data`, as it was indented, with nothing moved and nothing between them."""
    return diff.is_text(data) and diff.is_text(now) and b"\n".join(_rows(data)) in b"\n".join(_rows(now))


def lost_joins(base: bytes, saved: bytes, now: bytes) -> set[Join]:
    """Return the joins of the rearrangements that `saved` made to `base`, if they were most of its work and are gone.

    One is gone if `now` is as `base` was at that place, or lacks its lines altogether. A formatter that lays the lines
    out in some third way has lost nothing.
    """
    if not all(map(diff.is_text, (base, saved, now))):
        return set()
    old, new = _rows(base), _rows(saved)
    in_base, in_saved, in_now = set(pairwise(old)), set(pairwise(new)), joins_of(now)
    known, present = diff.distinct_lines(base), diff.distinct_lines(now)
    lines = diff.distinct_lines(saved)
    came_back = (in_base - in_saved) & in_now
    # Most edits end here, and so do not pay for the ordered diff.
    if in_saved - in_base <= in_now or not (came_back or (lines <= known and not lines <= present)):
        return set()
    written = present - lines - known
    lost: set[Join] = set()
    total = gone = 0
    for hunk in diff.exact_hunks(old, new):
        text = {new[at].strip() for at in hunk.new}
        made, broken = _joins_around(new, hunk.new) - in_base, _joins_around(old, hunk.old) - in_saved
        total += len(hunk.new) or 1
        if not text <= known or are_held(made, in_now):
            continue
        if are_held(broken, came_back) or (text and diff.is_mostly_gone(text, text - present, written)):
            gone += len(hunk.new) or 1
            lost |= made
    return lost if 2 * gone >= total else set()


def are_held(joins: set[Join], among: set[Join]) -> bool:
    """Say whether at least half of some joins are among others. An edit next to a change breaks one of its joins."""
    return bool(joins) and 2 * len(joins & among) >= len(joins)
