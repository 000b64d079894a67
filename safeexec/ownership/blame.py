"""Work out who wrote each line of a file's uncommitted changes, by replaying its versions."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from safeexec.errors import StateError
from safeexec.ownership.authors import UNKNOWN, Author, Authors, may_give_back
from safeexec.policy.compiled import Policy
from safeexec.snapshots.history import FileVersion, History
from safeexec.worktree import diff
from safeexec.worktree.diff import Hunk
from safeexec.worktree.repository import Repository

_MOST_RETURNS = 20
# In all the versions of one file that are compared.
_MOST_LINES = 400_000


Contents = list[tuple[FileVersion, list[bytes]]]


class Region(NamedTuple):
    """One author's part of a hunk: it took out HEAD's lines at `old`, and put in the file's lines at `new`."""

    author: Author
    old: range
    new: range


class Removal(NamedTuple):
    """A line that is gone, and the index in the present version at which it would be."""

    place: int
    text: bytes
    author: Author


@dataclass
class Blame:
    """The authors of one version's `lines`, compared with HEAD's, the `base`.

    `written` and `removals` record every edit so far, so they stay right when HEAD moves. `latest` wrote the version,
    and so owns a change that has no lines, such as a new mode or an empty file.
    """

    base: list[bytes]
    lines: list[bytes]
    latest: Author
    written: dict[int, Author] = field(default_factory=dict)
    removals: list[Removal] = field(default_factory=list)

    @cached_property
    def hunks(self) -> list[Hunk]:
        return diff.hunks_between(self.base, self.lines)

    @cached_property
    def added(self) -> dict[int, Author]:
        """Map the index in `lines` of each added line to its author.

        Among equal lines, the diff may pick one that nobody wrote. That one gets its neighbours' author.
        """
        found = {}
        for hunk in self.hunks:
            author = next((self.written[at] for at in hunk.new if at in self.written), None)
            author = author or (self.removed[hunk.old.start] if hunk.old else self.latest)
            for at in hunk.new:
                found[at] = author = self.written.get(at, author)
        return found

    @cached_property
    def removed(self) -> dict[int, Author]:
        """Map the index in `base` of each removed line to whoever removed such a line nearest to there."""
        by_text: dict[bytes, list[Removal]] = {}
        for removal in sorted(self.removals, key=lambda one: one.place):
            by_text.setdefault(removal.text, []).append(removal)
        found = {}
        for hunk in self.hunks:
            otherwise = next((self.written[at] for at in hunk.new if at in self.written), self.latest)
            for at in hunk.old:
                alike = by_text.get(diff.without_ending(self.base[at]))
                found[at] = _nearest(alike, hunk.new).author if alike else otherwise
        return found

    def regions(self) -> list[Region]:
        """Return the whole change, cut into parts that have one author each."""
        found = [region for hunk in self.hunks for region in self._parts(hunk)]
        return found or [Region(self.latest, range(0), range(0))]

    def _parts(self, hunk: Hunk) -> list[Region]:
        """Cut a hunk by author. A run of removed lines goes with the next run that its author added, if any."""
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
        """Return the blame of the next version. A line whose spacing alone has changed keeps its author."""
        edits = diff.hunks_ignoring_spacing(self.lines, lines)
        result = Blame(self.base, lines, latest, removals=[_shifted(one, edits) for one in self.removals])
        for old, new in diff.unchanged_lines(edits, len(self.lines)):
            if self.lines[old] != lines[new] and diff.without_ending(self.lines[old]) != diff.without_ending(
                lines[new]
            ):
                result.written[new] = self.written.get(old, latest)
                if old not in self.written:
                    result.removals.append(Removal(new, diff.without_ending(self.lines[old]), latest))
            elif old in self.written:
                result.written[new] = self.written[old]
        for edit in edits:
            author = author_of(edit) if author_of else latest
            result.written |= dict.fromkeys(edit.new, author)
            result.removals += [Removal(edit.new.start, diff.without_ending(self.lines[at]), author) for at in edit.old]
        return result


def _shifted(removal: Removal, edits: list[Hunk]) -> Removal:
    """Return a removal with its place as it is after some edits."""
    if not (passed := bisect_left(edits, removal.place, key=lambda edit: edit.old.start)):
        return removal
    edit = edits[passed - 1]
    return removal._replace(place=edit.new.stop + max(0, removal.place - edit.old.stop))


