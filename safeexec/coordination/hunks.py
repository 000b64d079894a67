"""Where two versions of a file differ, by line."""

import zlib
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from safeexec.worktree.content import is_binary

# Past these, a file is one region. difflib takes quadratic time at worst.
MOST_BYTES = 4_000_000
_MOST_PAIRS = 400_000_000
_EXACT_UP_TO = 1000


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
    start, old_end, new_end = 0, len(old), len(new)
    while start < min(old_end, new_end) and old[start] == new[start]:
        start += 1
    while start < min(old_end, new_end) and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    if (old_end - start) * (new_end - start) > _MOST_PAIRS:
        return [Hunk(range(start, old_end), range(start, new_end))]
    matcher = SequenceMatcher(None, old[start:old_end], new[start:new_end], autojunk=new_end - start > _EXACT_UP_TO)
    return [
        Hunk(range(start + old_from, start + old_to), range(start + new_from, start + new_to))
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
    """Of the lines that it removes and adds, but for blank ones."""
    lines = [*(old[at] for at in hunk.old), *(new[at] for at in hunk.new)]
    return {f"{zlib.crc32(line.strip()):x}" for line in lines if line.strip()}
