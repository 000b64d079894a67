"""Read the bytes of the policy files that apply in a worktree. On the start-up path."""

import os
import stat

from safeexec.system import paths

MOST_BYTES = 1_000_000

# A path and its bytes; or, as a str, why they could not be read; or None where there is no such file.
Source = tuple[str, bytes | str | None]
_NOWHERE: Source = ("", None)


def read_sources(worktree: str, repository: str) -> tuple[Source, Source, Source]:
    """Read the user's policy, the trusted copy of the repository's, and the repository's as it is now."""
    has_trusted = repository and os.path.isdir(paths.trusted_policies())
    return (
        read_source(paths.user_policy()),
        read_source(paths.trusted_policy(repository)) if has_trusted else _NOWHERE,
        read_source(paths.repository_policy(worktree)) if worktree else _NOWHERE,
    )


def read_source(path: str) -> Source:
    """Read one file. Where it cannot be read, return the reason in place of its bytes."""
    try:
        # Without O_NONBLOCK, a FIFO would hold up every line.
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    except (FileNotFoundError, NotADirectoryError):
        return path, "it is a link to nothing" if os.path.islink(path) else None
    except OSError as error:
        return path, f"it cannot be read: {error.strerror}"
    try:
        about = os.fstat(fd)
        if not stat.S_ISREG(about.st_mode):
            return path, "it is not a regular file"
        if about.st_size > MOST_BYTES:
            return path, f"it is over the limit of {MOST_BYTES // 1_000_000} MB for a policy file"
        return path, os.read(fd, about.st_size + 1)
    except OSError as error:
        return path, f"it cannot be read: {error.strerror}"
    finally:
        os.close(fd)
