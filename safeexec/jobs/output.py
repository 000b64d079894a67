"""Keep the start and the end of a job's output, redacted before any of it reaches the disk."""

import os
import time

from safeexec import wording
from safeexec.store.redaction import redact
from safeexec.system import paths

KEPT_AT_EACH_END = 1_000_000
# Redaction sees this much beyond each cut, so that a secret which lies across one is still known.
_MARGIN = 65_536
_SHORTEST_PAUSE = 0.1


class JobOutput:
    """A running job's output. The file is rewritten whole, since a secret may arrive in pieces or span lines."""

    def __init__(self, job_id: str, patterns: list[str]) -> None:
        self._path, self._patterns = paths.job_output(job_id), patterns
        self._head, self._tail, self._size = bytearray(), bytearray(), 0
        self._redacted_head = b""
        self._next_save, self._changed = 0.0, False
        self.failure = ""

    def add(self, chunk: bytes) -> None:
        self._size += len(chunk)
        self._changed = True
        self._head += chunk[: KEPT_AT_EACH_END + _MARGIN - len(self._head)]
        self._tail += chunk
        if self._is_cut():
            del self._tail[: -KEPT_AT_EACH_END - _MARGIN]

    def _is_cut(self) -> bool:
        return self._size > 2 * (KEPT_AT_EACH_END + _MARGIN)

    def save_if_due(self) -> float | None:
        """Save if enough time has passed. Return the seconds until the next save, or None if nothing is new."""
        if self._changed and time.monotonic() >= self._next_save:
            self.save()
        return max(0, self._next_save - time.monotonic()) if self._changed else None

    def save(self) -> None:
        """Write the file. A failure, such as a full disk, is kept in `failure` and never stops the job."""
        if not self._changed:
            return
        before = time.process_time()
        try:
            paths.write_atomically(self._path, self._text())
            self.failure = ""
        except OSError as error:
            self.failure = error.strerror or str(error)
        self._changed = False
        self._next_save = time.monotonic() + max(_SHORTEST_PAUSE, 10 * (time.process_time() - before))

    def _text(self) -> bytes:
        if not self._is_cut():
            return self._redacted(self._tail)
        self._redacted_head = self._redacted_head or self._redacted(self._head)[:-_MARGIN]
        left_out = wording.size(self._size - 2 * KEPT_AT_EACH_END)
        gap = f"\n[safeexec: {left_out} of output left out here]\n".encode()
        return self._redacted_head + gap + self._redacted(self._tail)[_MARGIN:]

    def _redacted(self, data: bytearray) -> bytes:
        return os.fsencode(redact(os.fsdecode(bytes(data)), self._patterns))


def read_output(job_id: str, last_lines: int | None = None) -> bytes:
    try:
        with open(paths.job_output(job_id), "rb") as file:
            return file.read() if last_lines is None else b"".join(file.readlines()[-last_lines:])
    except FileNotFoundError:
        return b""
