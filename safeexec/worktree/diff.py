"""Compare two versions of a file by line. On the start-up path, for judging a step and for finding losses.

There are two kinds of comparison. The ordered one gives hunks, for blame and for showing a diff. The unordered one
treats a file as a set of lines, and says how much of someone's new text is gone, wherever it may have moved.
rearrangements.py uses the ordered one for the work that adds no new text.
"""

from __future__ import annotations

import io
import os
import zlib
from bisect import bisect_left

from safeexec.records import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterator, Sequence
    from typing import TypeVar

    Item = TypeVar("Item")

CONFLICT_MARKERS = (b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")
# The ordered comparison treats a larger file as one line.
MOST_TEXT_BYTES = 4_000_000
# The unordered comparison cuts a larger file into blocks.
_BY_LINE_UP_TO, _BLOCK = 8_000_000, 4096
# difflib's time grows with the product of the two lengths, or worse. Past the first limit it may cut corners, and past
# the second a stretch counts as replaced whole.
_EXACT_PAIRS, _MOST_PAIRS = 100_000, 100_000_000
_CONTEXT_LINES = 3
_WORD_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789_" + bytes(range(128, 256))
_TO_WORDS = bytes(byte if byte in _WORD_BYTES else 32 for byte in range(256))


def is_binary(data: bytes) -> bool:
    """Apply git's own test: a zero byte near the start."""
    return b"\0" in data[:8000]


def is_text(data: bytes) -> bool:
    """Say whether a file is text, and small enough to compare by line."""
    return len(data) <= MOST_TEXT_BYTES and not is_binary(data)


def split_lines(data: bytes | None) -> list[bytes]:
    """Return a file's lines with their endings. What is not text is one line."""
    if not data:
        return []
    return io.BytesIO(data).readlines() if is_text(data) else [data]


def without_ending(line: bytes) -> bytes:
    """Remove a line's ending, and a byte order mark."""
    return line.rstrip(b"\r\n").removeprefix(b"\xef\xbb\xbf")


def words_of(line: bytes) -> list[bytes]:
    """Return a line's words and numbers in lower case, without its punctuation."""
    return line.lower().translate(_TO_WORDS).split()


class Hunk(Record, frozen=True):
    """One difference: the lines at `old` became those at `new`. Either range may be empty."""

    old: range
    new: range


def hunks_between(old: Sequence[bytes], new: Sequence[bytes]) -> list[Hunk]:
    """Compare two versions. Line endings and a byte order mark make no difference."""
    return _hunks_by(without_ending, old, new)


def hunks_ignoring_spacing(old: Sequence[bytes], new: Sequence[bytes]) -> list[Hunk]:
    """Compare two versions as `hunks_between` does, and ignore all white space too."""
    return _hunks_by(lambda line: b"".join(without_ending(line).split()), old, new)


def _hunks_by(key: Callable[[bytes], bytes], old: Sequence[bytes], new: Sequence[bytes]) -> list[Hunk]:
    """Compare lines by their keys. Most lines are the same in both versions, and need none."""
    whole = _trimmed(old, new, range(len(old)), range(len(new)), key)
    sides = ((old, whole.old), (new, whole.new))
    keyed_old, keyed_new = ([*lines[: at.start], *map(key, lines[at.start : at.stop])] for lines, at in sides)
    return _hunks_in_trimmed(keyed_old, keyed_new, whole)


def exact_hunks(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Hunk]:
    """Compare two lists of lines."""
    return _hunks_in_trimmed(old, new, _trimmed(old, new, range(len(old)), range(len(new))))


def _hunks_in_trimmed(old: Sequence[Hashable], new: Sequence[Hashable], whole: Hunk) -> list[Hunk]:
    """Compare a stretch. A long one is first cut at lines that each side has once, as in a patience diff."""
    if len(whole.old) * len(whole.new) <= _EXACT_PAIRS:
        return _hunks_within(old, new, whole)
    found, old_at, new_at = [], whole.old.start, whole.new.start
    for old_to, new_to in [*_anchors(old, new, whole), (whole.old.stop, whole.new.stop)]:
        if old_to > old_at or new_to > new_at:
            found += _hunks_within(old, new, _trimmed(old, new, range(old_at, old_to), range(new_at, new_to)))
        old_at, new_at = old_to + 1, new_to + 1
    return found


def _trimmed(
    old: Sequence[Item], new: Sequence[Item], left: range, right: range, key: Callable[[Item], Item] = lambda one: one
) -> Hunk:
    """Narrow a stretch by the lines that both sides start and end with."""

    def alike(olds: Sequence[Item], news: Sequence[Item]) -> int:
        count = 0
        for first, second in zip(olds, news, strict=False):
            if first != second and key(first) != key(second):
                break
            count += 1
        return count

    start = alike(old[left.start : left.stop], new[right.start : right.stop])
    left, right = left[start:], right[start:]
    end = alike(old[left.start : left.stop][::-1], new[right.start : right.stop][::-1])
    return Hunk(left[: len(left) - end], right[: len(right) - end])


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable], stretch: Hunk) -> list[tuple[int, int]]:
    """Return the longest run of unique lines that is in the same order on both sides, as pairs of indexes."""
    in_old, in_new = _unique_lines(old, stretch.old), _unique_lines(new, stretch.new)
    tails: list[tuple[int, int]] = []
    before: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in ((at, in_new[line]) for line, at in in_old.items() if line in in_new):
        pile = bisect_left(tails, pair[1], key=lambda tail: tail[1])
        before[pair] = tails[pile - 1] if pile else None
        tails[pile : pile + 1] = [pair]
    run = tails[-1:]
    while run and (earlier := before[run[-1]]):
        run.append(earlier)
    return run[::-1]


