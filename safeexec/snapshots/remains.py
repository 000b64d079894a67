"""Where content can still be found once a line has run. On the start-up path, for lines that replaced some."""

import os

from safeexec.errors import GitError
from safeexec.policy.compiled import Policy
from safeexec.snapshots.catalog import Snapshot, repository_now
from safeexec.system.git import split_nul
from safeexec.worktree import commits
from safeexec.worktree.copies import Copies, added_by, named_copies
from safeexec.worktree.diff import lines_of
from safeexec.worktree.files import changed_since, lstat_or_none, read_content
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.refs import REMOTES, refs_holding_commits
from safeexec.worktree.repository import Repository
from safeexec.worktree.scan import Scan

MOST_BYTES = 64_000_000
_MOST_NEW_BLOBS = 500
_CONVERSIONS = ("filter", "working-tree-encoding", "ident")


class Remains:
    """Built for the `names` in question. Lines are sought only where the line could have put them."""

    def __init__(self, first: Snapshot, names: list[str], naming: NamedFiles, policy: Policy) -> None:
        self._first, self._places = first, naming.places()
        self._files: list[str] = []
        self._twins: list[Repository] = []
        self._repository, self._names = repository_now(first), names
        self._blobs: set[str] = set()
        self._in_head: set[str] | None = None
        self._converted: set[str] = set()
        self._versions: dict[str, set[str]] = {name: set() for name in names}
        self._contents: dict[str, bytes] = {}
        self._written: set[bytes] = set()
        self._budget = MOST_BYTES
        self._seen: set[str] = set()
        try:
            if self._repository:
                self._search(self._repository, names, policy)
        except GitError:
            pass  # The line broke the repository, so nothing in it counts as found.
        self._copies = Copies(self._files)
        self._read_if_written(self._files)

    def _search(self, repository: Repository, names: list[str], policy: Policy) -> None:
        self._twins = [other for other in repository.worktrees() if other.top != repository.top]
        refs = refs_holding_commits(repository)
        self._versions = commits.versions_at(repository.git, ["HEAD", *commits.trees_of(refs)], names)
        new: list[str] = []
        if repository.top:
            scan = Scan(repository, policy.files["disposable"])
            scan.walk_ignored(scan.ignored_folders, policy.limits["ignored_files"])
            self._files = [repository.path(name) for name in scan.changes]
            new = [change.index for change in scan.changes.values() if change.staged]
        local = [oid for name, oid in refs.items() if not name.startswith(REMOTES)]
        old_tips = list(self._first.manifest.refs().values())
        new += [row.new for row in commits.logged(repository.git, local, old_tips, "--diff-merges=first-parent")]
        at_tips = [oid for oids in self._versions.values() for oid in oids]
        self._blobs = {*new, *at_tips} | commits.in_history(repository.git, list(refs.values()), names)
        self._contents = repository.git.blobs([*at_tips, *new[:_MOST_NEW_BLOBS]], MOST_BYTES)
        for oid in new[:_MOST_NEW_BLOBS]:
            self._written |= lines_of(self._contents.get(oid, b""))

    def _read_if_written(self, paths: list[str]) -> None:
        for path in paths:
            if path not in self._seen and (info := lstat_or_none(path)) and changed_since(info, self._first.at):
                self._seen.add(path)
                data = read_content(path, self._budget) or b""
                self._budget -= len(data)
                self._written.update(lines_of(data), _archived_lines(data), *added_by(data).values())

    def _elsewhere(self, name: str) -> list[str]:
        return [*(twin.path(name) for twin in self._twins), *named_copies(self._places, name)]

    def has_whole(self, name: str, oid: str, data: bytes) -> bool:
        if oid in self._blobs or self._copies.hold(data, self._elsewhere(name)):
            return True
        return self._repository is not None and self._is_committed(self._repository, name, oid, data)

    def _is_committed(self, repository: Repository, name: str, oid: str, data: bytes) -> bool:
        """Under another name, or as a filter such as LFS's or an encoding has changed it."""
        if self._in_head is None:
            self._in_head, self._converted = commits.in_head(repository.git), _converted(repository, self._names)
        if name in self._converted:
            oid = repository.git.attempt("hash-object", "--stdin", f"--path={name}", stdin=data).text
        return oid in self._blobs or oid in self._in_head

    def lines_at(self, name: str) -> set[bytes]:
        """The lines of this path in its file and at each branch and stash."""
        versions = [self._contents.get(oid, b"") for oid in self._versions[name]]
        return set().union(*map(lines_of, [read_content(self._first.path(name), MOST_BYTES) or b"", *versions]))

    def not_found(self, name: str, lines: set[bytes]) -> set[bytes]:
        self._read_if_written(self._elsewhere(name))
        return lines - self._written - self.lines_at(name)


def _archived_lines(data: bytes) -> set[bytes]:
    """An uncompressed tar archive holds each text file whole, between zero bytes."""
    return lines_of(data.replace(b"\0", b"\n")) if data.startswith(b"ustar", 257) else set()


def _converted(repository: Repository, names: list[str]) -> set[str]:
    asked = os.fsencode("".join(f"{name}\0" for name in names))
    rows = split_nul(repository.git.attempt("check-attr", "-z", "--stdin", *_CONVERSIONS, stdin=asked).out)
    return {name for name, value in zip(rows[::3], rows[2::3], strict=False) if value != "unspecified"}
