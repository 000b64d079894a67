"""Where two versions of a file differ, by line."""

import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from safeexec.worktree.diff import is_binary

# A larger file is one region.
MOST_BYTES = 4_000_000
# difflib's time grows with the product of the two lengths, or worse.
_EXACT_PAIRS, _MOST_PAIRS = 100_000, 100_000_000


class Hunk(NamedTuple):
    """The lines at `old` became those at `new`. Either may be empty."""

    old: range
    new: range


def split(data: bytes | None) -> list[bytes]:
    """With their endings. What is not text is one line."""
    if not data:
        return []
    if not is_text(data):
        return [data]
    *whole, last = data.split(b"\n")
    return [line + b"\n" for line in whole] + [last] * bool(last)


def is_text(data: bytes) -> bool:
    return len(data) <= MOST_BYTES and not is_binary(data)


def between(old: Sequence[bytes], new: Sequence[bytes]) -> list[Hunk]:
    """A line's ending is no difference, nor is a byte order mark."""
    return _differences(list(map(bare, old)), list(map(bare, new)))


def loosely_between(old: Sequence[bytes], new: Sequence[bytes]) -> list[Hunk]:
    """Nor is its spacing."""
    return _differences(*([b"".join(bare(line).split()) for line in lines] for lines in (old, new)))


def bare(line: bytes) -> bytes:
    return line.rstrip(b"\r\n").removeprefix(b"\xef\xbb\xbf")


def _differences(old: list[bytes], new: list[bytes]) -> list[Hunk]:
    """A long stretch is first cut at the lines that each side has just once, as patience diff does."""
    whole = _trimmed(old, new, Hunk(range(len(old)), range(len(new))))
    if len(whole.old) * len(whole.new) <= _EXACT_PAIRS:
        return _matched(old, new, whole)
    found, old_at, new_at = [], whole.old.start, whole.new.start
    for old_to, new_to in [*_anchors(old, new, whole), (whole.old.stop, whole.new.stop)]:
        if old_to > old_at or new_to > new_at:
            found += _matched(old, new, _trimmed(old, new, Hunk(range(old_at, old_to), range(new_at, new_to))))
        old_at, new_at = old_to + 1, new_to + 1
    return found


def _trimmed(old: list[bytes], new: list[bytes], stretch: Hunk) -> Hunk:
    left, right = stretch
    while left and right and old[left[0]] == new[right[0]]:
        left, right = left[1:], right[1:]
    while left and right and old[left[-1]] == new[right[-1]]:
        left, right = left[:-1], right[:-1]
    return Hunk(left, right)


def _anchors(old: list[bytes], new: list[bytes], stretch: Hunk) -> list[tuple[int, int]]:
    """The longest run of unique lines that is in the same order on both sides."""
    in_old, in_new = Counter(old[at] for at in stretch.old), Counter(new[at] for at in stretch.new)
    places = {new[at]: at for at in stretch.new}
    tails: list[tuple[int, int]] = []
    before: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in ((at, places[old[at]]) for at in stretch.old if in_old[old[at]] == in_new[old[at]] == 1):
        pile = bisect_left(tails, pair[1], key=lambda tail: tail[1])
        before[pair] = tails[pile - 1] if pile else None
        tails[pile : pile + 1] = [pair]
    run = tails[-1:]
    while run and (earlier := before[run[-1]]):
        run.append(earlier)
    return run[::-1]


def _matched(old: list[bytes], new: list[bytes], stretch: Hunk) -> list[Hunk]:
    left, right = stretch
    pairs = len(left) * len(right)
    if not pairs or pairs > _MOST_PAIRS:
        return [stretch] if left or right else []
    matcher = SequenceMatcher(None, [old[at] for at in left], [new[at] for at in right], autojunk=pairs > _EXACT_PAIRS)
    return [
        Hunk(left[old_from:old_to], right[new_from:new_to])
        for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes()
        if tag != "equal"
    ]


def unchanged(hunks: list[Hunk], old_length: int) -> Iterator[tuple[int, int]]:
    """Each line that the hunks leave alone, as its index before and after."""
    old_at = new_at = 0
    for hunk in [*hunks, Hunk(range(old_length, old_length), range(0))]:
        yield from ((old_at + step, new_at + step) for step in range(hunk.old.start - old_at))
        old_at, new_at = hunk.old.stop, hunk.new.stop


def checksums(hunk: Hunk, old: Sequence[bytes], new: Sequence[bytes]) -> set[str]:
    """Of the lines that it adds or, if none, of those that it removes. Blank ones do not count."""
    added = {f"+{zlib.crc32(text):x}" for at in hunk.new if (text := new[at].strip())}
    return added or {f"-{zlib.crc32(text):x}" for at in hunk.old if (text := old[at].strip())}
