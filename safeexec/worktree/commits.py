"""List the files that commits changed, from git's raw diff format. On the start-up path."""

from safeexec.system.git import Git, join_lines, split_nul
from safeexec.worktree.refs import range_input

_SEARCH_SECONDS = 2
_MOST_COMMITS = 1000
_RAW_LOG = ("log", "--ignore-missing", "--stdin", "--format=", "--raw", "-z", "--no-abbrev", "--no-renames", "--root")


class RawChange:
    """One row of git's raw diff format. An id is "" where that side has no file."""

    def __init__(self, header: str, name: str) -> None:
        self.name = name
        self.old_mode, self.new_mode, old, new, self.state = header.strip("\n:").split()
        self.old, self.new = (oid if oid.strip("0") else "" for oid in (old, new))


def parse_raw(out: bytes) -> list[RawChange]:
    fields = split_nul(out)
    return [RawChange(header, name) for header, name in zip(fields[::2], fields[1::2], strict=False)]


def changes_in_commits(
    git: Git, tips: list[str], kept: list[str], *options: str, names: list[str] | None = None
) -> list[RawChange]:
    """Return what the commits that only `tips` reach changed, newest first, as far as a short search gets."""
    if not tips:
        return []
    pathspecs = [f":(top,literal){name}" for name in names or () if "\n" not in name]
    asked = range_input(tips, kept) + (join_lines(["--", *pathspecs]) if pathspecs else b"")
    plain = ("-c", "log.showSignature=false", "-c", "log.follow=false", "-c", "diff.relative=false")
    return parse_raw(
        git.attempt(*plain, *_RAW_LOG, f"-{_MOST_COMMITS}", *options, stdin=asked, timeout=_SEARCH_SECONDS).out
    )
