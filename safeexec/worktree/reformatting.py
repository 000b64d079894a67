"""Match lines of text with what a formatter or a move has made of them."""

from itertools import accumulate

from safeexec.worktree.diff import Hunk, without_ending

_SAME_QUOTES = bytes.maketrans(b"'`", b'""')
_SPACING = b" \t\r\n\f\v"
# What formatters add and remove when they wrap a line.
_WRAPPING = b"(),;\\"
# The search is quadratic at worst, so a larger rewrite has only its single lines matched.
_MOST_PAIRS = 25_000_000


def bare(line: bytes) -> bytes:
    """Return a line without its spacing, its style of quotes, and the punctuation that comes with wrapping."""
    return without_ending(line).translate(_SAME_QUOTES, _SPACING + _WRAPPING)


def differ_only_in_style(old: bytes, new: bytes) -> bool:
    """Say whether two lines are equal but for spacing, quotes and a final comma or semicolon."""
    first, second = (without_ending(line).translate(_SAME_QUOTES, _SPACING).rstrip(b",;") for line in (old, new))
    return first == second


def matching_runs(old: list[bytes], new: list[bytes]) -> list[Hunk]:
    """Pair runs of `old` lines with runs of `new` lines that hold the same text, however it is wrapped or ordered."""
    old_keys, new_keys = list(map(bare, old)), list(map(bare, new))
    starts: dict[bytes, list[int]] = {}
    for at in reversed(range(len(new))):
        starts.setdefault(new_keys[at], []).append(at)
    wrapped = _WrappedText(new_keys) if len(old) * len(new) <= _MOST_PAIRS else None
    found: list[Hunk] = []
    used: set[int] = set()
    for at, key in enumerate(old_keys):
        if not key or (found and at < found[-1].old.stop):
            continue
        equal = starts.get(key, [])
        while equal and equal[-1] in used:
            equal.pop()
        run = Hunk(range(at, at + 1), range(equal[-1], equal[-1] + 1)) if equal else None
        if run := run or (wrapped.find(old_keys, at, used) if wrapped else None):
            stop = run.new.stop
            while stop < len(new) and stop not in used and new[stop].strip() and not new_keys[stop]:
                stop += 1  # A closing bracket on a line of its own.
            found.append(Hunk(run.old, range(run.new.start, stop)))
            used.update(found[-1].new)
    return found


class _WrappedText:
    """Bare lines joined into one text, in which a run can be found wherever its lines break."""

    def __init__(self, keys: list[bytes]) -> None:
        self._text = b"".join(keys)
        offsets = [0, *accumulate(map(len, keys))]
        self._line_from = {offsets[at]: at for at, key in enumerate(keys) if key}
        self._line_to = {offsets[at + 1]: at + 1 for at, key in enumerate(keys) if key}

    def find(self, keys: list[bytes], first: int, used: set[int]) -> Hunk | None:
        """Find the shortest run of `keys` from `first` that fills whole lines of the text, none of them `used`."""
        start = -1
        while (start := self._text.find(keys[first], start + 1)) >= 0:
            if start not in self._line_from or self._line_from[start] in used:
                continue
            end, at = start, first
            while at < len(keys) and self._text.startswith(keys[at], end):
                end, at = end + len(keys[at]), at + 1
                if end in self._line_to:
                    return Hunk(range(first, at), range(self._line_from[start], self._line_to[end]))
        return None
