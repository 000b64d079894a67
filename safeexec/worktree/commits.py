"""Which versions of files commits hold. On the start-up path."""

from safeexec.system.git import Git, join_lines, split_nul
from safeexec.worktree.refs import NOTES, STASH, TAGS, range_input

_SEARCH_SECONDS = 2
_MOST_COMMITS = 1000
_MOST_LOOKUPS = 20_000
_RAW_LOG = ("log", "--stdin", "--ignore-missing", "--format=", "--raw", "-z", "--no-abbrev", "--no-renames", "--root")


class Difference:
    """One row of git's raw diff format. An id is "" where that side has no file."""

    def __init__(self, header: str, name: str) -> None:
        self.name = name
        self.old_mode, self.new_mode, old, new, self.state = header.strip("\n:").split()
        self.old, self.new = (oid if oid.strip("0") else "" for oid in (old, new))


def parse_raw(out: bytes) -> list[Difference]:
    fields = split_nul(out)
    return [Difference(header, name) for header, name in zip(fields[::2], fields[1::2], strict=False)]


def logged(
    git: Git, tips: list[str], kept: list[str], *options: str, names: list[str] | None = None
) -> list[Difference]:
    """What the commits that only `tips` reach changed, newest first, as far as a short search gets."""
    if not tips:
        return []
    pathspecs = [f":(top,literal){name}" for name in names or () if "\n" not in name]
    asked = range_input(tips, kept) + (join_lines(["--", *pathspecs]) if pathspecs else b"")
    calm = ("-c", "log.showSignature=false", "-c", "log.follow=false", "-c", "diff.relative=false")
    return parse_raw(
        git.attempt(*calm, *_RAW_LOG, f"-{_MOST_COMMITS}", *options, stdin=asked, timeout=_SEARCH_SECONDS).out
    )


def in_history(git: Git, tips: list[str], names: list[str]) -> set[str]:
    """Blobs that some commit has at one of these paths."""
    rows = logged(git, tips, [], "--full-history", "--diff-merges=first-parent", names=names) if names else []
    return {oid for row in rows for oid in (row.old, row.new) if oid}


def in_head(git: Git) -> set[str]:
    """Its blobs at any path, since a renamed file or a copy of a committed one holds nothing new."""
    return set(git.attempt("ls-tree", "-r", "--full-tree", "--object-only", "HEAD").text.split())


def trees_of(refs: dict[str, str]) -> list[str]:
    """Stashes first, each with its staged and untracked parts, then branches. Tags and notes are left out."""
    stashes = [oid + part for name, oid in refs.items() if name.startswith(STASH) for part in ("", "^2", "^3")]
    others = [oid for name, oid in refs.items() if not name.startswith((STASH, TAGS, NOTES))]
    return list(dict.fromkeys(stashes + others))


def versions_at(git: Git, trees: list[str], names: list[str]) -> dict[str, set[str]]:
    """For each path, its blobs in those trees."""
    asked = [(tree, name) for tree in trees[: max(3, _MOST_LOOKUPS // (len(names) or 1))] for name in names]
    found: dict[str, set[str]] = {name: set() for name in names}
    for (_, name), oid in zip(asked, git.resolve_many([f"{tree}:{name}" for tree, name in asked]), strict=True):
        if oid:
            found[name].add(oid)
    return found
