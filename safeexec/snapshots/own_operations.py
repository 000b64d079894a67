"""Log safeexec's own changes to a worktree as lines, so that they can be reviewed and undone like any other."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from safeexec.store.log import DISCARD, end_line, find_line, is_running, start_line
from safeexec.system import caller
from safeexec.worktree.repository import find_repository


@contextmanager
def logged_operation(kind: str, command: str, worktree: str) -> Iterator[str]:
    """Open a line for one of safeexec's verbs, yield its id, and end it with status 0 or, on an error, 1.

    A discard within a line is a part of that line, and has no row of its own.
    """
    enclosing, repository = caller.current_line(), find_repository(worktree)
    row = find_line(enclosing.id) if kind == DISCARD and enclosing and not enclosing.persistent else None
    if row and is_running(row):
        yield row.id
        return
    context = caller.new_context(enclosing.id if enclosing else "", time.time(), worktree)
    start_line(context, command, caller.working_folder() or worktree, repository.common_dir if repository else "", kind)
    status = 1
    try:
        yield context.id
        status = 0
    finally:
        end_line(context.id, status)
