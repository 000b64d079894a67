"""Read the index of a git pack, in version 2, without starting git. On the start-up path."""

import os
from bisect import bisect_left
from itertools import pairwise

_COUNT_AT, _NAMES_AT = 1028, 1032
_LARGE_OFFSET = 1 << 31


class PackIndex:
    """The objects of one pack. `stem` is the path of its two files, without `.pack` or `.idx`."""

    def __init__(self, stem: str, object_format: str) -> None:
        self.stem, self._width = stem, 32 if object_format == "sha256" else 20
        with open(f"{stem}.idx", "rb") as file:
            self._data = file.read()
        self.size = os.stat(f"{stem}.pack").st_size
        count = self._number(_COUNT_AT, 4)
        # A damaged index holds nothing, so that what it listed is stored again.
        self._count = count if _NAMES_AT + count * (self._width + 8) < len(self._data) else 0

    def _number(self, at: int, width: int) -> int:
        return int.from_bytes(self._data[at : at + width], "big")

    def _name(self, n: int) -> str:
        return self._data[_NAMES_AT + n * self._width : _NAMES_AT + (n + 1) * self._width].hex()

    def has(self, oid: str) -> bool:
        n = bisect_left(range(self._count), oid, key=self._name)
        return n < self._count and self._name(n) == oid

    def _offset(self, n: int) -> int:
        table = _NAMES_AT + self._count * (self._width + 4)
        offset = self._number(table + 4 * n, 4)
        if offset < _LARGE_OFFSET:
            return offset
        return self._number(table + 4 * self._count + 8 * (offset - _LARGE_OFFSET), 8)

    def sizes(self) -> dict[str, int]:
        """Map each object to the bytes that it takes in the pack, in the pack's order."""
        starts = sorted((self._offset(n), self._name(n)) for n in range(self._count))
        return {oid: end - start for (start, oid), (end, _) in pairwise([*starts, (self.size, "")])}
