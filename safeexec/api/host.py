"""The keeper's end of its pipes to the host: JSON lines on stdin and stdout."""

import json
import os
from contextlib import suppress
from typing import Any


class Host:
    """Its requests. When it dies, the end of the pipe reads as a request to close."""

    def __init__(self) -> None:
        self._unread = bytearray()
        self.requests: list[dict[str, Any]] = []

    def read(self) -> None:
        data = os.read(0, 1 << 20) or b'\n{"do": "close"}\n'
        self._unread += data
        if b"\n" in data:
            *rows, self._unread = self._unread.split(b"\n")
            self.requests += [json.loads(row) for row in rows if row.endswith(b"}")]

    def reply(self, request: dict[str, Any], **answer: object) -> None:
        with suppress(BrokenPipeError), open(1, "w", closefd=False) as replies:
            replies.write(json.dumps({"ticket": request["ticket"], **answer}) + "\n")
