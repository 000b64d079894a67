"""The trusted copy of a repository's policy, which its linked worktrees share."""

import os

from safeexec.errors import SafeexecError, StateError
from safeexec.state import paths


def store_trusted(repository: str, content: bytes | None) -> None:
    """`content` is what the person was shown, not what the file holds by now. None forgets the copy."""
    copy = paths.trusted_policy(repository)
    try:
        if content is None:
            os.unlink(copy)
        else:
            paths.make_folder(paths.trusted_policies())
            paths.write_atomically(copy, content)
    except (OSError, StateError) as error:
        raise SafeexecError(f"cannot write {copy}: {getattr(error, 'strerror', error)}") from error
