"""End the rest of a line after a refusal, since its later steps assume that the refused one happened.

Ending only the line's shell would leave scripts, subshells, xargs and make running. Signalling the process group
would end the caller, and earlier background jobs. So the step signals its own ancestors.
"""

import os
import signal

from safeexec.proxy import ancestry
from safeexec.proxy.ancestry import Process
from safeexec.state.caller import LineContext


class Ending:
    """`whole_line` is False in a background job, which is all that ends then, and in a persistent shell."""

    def __init__(self, line: LineContext) -> None:
        chain, self.proxy = ancestry.within_line(line)
        self._shell = chain.pop() if line.persistent and self.proxy and chain else None
        self._self = ancestry.process(os.getpid())
        job = self._background_job([*chain[::-1], self._self] if self._self else [])
        self.in_background = job is not None or not self.proxy
        self.whole_line = not self.in_background and not self._shell
        self._doomed = chain[::-1] if job is None else chain[::-1][job:]

    def _background_job(self, outermost_first: list[Process]) -> int | None:
        """The shell starts a background job with SIGINT ignored. If the caller ignores it too, that tells nothing."""
        if not self.proxy or self.proxy.ignores(signal.SIGINT):
            return None
        for at, one in enumerate(outermost_first):
            # A program may ignore it only while it waits, as system(3) does. What a job starts inherits it.
            inherited = all(child.ignores(signal.SIGINT) for child in outermost_first[at + 1 : at + 2])
            if at and one.ignores(signal.SIGINT) and (inherited or one.is_shell):
                return at
        return None

    def shares_stderr_with_proxy(self) -> bool:
        try:
            return self.proxy is not None and os.path.samestat(os.fstat(2), os.stat(f"/proc/{self.proxy.pid}/fd/2"))
        except OSError:
            return False

    def end(self) -> None:
        """Outermost first, so that no shell sees its child die and goes on. SIGKILL would skip EXIT traps."""
        siblings = self._siblings()
        for one in self._doomed + siblings:
            _signal(one, signal.SIGUSR2 if one.is_shell else signal.SIGTERM)
        if self._shell and self._self and not self._self.ignores(signal.SIGINT):
            _signal(self._shell, signal.SIGINT)

    def _siblings(self) -> list[Process]:
        """The other shells of a pipeline: `refused | { cat; next; }` would go on to `next`."""
        found, family = [], {one.pid for one in self._doomed}
        if not self._self or not family or (self.proxy and self.proxy.ignores(signal.SIGINT)):
            return []
        groups = {one.group for one in (*self._doomed, self._self)}
        for one in sorted(ancestry.every_process(), key=lambda one: one.pid):
            is_job = one.group not in groups or (one.ignores(signal.SIGINT) and not self.in_background)
            if one.parent in family and one.pid not in family and one.is_shell and not is_job:
                found.append(one)
                family.add(one.pid)
        return found


def _signal(one: Process, number: int) -> None:
    try:
        os.kill(one.pid, number)
    except (ProcessLookupError, PermissionError):
        pass
