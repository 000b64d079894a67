"""Gather what is known about some lines: their losses, refusals, changed files and remote creates."""

from __future__ import annotations

import os
from functools import cached_property

from safeexec.errors import SafeexecError
from safeexec.review.log import is_killed
from safeexec.review.refusals import RefusalStory, refusals_of
from safeexec.review.views import LossView, RemoteView
from safeexec.snapshots import losses
from safeexec.snapshots.changes import ChangesByLine, CurrentWorktrees, changes_by_line, histories_of
from safeexec.snapshots.loss_check import find_losses
from safeexec.snapshots.lost_files import version_on_disk
from safeexec.snapshots.worktree_history import WorktreeHistory
from safeexec.store.ledger import IntentActivity, open_ledger
from safeexec.store.line_filter import LineFilter
from safeexec.store.log import LineRecord
from safeexec.store.log_reader import open_log_reader
from safeexec.store.review import open_writing_lines
from safeexec.store.snapshot_reports import losses_of
from safeexec.store.snapshots import LossRecord, snapshots_of_line
from safeexec.worktree.repository import object_format_of


class LineFacts:
    """All that is known of the lines that match a filter. Each part is read when it is first wanted."""

    def __init__(self, lines: LineFilter) -> None:
        self.lines, self.log, self.present = lines, open_log_reader(), CurrentWorktrees()

    @cached_property
    def losses(self) -> list[LossView]:
        return _loss_views(self.lines, self.present)

    @cached_property
    def refusals(self) -> list[RefusalStory]:
        return refusals_of(self.lines, self.losses, self.present)

    @cached_property
    def histories(self) -> list[WorktreeHistory]:
        return histories_of(self.lines, self.present)

    @cached_property
    def changes(self) -> ChangesByLine:
        return changes_by_line(self.lines, self.present, self.histories)

    @cached_property
    def activity(self) -> list[IntentActivity]:
        return open_ledger().activity(self.lines)

    @cached_property
    def worktrees(self) -> list[str]:
        return self.log.worktrees(self.lines)


def remote_view(one: IntentActivity) -> RemoteView:
    intent = one.intent
    of_the_object = (intent.kind, intent.summary, intent.state.value, intent.url, intent.duplicates)
    return RemoteView(intent.id, one.line, *of_the_object, one.attempts, one.duplicates_prevented)


def _loss_views(lines: LineFilter, present: CurrentWorktrees) -> list[LossView]:
    """Return the lines' losses of every fate, oldest first. A staged version equal to the lost file is left out."""
    found = losses_of(lines)
    for line in filter(is_killed, open_writing_lines(lines)):
        found += _unrecorded_losses(line, present)
    in_files = {(one.line, one.name, _oid(one)) for one in found if one.kind == losses.FILE}
    found = [one for one in found if one.kind != losses.STAGED or (one.line, one.name, _oid(one)) not in in_files]
    stored = {snapshot.n for line in {one.line for one in found} for snapshot in snapshots_of_line(line)}
    return [_loss_view(one, one.snapshot in stored) for one in found]


def _unrecorded_losses(line: LineRecord, present: CurrentWorktrees) -> list[LossRecord]:
    """Find what a killed line lost, without closing it. Its session's next line does that, and tells the agent."""
    try:
        found = find_losses(line, present.policy(line.worktree or ""), killed=True)
    except SafeexecError:
        return []
    return [_as_record(line, one) for one in found]


def _as_record(line: LineRecord, loss: losses.Loss) -> LossRecord:
    where = (line.id, loss.snapshot.n, loss.snapshot.worktree)
    return LossRecord(0, *where, loss.kind, loss.name, loss.before, loss.after, loss.fate, loss.detail, None)


def _loss_view(loss: LossRecord, is_stored: bool) -> LossView:
    saved, restored = is_stored and loss.fate != losses.UNSAVED, bool(loss.restored_by) or _is_back(loss)
    has_copy = loss.copied_to and not restored and (loss.kind == losses.REF or os.path.lexists(loss.copied_to))
    copy = loss.copied_to if has_copy else None
    return LossView(loss.line, loss.kind, loss.worktree, loss.name, loss.fate, loss.detail, saved, restored, copy)


def _is_back(loss: LossRecord) -> bool:
    """Say whether a lost file is as it was before, by whatever means."""
    if (loss.kind, loss.fate) != (losses.FILE, losses.LOST) or not (oid := _oid(loss)):
        return False
    return version_on_disk(f"{loss.worktree}/{loss.name}", object_format_of(oid)).endswith(oid)


def _oid(loss: LossRecord) -> str:
    return loss.before.partition(" ")[2]
