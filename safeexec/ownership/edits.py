"""Check whether an edit tool may change a file. On the start-up path: a lone session's check is one query."""

import os

from safeexec.errors import SafeexecError
from safeexec.ownership.sessions import is_shared
from safeexec.policy.compiled import Policy
from safeexec.policy.verdicts import refuses
from safeexec.worktree.repository import find_repository


def check_edit(session: str, path: str, new: bytes | None, policy: Policy, cwd: str) -> str | None:
    """Return the refusal of an edit, or None if it may go on.

    `new` is the whole file as it would be. With None, the file is to be removed or the result cannot be known, and any
    held line is in the way.
    """
    path = os.path.realpath(os.path.join(cwd, path))
    repository = find_repository(os.path.dirname(path))
    try:
        if not repository or not refuses(policy.effects["foreign"]) or not is_shared(session, repository, policy):
            return None
        from safeexec.ownership.edit_conflicts import edit_refusal

        return edit_refusal(session, repository, repository.name(path), new, policy, cwd)
    except SafeexecError:
        return None  # A broken record must not stop every edit. The edit's own checkpoint still comes first.