def _unique_lines(lines: Sequence[Hashable], span: range) -> dict[Hashable, int]:
    """Map each line that occurs once in a span to its index, in order."""
    places: dict[Hashable, int] = {}
    for at in span:
        places[lines[at]] = -1 if lines[at] in places else at
    return {line: at for line, at in places.items() if at >= 0}


def _hunks_within(old: Sequence[Hashable], new: Sequence[Hashable], stretch: Hunk) -> list[Hunk]:
    left, right = stretch.old, stretch.new
    pairs = len(left) * len(right)
    if not pairs or pairs > _MOST_PAIRS or {old[at] for at in left}.isdisjoint(new[at] for at in right):
        return [stretch] if left or right else []
    from difflib import SequenceMatcher  # It imports `re`, which the unordered comparison must not pay for.

    matcher = SequenceMatcher(None, [old[at] for at in left], [new[at] for at in right], autojunk=pairs > _EXACT_PAIRS)
    return [
        Hunk(left[old_from:old_to], right[new_from:new_to])
        for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes()
        if tag != "equal"
    ]


def unchanged_stretches(hunks: list[Hunk], old_length: int) -> Iterator[tuple[range, range]]:
    """Yield each stretch of lines that the hunks leave alone, as its indexes before and after."""
    old_at = new_at = 0
    for hunk in hunks:
        yield range(old_at, hunk.old.start), range(new_at, hunk.new.start)
        old_at, new_at = hunk.old.stop, hunk.new.stop
    yield range(old_at, old_length), range(new_at, new_at + old_length - old_at)


def unchanged_lines(hunks: list[Hunk], old_length: int) -> Iterator[tuple[int, int]]:
    """Yield each line that the hunks leave alone, as its index before and after."""
    for old, new in unchanged_stretches(hunks, old_length):
        yield from zip(old, new, strict=True)


