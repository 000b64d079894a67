"""Describe what became of a line, and collect its output within a limit."""

import os
from dataclasses import dataclass

from safeexec import wording
from safeexec.errors import REFUSED

TIMED_OUT = 124


@dataclass(frozen=True, kw_only=True)
class Result:
    """What became of a line.

    `status` is as bash's `$?` gives it, 124 after a time-out, and None while the line waits for input. Refusals and
    remarks are at the end of `stderr`, or of `stdout` where the two were merged.
    """

    status: int | None
    stdout: str = ""
    stderr: str = ""
    timed_out: bool = False
    truncated: bool = False

    @property
    def output(self) -> str:
        """Return all that a model should see."""
        return with_remarks(self.stdout, [self.stderr.removesuffix("\n")]) if self.stderr else self.stdout

    @property
    def waiting(self) -> bool:
        return self.status is None

    @property
    def refused(self) -> bool:
        """Say whether safeexec refused the line. The status alone cannot, as a program may exit with 77 too."""
        return self.status == REFUSED and "safeexec: " in self.output


def with_remarks(text: str, remarks: list[str]) -> str:
    gap = "\n" if remarks and text and not text.endswith("\n") else ""
    return text + gap + "".join(f"{remark}\n" for remark in remarks)


def time_out_remark(seconds: float) -> str:
    return f"safeexec: the line was stopped at its time limit of {seconds:g} s."


DEFAULT_MAX_OUTPUT = 1_000_000
# The last half must have room for a refusal.
LEAST_MAX_OUTPUT = 8_000
_CHUNK = 1 << 16
# More than a pipe holds. A background job may write for ever.
_MOST_CHUNKS_AT_ONCE = 32


class OutputBuffer:
    """Keeps the first and the last half of `most` bytes."""

    def __init__(self, most: int) -> None:
        self._half = most // 2
        self._head, self._tail, self._dropped = bytearray(), bytearray(), 0

    @property
    def truncated(self) -> bool:
        return self._dropped > 0

    def add(self, data: bytes) -> None:
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if (extra := len(self._tail) - self._half) > 0:
            self._dropped += extra
            del self._tail[:extra]

    def drain(self, fd: int) -> bool:
        """Take what is ready in a non-blocking file. Returns False at its end."""
        for _ in range(_MOST_CHUNKS_AT_ONCE):
            try:
                data = os.read(fd, _CHUNK)
            except BlockingIOError:
                break
            if not data:
                return False
            self.add(data)
        return True

    def take(self) -> str:
        """Return the text so far, and forget it."""
        gap = f"\n[safeexec: {wording.count(self._dropped, 'byte')} of output left out]\n" * self.truncated
        text = (self._head + gap.encode() + self._tail).decode(errors="replace")
        self._head, self._tail, self._dropped = bytearray(), bytearray(), 0
        return text
