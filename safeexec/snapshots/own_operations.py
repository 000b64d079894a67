"""Log safeexec's own changes to a worktree as lines, so that they can be reviewed and undone like any other."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from safeexec.store.log import end_line, start_line
from safeexec.system import caller
from safeexec.worktree.repository import find_repository


@contextmanager
def logged_operation(kind: str, command: str, worktree: str) -> Iterator[str]:
    """Open a line for one of safeexec's verbs, yield its id, and end it with status 0 or, on an error, 1."""
    enclosing, repository = caller.current_line(), find_repository(worktree)
    context = caller.new_context(enclosing.id if enclosing else "", time.time(), worktree)
    start_line(context, command, caller.working_folder() or worktree, repository.common_dir if repository else "", kind)
    status = 1
    try:
        yield context.id
        status = 0
    finally:
        end_line(context.id, status)
