"""Gather what a session changed from some moment on, net of what a person has since undone or rewound."""

from __future__ import annotations

from functools import cached_property

from safeexec.snapshots import losses
from safeexec.snapshots.changes import ChangesByLine, CurrentWorktrees, changes_by_line, histories_of
from safeexec.snapshots.losses import SIDE_COPY_MARK, Loss
from safeexec.snapshots.versions import Blob, VersionPair
from safeexec.store.line_filter import LineFilter
from safeexec.store.log import REWIND, UNDO, LineRecord
from safeexec.store.log_reader import open_log_reader
from safeexec.store.snapshot_reports import snapshots_of


class SessionWork:
    """The work of a session and its subagents, by the lines that started at `since` or later."""

    def __init__(self, session: str, since: float | None = None) -> None:
        self.session, self.since, self.current = session, since or 0.0, CurrentWorktrees()
        self.filter = LineFilter(session=session, since=since, excluded_kinds=(UNDO, REWIND))
        self._all = list(open_log_reader().entries(LineFilter(session=session)))
        self.lines = [line for line in self._all if line.started >= self.since and line.kind not in (UNDO, REWIND)]
        self.histories = histories_of(self.filter, self.current)

    @property
    def first_line(self) -> str:
        """Return the id of the first of the lines or, if there is none, of the session's last."""
        return (self.lines or self._all[-1:])[0].id

    @cached_property
    def reversals(self) -> list[tuple[LineRecord, list[Loss]]]:
        """Return the undos and rewinds of the session's lines, and of one another, each with what it replaced.

        One that ran within a line is left out, since its changes are that line's. So is one that was killed, of which
        it is not known how far it got.
        """
        ids = {line.id for line in self._all}
        found: list[tuple[LineRecord, list[Loss]]] = []
        first = self._all[0].started if self._all else 0
        for line in open_log_reader().entries(LineFilter(kinds=(UNDO, REWIND), since=first)):
            if line.status == 0 and not ids.isdisjoint(line.command.split()[2:]):
                ids.add(line.id)
                if line.started >= self.since and not line.parent:
                    found.append((line, [one for one in losses.of_line(line.id) if SIDE_COPY_MARK not in one.name]))
        return found

    @cached_property
    def changes(self) -> ChangesByLine:
        """Map each line and reversal to the files that it changed, oldest first."""
        found = changes_by_line(self.filter, self.current, self.histories)
        for line, replaced in self.reversals:
            found[line.id] = [
                VersionPair(one.snapshot.worktree, one.name, "", "").between(*map(Blob.parse, (one.before, one.after)))
                for one in replaced
                if one.kind == losses.FILE
            ]
        lines = sorted([*self.lines, *(line for line, _ in self.reversals)], key=lambda line: line.started)
        return {line.id: found[line.id] for line in lines if line.id in found}

    @cached_property
    def unwatched(self) -> list[LineRecord]:
        """Return the lines that could write to a worktree, and whose checkpoint was pruned or never taken."""
        watched = {snapshot.line for snapshot in snapshots_of(self.filter)}
        return [line for line in self.lines if line.worktree and not line.read_only and line.id not in watched]
