"""Record each ref of a push, with its old and new commit, as git's trace of its packets shows them.

The trace costs no second connection, and is there even when the push is quiet.
"""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from safeexec.errors import StateError
from safeexec.policy.compiled import Policy
from safeexec.remote.commands import public_address
from safeexec.remote.create import digest
from safeexec.remote.writes import Write, WriteResult, begin_write, settle_write
from safeexec.store.ledger import IntentState, Ledger, Safeguard
from safeexec.system.git import Git

_TRACE = "GIT_TRACE_PACKET"
_COMMAND = re.compile(rb"> ([0-9a-f]{40,64}) ([0-9a-f]{40,64}) (refs/\S+?)(?:\\0|$)", re.MULTILINE)
_REPORT = re.compile(rb"< (ok|ng) (refs/\S+)")
# The trace shows a byte that is not ASCII in octal, with its sign extended on some machines.
_ESCAPE = re.compile(rb"\\(37777777[0-7]{3}|[23][0-7]{2})")


@dataclass(frozen=True)
class RefUpdate:
    """A ref that git asked the remote to move. A commit is "" where the ref is absent. `report` is `ok`, `ng` or ""."""

    ref: str
    old: str
    new: str
    report: str

    def __str__(self) -> str:
        name = self.ref.removeprefix("refs/heads/").replace("refs/tags/", "tag ", 1)
        if self.old and self.new:
            return f"{name} {self.old[:7]}..{self.new[:7]}"
        return f"{name} {self.new[:7]} (new)" if self.new else f"{name} (deleted, was {self.old[:7]})"


class PushRecord:
    """The ledger's entries for one push: one for the whole while it runs, and one for each ref afterwards."""

    def __init__(self, git: Git, remote: str, args: list[str], ledger: Ledger, policy: Policy) -> None:
        self._git, self._ledger, self._policy = git, ledger, policy
        place = public_address(git.value("remote", "get-url", "--push", "--", remote) or remote)
        key = digest("push", git.value("rev-parse", "--absolute-git-dir", "--symbolic-full-name", "HEAD"), place, args)
        self._write = Write("push", place, f"git push to {place}", key, Safeguard.IDEMPOTENT)
        self._intent = begin_write(self._write, ledger, policy)
        self._packets = b""

    @contextmanager
    def tracing(self) -> Iterator[None]:
        """Have git trace its packets, unless the caller is tracing them already."""
        with ExitStack() as stack:
            trace = None
            with suppress(OSError):
                trace = None if _TRACE in os.environ else stack.enter_context(tempfile.NamedTemporaryFile())
            if trace:
                os.environ[_TRACE] = trace.name
                stack.callback(os.environ.pop, _TRACE)
            yield
            self._packets = trace.read() if trace else b""

    def settle(self, state: IntentState, arrived: set[str]) -> None:
        """Record the outcome. `state` is that of each ref that the remote did not report and that has not `arrived`."""
        with suppress(StateError):
            updates = self._updates()
            if not updates:
                settle_write(self._intent, WriteResult(state, detail="no ref was sent"), self._ledger)
            for update in updates:
                write = replace(self._write, summary=f"git push {update} to {self._write.place}")
                intent = self._intent if update is updates[0] else begin_write(write, self._ledger, self._policy)
                intent.summary = write.summary
                intent.facts = [{"ref": update.ref, "old": update.old, "new": update.new}]
                report = "ok" if update.ref in arrived else update.report
                outcome = {"ok": IntentState.MADE, "ng": IntentState.FAILED}.get(report, state)
                detail = f"from {update.old or 'nothing'} to {update.new or 'nothing'}"
                settle_write(intent, WriteResult(outcome, detail=detail), self._ledger)

    def _updates(self) -> list[RefUpdate]:
        reports = {ref: word.decode() for word, ref in _REPORT.findall(self._packets)}
        updates = [
            RefUpdate(_unescaped(ref), _commit(old), _commit(new), reports.get(ref, ""))
            for old, new, ref in dict.fromkeys(_COMMAND.findall(self._packets))
        ]
        # A hook's own pushes, from other repositories, are in the trace too.
        known = self._git.resolve_many([f"{update.new}^{{object}}" for update in updates])
        return [update for update, is_ours in zip(updates, known, strict=True) if is_ours or not update.new]


def _commit(oid: bytes) -> str:
    return oid.decode() if oid.strip(b"0") else ""


def _unescaped(name: bytes) -> str:
    return _ESCAPE.sub(lambda match: bytes([int(match[1], 8) & 0xFF]), name).decode(errors="replace")
