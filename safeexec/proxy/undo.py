"""Run `safeexec undo`: choose the line and its losses from the caller's words, and restore them."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from safeexec import wording
from safeexec.policy.compiled import load_policy
from safeexec.proxy.line import close_killed_lines
from safeexec.snapshots import catalog
from safeexec.snapshots import undo as choose
from safeexec.snapshots.loss_check import find_losses
from safeexec.snapshots.renames import earlier_paths, follow_renames
from safeexec.snapshots.restore import Restored, restore
from safeexec.store.log import is_running
from safeexec.system import caller
from safeexec.worktree.files import real_location
from safeexec.worktree.repository import find_repository

if TYPE_CHECKING:
    from safeexec.store.log import LineRecord


def undo(line_id: str | None, words: list[str], dry_run: bool) -> tuple[LineRecord, str, list[Restored]]:
    """Undo a line. Return it, the id of the line that would undo this in turn, and what became of each loss."""
    cwd = caller.working_folder() or os.path.realpath(os.environ.get("PWD", "/"))  # The line may have removed it.
    repository = find_repository(cwd)
    policy = load_policy(repository.top, repository.common_dir) if repository else load_policy()
    paths = [real_location(word, cwd) for word in words]
    if line_id:
        line = choose.require_line(line_id)
        close_killed_lines(line.worktree or "", policy)
    else:
        close_killed_lines(repository.top if repository else "", policy)
        places = [repository.top, *earlier_paths(repository)] if repository else [cwd]
        line = choose.latest_line_with_losses(places, caller.named_session(), paths)
    follow_renames(catalog.of_line(line.id), repository)
    if paths:
        wanted = choose.files_before_line(line, paths)
    else:
        wanted = choose.losses_to_undo(line, find_losses(line, policy) if is_running(line) else None)
    own_line, results = restore(wanted, wording.command(["safeexec", "undo", line.id, *words]), dry_run)
    return line, own_line, results