def unified_rows(hunks: list[Hunk], old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Lay hunks out as a unified diff, and yield each row's sign and text. A `@@` header has no sign."""
    groups: list[list[Hunk]] = []
    for hunk in hunks:
        if groups and hunk.old.start - groups[-1][-1].old.stop <= 2 * _CONTEXT_LINES:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    for group in groups:
        first, last = group[0], group[-1]
        above, below = min(_CONTEXT_LINES, first.old.start), min(_CONTEXT_LINES, len(old) - last.old.stop)
        left = range(first.old.start - above, last.old.stop + below)
        right = range(first.new.start - above, last.new.stop + below)
        yield "", f"@@ -{left.start + bool(left)},{len(left)} +{right.start + bool(right)},{len(right)} @@"
        done = left.start
        for hunk in group:
            yield from ((" ", row) for row in old[done : hunk.old.start])
            yield from (("-", old[at]) for at in hunk.old)
            yield from (("+", new[at]) for at in hunk.new)
            done = hunk.old.stop
        yield from ((" ", row) for row in old[done : left.stop])


def checksums(hunk: Hunk, old: Sequence[bytes], new: Sequence[bytes]) -> set[str]:
    """Return checksums of the lines that a hunk adds or, if none, of those that it removes, except blank ones."""
    added = {f"+{zlib.crc32(text):x}" for at in hunk.new if (text := new[at].strip())}
    return added or {f"-{zlib.crc32(text):x}" for at in hunk.old if (text := old[at].strip())}


def distinct_lines(data: bytes) -> set[bytes]:
    """Return a file's lines without indentation. A binary file is cut at zero bytes, and a huge one into blocks."""
    if len(data) > _BY_LINE_UP_TO:
        return {data[at : at + _BLOCK] for at in range(0, len(data), _BLOCK)}
    if is_binary(data):
        return {piece for piece in data.split(b"\0") if len(piece) > 3} or {data}
    return set(map(bytes.strip, data.split(b"\n"))) - {b""}


def new_lines(data: bytes, base: bytes) -> set[bytes]:
    """Return the lines that `data` adds to `base`. Bare punctuation counts only where there is nothing else."""
    added = distinct_lines(data) - distinct_lines(base)
    return {line for line in added if words_of(line)} or added


def repeated_lines(data: bytes, *earlier: bytes) -> set[bytes]:
    """Return the lines, without indentation, that a text has more often than any of its `earlier` versions."""
    counts: list[dict[bytes, int]] = []
    for text in (data, *earlier):
        counts.append({})
        for line in map(bytes.strip, split_lines(text)):
            counts[-1][line] = counts[-1].get(line, 0) + 1
    return {line for line, n in counts[0].items() if line and n > 1 and all(n > one.get(line, 0) for one in counts[1:])}


def lines_added_by(patch: bytes) -> dict[str, set[bytes]]:
    """Map each path in a unified diff to the lines that the patch adds to it, without their indentation."""
    found: dict[str, set[bytes]] = {}
    for section in patch.split(b"\n+++ ")[1:]:
        header, *rows = section.split(b"\n")
        name = os.fsdecode(header.partition(b"\t")[0]).removeprefix("b/")
        found.setdefault(name, set()).update(row[1:].strip() for row in rows if row.startswith(b"+"))
    return found


def text_after_patch(patch: bytes) -> bytes:
    """Return the lines that a unified diff adds or leaves alone, in order, or nothing if this is no such diff."""
    rows = patch.partition(b"\n+++ ")[2].split(b"\n")
    return b"\n".join(row[1:] for row in rows if row.startswith((b"+", b" ")))


def is_mostly_gone(work: set[bytes], missing: set[bytes], written: set[bytes]) -> bool:
    """Say whether at least half of the lines of `work` are `missing`, and were not just edited or reformatted.

    A missing line was edited if at least half of its text, by words, is among the lines newly `written`.
    """
    pool = {word for line in written for word in words_of(line)}

    def was_edited(line: bytes) -> bool:
        words = words_of(line)
        return bool(written) and 2 * sum(len(word) for word in words if word in pool) >= sum(map(len, words))

    gone = sum(not was_edited(line) for line in missing)
    return gone > 0 and 2 * gone >= len(work)


def count_changes(old: Sequence[Hashable], new: Sequence[Hashable]) -> tuple[int, int]:
    """Return how many lines were added and how many removed. A line that has only moved is neither."""
    surplus: dict[Hashable, int] = {}
    for lines, sign in ((new, 1), (old, -1)):
        for line in lines:
            surplus[line] = surplus.get(line, 0) + sign
    return sum(n for n in surplus.values() if n > 0), -sum(n for n in surplus.values() if n < 0)


def describe_change(data: bytes, base: bytes) -> str:
    """Sum up a change from `base` as `+41 -3`, `binary` or `large`."""
    if is_binary(data) or len(data) > _BY_LINE_UP_TO:
        return "binary" if is_binary(data) else "large"
    added, removed = count_changes(base.splitlines(), data.splitlines())
    return f"+{added} -{removed}"
