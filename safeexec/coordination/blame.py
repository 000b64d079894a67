"""Who wrote each line of a file's uncommitted changes, worked out by replaying its versions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from safeexec.coordination import hunks
from safeexec.coordination.hunks import Hunk
from safeexec.coordination.versions import History, Version
from safeexec.coordination.writers import UNKNOWN, Author, Writers, may_give_back
from safeexec.errors import StateError
from safeexec.policy.compiled import Policy
from safeexec.worktree.repository import Repository

_MOST_RETURNS = 20


class Region(NamedTuple):
    """One author's part of a hunk: it took out HEAD's lines at `old`, and put in the file's lines at `new`."""

    author: Author
    old: range
    new: range


@dataclass
class Blame:
    """One version against HEAD's, the `base`. `added` goes by index in `lines`, and `removed` by index in `base`.

    `latest` wrote the version, and so owns a change that has no lines, such as a new mode or an empty file.
    """

    base: list[bytes]
    lines: list[bytes]
    latest: Author
    hunks: list[Hunk] = field(default_factory=list)
    added: dict[int, Author] = field(default_factory=dict)
    removed: dict[int, Author] = field(default_factory=dict)

    def regions(self) -> list[Region]:
        found = [region for hunk in self.hunks for region in self._parts(hunk)]
        return found or [Region(self.latest, range(0), range(0))]

    def _parts(self, hunk: Hunk) -> list[Region]:
        """A run of removed lines goes with the next run that its author added, if there is one."""
        gone, put, at = _runs(hunk.old, self.removed), _runs(hunk.new, self.added), hunk.new.start
        old_at, found = hunk.old.start, []
        while gone or put:
            paired = bool(gone and put) and gone[0][0][:2] == put[0][0][:2]
            takes_old = paired or not put or (bool(gone) and all(gone[0][0][:2] != one[:2] for one, _ in put))
            author, old = gone.pop(0) if takes_old else (put[0][0], range(old_at, old_at))
            author, new = put.pop(0) if paired or not takes_old else (author, range(at, at))
            found.append(Region(author, old, new))
            old_at, at = old.stop, new.stop
        return found

    def then(self, lines: list[bytes], latest: Author, author_of: Callable[[Hunk], Author] | None = None) -> "Blame":
        """The next version. A line that is only spaced anew keeps its author."""
        edits = hunks.loosely_between(self.lines, lines)
        known = {new: self.added[old] for old, new in hunks.unchanged(edits, len(self.lines)) if old in self.added}
        takers: dict[int, Author] = {}
        for edit in edits:
            author = author_of(edit) if author_of else latest
            known |= dict.fromkeys(edit.new, author)
            takers |= dict.fromkeys(edit.old, author)
        result = Blame(self.base, lines, latest, hunks.between(self.base, lines))
        in_base = dict(hunks.unchanged(self.hunks, len(self.base)))
        gone = {at for hunk in result.hunks for at in hunk.old}
        # Among equal lines, two comparisons may differ on which was removed.
        moved = {self.base[at]: author for at, author in self.removed.items() if at not in gone}
        for hunk in result.hunks:
            nearest = next((known[at] for at in hunk.new if at in known), None)
            for at in hunk.old:
                taker = self.removed.get(at) or takers.get(in_base.get(at, -1)) or moved.get(self.base[at])
                result.removed[at] = taker or nearest or latest
            for at in hunk.new:
                nearest = known.get(at) or nearest
                result.added[at] = nearest or (result.removed[hunk.old.start] if hunk.old else latest)
        return result


def _runs(span: range, authors: dict[int, Author]) -> list[tuple[Author, range]]:
    runs = [list(run) for _, run in groupby(span, key=lambda at: authors[at][:2])]
    return [(max(authors[at] for at in run), range(run[0], run[-1] + 1)) for run in runs]


class Blames:
    """Of one worktree's files, each worked out when it is first asked for."""

    def __init__(self, repository: Repository, policy: Policy) -> None:
        self._repository = repository
        self._history, self._writers = History(repository), Writers(repository, policy)
        self._versions: dict[str, list[Version]] = {}
        self._blobs: dict[str, bytes | None] = {}
        self._blames: dict[str, Blame] = {}
        self._by_content: dict[tuple[str, str], Blame] = {}

    def prepare(self, names: list[str]) -> None:
        """Ask git once for what all these files need."""
        fresh = [name for name in names if name not in self._versions]
        self._versions |= {name: self._history.leading_to(name, self._history.now(name)) for name in fresh}
        starts = [f"{commit}:{name}" for name in fresh if (commit := self._versions[name][0].clean)]
        self._read([*(f"HEAD:{name}" for name in fresh), *starts])

    def _read(self, revisions: list[str]) -> None:
        wanted = [revision for revision in revisions if revision not in self._blobs]
        oids = self._repository.git.resolve_many(wanted)
        blobs = self._repository.git.blobs(oids)
        self._blobs |= {revision: blobs.get(oid) for revision, oid in zip(wanted, oids, strict=True)}

    def blob(self, revision: str) -> bytes | None:
        self._read([revision] if revision else [])
        return self._blobs.get(revision)

    def of(self, name: str) -> Blame:
        """The file as it is now."""
        if name not in self._blames:
            self.prepare([name])
            self._blames[name] = self._replay(name, self._versions[name], _MOST_RETURNS)
        return self._blames[name]

    def of_blob(self, name: str, oid: str) -> Blame:
        """Another version of it, such as the staged one. "" is no file."""
        return self.seen(name, oid) or self.of(name).then(hunks.split(self.blob(oid)), Author(UNKNOWN))

    def seen(self, name: str, oid: str) -> Blame | None:
        """A version that the file went through on its way to what it is."""
        self.of(name)
        return self._by_content.get((name, oid))

    def _replay(self, name: str, versions: list[Version], returns: int) -> Blame:
        base = hunks.split(self.blob(f"HEAD:{name}"))
        blame = Blame(base, base, Author(UNKNOWN))
        contents = []
        for version in versions:
            try:
                data = self.blob(f"{version.clean}:{name}") if version.clean else version.content()
                contents.append((version, hunks.split(data)))
            except StateError:
                contents.clear()
        for at, (version, lines) in enumerate(contents):
            if version.clean is None:
                blame = self._by_content[name, version.oid] = self._step(name, blame, version, lines, returns)
            elif lines != contents[at + 1][1]:  # They are the same where a commit was undone.
                blame = blame.then(lines, Author(UNKNOWN))
        return blame

    def _step(self, name: str, blame: Blame, version: Version, lines: list[bytes], returns: int) -> Blame:
        moment = max(version.changed, version.after) if version.oid else self._history.gone_by(name, version)
        writers = self._writers.of_version(name, version, moment)
        if version.after and may_give_back(writers):
            if (name, version.oid) in self._by_content:
                return self._by_content[name, version.oid]
            if returns and (copy := self._history.earlier_copy(name, version)):
                return self._replay(name, self._history.leading_to(name, copy), returns - 1)

        latest = self._writers.author(writers, moment)

        def author_of(edit: Hunk) -> Author:
            narrowed = self._writers.narrowed(writers, name, edit, blame.lines, lines)
            return latest if narrowed == writers else self._writers.author(narrowed, moment)

        return blame.then(lines, latest, author_of)
