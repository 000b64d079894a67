"""What `--json` prints. These fields are public, and docs/schemas/ is generated from them.

Times are seconds since the epoch. Paths are absolute.
"""

from dataclasses import dataclass


@dataclass
class Line:
    """One line of the log."""

    id: str
    kind: str
    """`shell`, `edit` (a harness's edit tool), `step` (one that outlived its line), or the verb, such as `undo`."""
    parent: str | None
    """The line that this one ran within."""
    session: str
    """A subagent's is `PARENT/AGENT`."""
    harness: str | None
    started: float
    ended: float | None
    cwd: str
    repository: str | None
    """git's common directory, which linked worktrees share."""
    worktree: str | None
    command: str
    """Redacted, and cut after 65,536 characters."""
    read_only: bool
    """It was proved unable to change a file, so it has no checkpoint."""
    verdict: str
    """The strictest of its steps': `allow`, `snapshot`, `block` or `forbid`."""
    effects: list[str]
    rules: list[str]
    status: int | None
    """The exit status. Null while it runs, and if it was killed."""
    running: bool
    killed: bool
    """Its proxy died before it ended."""
    lost: int
    """How many files, staged versions and refs it lost."""
    restored: int
    """How many of those `safeexec undo` has put back."""


@dataclass
class Session:
    """One agent, or one subagent."""

    id: str
    parent: str | None
    harness: str | None
    repository: str | None
    """That of its latest line in one."""
    started: float
    seen: float
    """When its latest line started or ended."""
    ended: float | None
    """Null unless the harness has reported an end."""
    lines: int
    refused: int
    """How many of its lines had a step refused."""