def _nearest(removals: list[Removal], span: range) -> Removal:
    """Return the removal nearest to a span, from a list sorted by place. Of several at one place, the latest."""
    after = bisect_right(removals, span.stop, key=lambda one: one.place)
    candidates = removals[max(0, after - 1) : after + 1]
    return min(candidates, key=lambda one: max(span.start - one.place, one.place - span.stop, 0))


def _runs(span: range, authors: dict[int, Author]) -> list[tuple[Author, range]]:
    runs = [list(run) for _, run in groupby(span, key=lambda at: authors[at][:2])]
    return [(max(authors[at] for at in run), range(run[0], run[-1] + 1)) for run in runs]


class WorktreeBlame:
    """Works out the blame of each of a worktree's files, when it is first asked for."""

    def __init__(self, repository: Repository, policy: Policy) -> None:
        self._repository = repository
        self._history, self._authors = History(repository.top), Authors(repository, policy)
        self._versions: dict[str, list[FileVersion]] = {}
        self._blobs: dict[str, bytes | None] = {}
        self._blames: dict[str, Blame] = {}
        self._by_content: dict[tuple[str, str], Blame] = {}

    def prepare(self, names: list[str]) -> None:
        """Ask git once for what all these files need."""
        fresh = [name for name in names if name not in self._versions]
        object_format = self._repository.object_format()
        self._versions |= {
            name: self._history.versions_up_to(name, self._history.current_version(name, object_format))
            for name in fresh
        }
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
        """Return the blame of a file as it is now."""
        if name not in self._blames:
            self.prepare([name])
            self._blames[name] = self._replay(name, self._versions[name], _MOST_RETURNS)
        return self._blames[name]

    def of_blob(self, name: str, oid: str) -> Blame:
        """Return the blame of another version of a file, such as the staged one. An `oid` of "" is no file."""
        return self.seen(name, oid) or self.of(name).then(diff.split_lines(self.blob(oid)), Author(UNKNOWN))

    def seen(self, name: str, oid: str) -> Blame | None:
        """Return the blame of a version that the file went through, or None if it never had that content."""
        self.of(name)
        return self._by_content.get((name, oid))

    def _replay(self, name: str, versions: list[FileVersion], returns: int) -> Blame:
        """Apply versions in order. At most `returns` of them are traced back through a stash or an undo."""
        base = diff.split_lines(self.blob(f"HEAD:{name}"))
        blame = Blame(base, base, Author(UNKNOWN))
        contents: Contents = []
        for version in versions:
            try:
                data = self.blob(f"{version.clean}:{name}") if version.clean else version.content()
                contents.append((version, diff.split_lines(data)))
            except StateError:
                contents.clear()
        most = max(4, _MOST_LINES // max(len(lines) or 1 for _, lines in contents))
        contents = self._thinned(name, contents) if len(contents) > most else contents
        if len(contents) > most:
            blame, contents = blame.then(contents[-most][1], Author(UNKNOWN)), contents[1 - most :]
        for at, (version, lines) in enumerate(contents):
            if version.has_past:
                blame = blame.then(lines, Author(UNKNOWN))
            elif version.clean is None:
                blame = self._by_content[name, version.oid] = self._apply(name, blame, version, lines, returns)
            elif lines != contents[at + 1][1]:  # They are the same where a commit was undone.
                blame = blame.then(lines, Author(UNKNOWN))
        return blame

    def _thinned(self, name: str, contents: Contents) -> Contents:
        """Keep the last of each run of versions by one session, and the latest two, which show a line's change."""
        sessions = [{writer.session for writer in self._history.writers_of(name, version)} for version, _ in contents]
        return [
            one
            for at, one in enumerate(contents)
            if not 0 < at < len(contents) - 2 or len(sessions[at]) != 1 or sessions[at] != sessions[at + 1]
        ]

    def _apply(self, name: str, blame: Blame, version: FileVersion, lines: list[bytes], returns: int) -> Blame:
        """Return the blame after one more version. Content that was only given back keeps its earlier authors."""
        moment = self._history.written_at(name, version)
        writers = self._history.writers_of(name, version)
        if version.after and may_give_back(writers):
            if (name, version.oid) in self._by_content:
                return self._by_content[name, version.oid]
            if returns and (copy := self._history.earlier_copy(name, version)):
                return self._replay(name, self._history.versions_up_to(name, copy), returns - 1)

        latest = self._authors.of_write(writers, moment)

        def author_of(edit: Hunk) -> Author:
            narrowed = self._authors.narrow_to_hunk(writers, name, edit, blame.lines, lines)
            return latest if narrowed == writers else self._authors.of_write(narrowed, moment)

        return blame.then(lines, latest, author_of)
