"""Provide `safeexec.Shell`, the host's end of a persistent guarded bash. The keeper process has the other end."""

import json
import os
import subprocess
import threading
import weakref
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from safeexec.api import arguments
from safeexec.api.result import DEFAULT_MAX_OUTPUT, Result
from safeexec.errors import SafeexecError


class Shell:
    """A guarded bash that keeps its directory, variables, functions and jobs from line to line.

    Calls from several threads take turns. `interrupt` and `close` do not wait for theirs.
    """

    def __init__(
        self,
        *,
        cwd: arguments.Folder | None = None,
        env: Mapping[str, str] | None = None,
        session: str | None = None,
        merge_stderr: bool = False,
        max_output: int = DEFAULT_MAX_OUTPUT,
    ) -> None:
        arguments.check_max_output(max_output)
        self._cwd, variables = arguments.folder(cwd), arguments.environment(env, session)
        self._turn, self._writing = threading.Lock(), threading.Lock()
        self._keeper = subprocess.Popen(
            arguments.isolated_python("safeexec.api.keeper"),
            cwd="/",
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._close = weakref.finalize(self, _end, self._keeper, self._writing, os.getpid())
        try:
            self._ask(cwd=self._cwd, env=variables, merge_stderr=merge_stderr, max_output=max_output)
        except BaseException:
            self.close()
            raise

    @property
    def cwd(self) -> Path:
        """Return the folder in which the last finished line left the shell."""
        return Path(self._cwd)

    def run(self, line: str, *, timeout: float | None = None) -> Result:
        """Run a line until it ends, waits for input or runs out of time. One that was still waiting is stopped."""
        arguments.check_line(line)
        arguments.check_timeout(timeout)
        return Result(**self._ask(do="run", text=line, timeout=timeout))

    def send(self, text: str, *, timeout: float | None = None) -> Result:
        """Type at the line that waits for input. "\\n" is Enter, "\\x04" ends the input, and "" only waits on."""
        os.fsencode(text)
        arguments.check_timeout(timeout)
        return Result(**self._ask(do="send", text=text, timeout=timeout))

    def interrupt(self) -> None:
        """Stop the line that is running or waiting, if there is one. Its status becomes 130."""
        self._tell({"do": "interrupt"})

    def close(self) -> None:
        """End the shell and its background jobs."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _tell(self, request: dict[str, Any]) -> None:
        _write(self._keeper, self._writing, request)

    def _ask(self, **request: Any) -> dict[str, Any]:
        assert self._keeper.stdout
        with self._turn:
            # An exception from a signal handler can leave a reply unread.
            ticket = os.urandom(8).hex()
            self._tell(request | {"ticket": ticket})
            try:
                reply = next((row for row in self._keeper.stdout if ticket.encode() in row[:40]), b"")
            except ValueError:
                reply = b""
            except BaseException:
                self.interrupt()
                raise
        if not reply:
            raise SafeexecError("this Shell is closed")
        answer = json.loads(reply)
        if "error" in answer:
            raise SafeexecError(answer["error"])
        self._cwd = answer["cwd"]
        return dict(answer["result"])


def _write(keeper: subprocess.Popen[bytes], writing: threading.Lock, request: dict[str, Any]) -> None:
    assert keeper.stdin
    with writing, suppress(BrokenPipeError, ValueError):
        if keeper.poll() is None:
            keeper.stdin.write(json.dumps(request).encode() + b"\n")
            keeper.stdin.flush()


def _end(keeper: subprocess.Popen[bytes], writing: threading.Lock, owner: int) -> None:
    """Tell the keeper to close, and wait for it.

    A fork of the host shares the pipes, so it must not end the shell, and merely closing ours might not.
    """
    if os.getpid() == owner:
        _write(keeper, writing, {"do": "close"})
        with suppress(BrokenPipeError), keeper:
            pass
