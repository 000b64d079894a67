"""Work out the blame of a worktree's files, by replaying the versions that they went through."""

from safeexec.errors import StateError
from safeexec.ownership.authors import SESSION, UNKNOWN, Author, Authors, may_give_back
from safeexec.ownership.blame import Blame, Written
from safeexec.policy.compiled import Policy
from safeexec.programs.affected_changes import Part
from safeexec.snapshots.capture import current_stamp
from safeexec.snapshots.catalog import Snapshot, manifest_before
from safeexec.snapshots.history import FileVersion, History
from safeexec.snapshots.manifest import Entry
from safeexec.snapshots.writers import Writer
from safeexec.startup import Iterator
from safeexec.worktree import diff
from safeexec.worktree.diff import Hunk
from safeexec.worktree.files import TICK, lstat_or_none, read_content
from safeexec.worktree.reformatting import bare, matching_runs
from safeexec.worktree.refs import STASH
from safeexec.worktree.repository import Repository

_MOST_RETURNS = 20
# In all the versions of one file that are compared.
_MOST_LINES = 400_000
# Text that is cut from one file may be pasted into another by the next line.
_CHECKPOINTS_SEARCHED = 2
_MOST_SOURCES = 50

Contents = list[tuple[FileVersion, list[bytes]]]


class WorktreeBlame:
    """Works out the blame of each of a worktree's files, when it is first asked for."""

    def __init__(self, repository: Repository, policy: Policy) -> None:
        self._repository = repository
        self._history, self._authors = History(repository.top), Authors(repository, policy)
        self._versions: dict[str, list[FileVersion]] = {}
        self._blobs: dict[str, bytes | None] = {}
        self._blames: dict[str, Blame] = {}
        self._by_content: dict[tuple[str, str], Blame] = {}
        self._earlier: dict[tuple[str, str, float], Blame] = {}
        self._undone: dict[str, bool] = {}
        self._present: dict[str, tuple[set[bytes], set[bytes]]] = {}
        self._departed: dict[tuple[str, str], list[bytes]] = {}
        self._departed_since: dict[int, dict[str, list[bytes]]] = {}

    def prepare(self, names: list[str]) -> None:
        """Ask git once for what all these files need."""
        if not (fresh := [name for name in names if name not in self._versions]):
            return
        # While the history is read, git reads what it will probably start from: the commit of the last checkpoint.
        latest = manifest_before(self._repository.top, float("inf"))
        likely = [f"{commit}:{name}" for commit in ("HEAD", latest and latest.head) if commit for name in fresh]
        reading, object_format = self._repository.git.start_blobs(likely), self._repository.object_format()
        self._versions |= {
            name: self._history.versions_up_to(name, self._history.current_version(name, object_format))
            for name in fresh
        }
        self._blobs |= dict.fromkeys(likely) | reading()
        self.read([f"{commit}:{name}" for name in fresh if (commit := self._versions[name][0].clean)])

    def prepare_parts(self, parts: list[Part]) -> None:
        """Prepare these files, and read the other versions of them that the parts name."""
        self.prepare([part.name for part in parts])
        self.read([oid for part in parts for oid in (part.version, part.spared) if oid])

    def read(self, revisions: list[str]) -> None:
        """Ask git once for all these blobs, so that `blob` need not ask for each."""
        wanted = [revision for revision in revisions if revision not in self._blobs]
        self._blobs |= dict.fromkeys(wanted) | self._repository.git.blobs(wanted)

    def blob(self, revision: str) -> bytes | None:
        """Return a blob by its id or as `COMMIT:NAME`, or None if there is none."""
        if revision and revision not in self._blobs:
            commit, has_name, _ = revision.partition(":")
            # Files change together, so the others that are being replayed are likely to need this commit too.
            self.read([revision, *(f"{commit}:{name}" for name in self._versions if has_name)])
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

    def of_stash(self, name: str, stash: str, returns: int = _MOST_RETURNS) -> Blame:
        """Return the blame of a file as a stash holds it, compared with the commit that the stash was made on."""
        lines = diff.split_lines(self.blob(f"{stash}:{name}") or self.blob(f"{stash}^3:{name}"))
        base, maker = diff.split_lines(self.blob(f"{stash}^:{name}")), self._authors.of_commit(stash, is_stash=True)
        if lines == base or maker.kind != SESSION:
            return Blame(base, base, maker).then(lines, maker)
        blame = self._as_of(name, maker.at, returns)
        blame = blame if blame.lines == lines else blame.then(lines, maker)
        return Blame(base, lines, blame.latest, blame.written, blame.removals, blame.cut, blame.reworked)

    def edits(self, name: str, since: str | None = None) -> list[Writer]:
        """Return the lines that made a file's uncommitted changes, or those after the blob `since`, in any order."""
        blame, versions = self.of(name), self._versions[name]
        start = max((at + 1 for at, one in enumerate(versions) if one.clean or one.oid == since), default=0)
        edited = [
            one for at, one in enumerate(versions) if at >= start and not (at and _is_reformat(versions[at - 1], one))
        ]
        found = [writer for version in edited for writer in self._history.writers_of(name, version)[-1:]]
        # What comes out of a stash is no edit itself, and may hold several.
        found = [writer for writer in found if not writer.may_unstash]
        kept = set(diff.split_lines(self.blob(since or "")))
        moments = {one.author.at for one in blame.uncommitted_lines() if one.text not in kept}
        return found + [writer for moment in moments for writer in self._history.lines_running_at(moment)[-1:]]

    def was_there_for(self, name: str, writer: Writer) -> bool:
        """Say whether a file existed under this name when a line opened."""
        version = self._history.version_before(name, writer.span.at + 1e-6)
        if version and version.clean:
            return self.blob(f"{version.clean}:{name}") is not None
        return bool(version and version.oid)

    def _as_of(self, name: str, moment: float, returns: int) -> Blame:
        """Return the blame of a file as it was last seen before a moment."""
        version = self._history.version_before(name, moment)
        if not version or version.clean or not returns:
            known = self.blob(f"{version.clean}:{name}") if version and version.clean else None
            lines = diff.split_lines(known)
            return Blame(lines, lines, Author(UNKNOWN))
        if (key := (name, version.oid, version.changed)) not in self._earlier:
            self._earlier[key] = self._replay(name, self._history.versions_up_to(name, version), returns - 1)
        return self._earlier[key]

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
        most = max(4, _MOST_LINES // max((len(lines) or 1 for _, lines in contents), default=1))
        contents = self._thinned(name, contents) if len(contents) > most else contents
        if len(contents) > most:
            blame, contents = blame.then(contents[-most][1], Author(UNKNOWN)), contents[1 - most :]
        for at, (version, lines) in enumerate(contents):
            if version.has_past:
                blame = blame.then(lines, Author(UNKNOWN))
            elif version.clean is None:
                blame = self._by_content[name, version.oid] = self._apply(name, blame, version, lines, returns)
                self._earlier[name, version.oid, version.changed] = blame
            # They are the same where a commit was undone.
            elif at + 1 == len(contents) or lines != contents[at + 1][1]:
                blame = self._from_commit(name, blame, version.clean, lines, returns)
        return blame

    def _from_commit(self, name: str, blame: Blame, commit: str, lines: list[bytes], returns: int) -> Blame:
        """Return the blame of a committed version. The lines of a session's undone commit keep their authors."""
        is_undone = lines != blame.lines and returns and self._was_undone(commit)
        maker = self._authors.of_commit(commit) if is_undone else Author(UNKNOWN)
        if maker.kind != SESSION or not (earlier := self._history.version_before(name, maker.at)):
            return blame.then(lines, Author(UNKNOWN))
        return self._replay(name, self._history.versions_up_to(name, earlier), returns - 1).then(lines, maker)

    def _was_undone(self, commit: str) -> bool:
        if commit not in self._undone:
            self._undone[commit] = bool(
                self._repository.git.attempt("merge-base", "--is-ancestor", commit, "HEAD").status
            )
        return self._undone[commit]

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

        checkpoints = self._history.checkpoints_before(moment + TICK, _CHECKPOINTS_SEARCHED) if writers else []
        stashed = self._stashes_given_back(name, checkpoints, writers, returns)
        renamed: list[Blame] = []

        def brought_in(added: list[bytes]) -> list[Written]:
            found = [one for stash in stashed for one in stash.uncommitted_lines()]
            for other, source in self._sources_of(name, added, checkpoints, returns):
                found += source.uncommitted_lines()
                renamed.extend([source] * (not blame.lines and not lstat_or_none(self._repository.path(other))))
            return found

        result = blame.then(lines, latest, author_of, brought_in)
        # A deletion has no text to follow, so whoever made one in the file's source has a share in the file.
        went = set(blame.lines) - set(lines) if stashed else set()
        for source in (*stashed, *renamed):
            deletions = [Written(source.base[at], author) for at, author in source.removed.items()]
            deletions = [one for one in deletions if source in renamed or one.text in went]
            is_here = source in renamed or not set(source.lines).difference(source.base).isdisjoint(lines)
            result.reworked = [*result.reworked, *deletions, *source.reworked * is_here]
        return result

    def _stashes_given_back(
        self, name: str, checkpoints: list[Snapshot], writers: list[Writer], returns: int
    ) -> list[Blame]:
        """Return the blame of a file in each stash that the lines which wrote it may have applied."""
        if not checkpoints or not any(writer.may_unstash for writer in writers):
            return []
        stashes = [oid for ref, oid in checkpoints[-1].manifest.refs().items() if ref.startswith(STASH)]
        return [self.of_stash(name, oid, returns) for oid in stashes]

    def _sources_of(
        self, name: str, added: list[bytes], checkpoints: list[Snapshot], returns: int
    ) -> Iterator[tuple[str, Blame]]:
        """Yield each other file that some of these lines have moved out of, with its blame from before the move."""
        for checkpoint in checkpoints:
            departed = self._departed_from(checkpoint)
            same_name = [other for other in departed if other.rpartition("/")[2] == name.rpartition("/")[2]]
            for other in departed if len(departed) <= _MOST_SOURCES else same_name or list(departed)[:_MOST_SOURCES]:
                if other != name and matching_runs(departed[other], added):
                    source = self._as_of(other, checkpoint.at + 1e-6, returns)
                    yield other, source if returns else source.then(departed[other], Author(UNKNOWN))

    def _departed_from(self, checkpoint: Snapshot) -> dict[str, list[bytes]]:
        """Map each uncommitted file of a checkpoint to those of its lines that it no longer has, if there are any."""
        if checkpoint.n not in self._departed_since:
            found = {name: self._lines_gone(name, entry) for name, entry in checkpoint.manifest.files.items()}
            self._departed_since[checkpoint.n] = {name: lines for name, lines in found.items() if lines}
        return self._departed_since[checkpoint.n]

    def _lines_gone(self, name: str, entry: Entry) -> list[bytes]:
        if (name, entry.oid) not in self._departed:
            path, gone = self._repository.path(name), []
            if entry.size <= diff.MOST_TEXT_BYTES and current_stamp(path, entry) != entry.stamp:
                lines, bare_lines = self._lines_now(name)
                try:
                    saved = diff.split_lines(FileVersion(entry.oid, 0, 0).content())
                    gone = [line for line in saved if line not in lines and bare(line) not in bare_lines]
                except StateError:
                    pass  # It has been pruned.
            self._departed[name, entry.oid] = gone
        return self._departed[name, entry.oid]

    def _lines_now(self, name: str) -> tuple[set[bytes], set[bytes]]:
        """Return a file's present lines, as they are and without formatting. One file is cached, to bound memory."""
        if name not in self._present:
            lines = set(diff.split_lines(read_content(self._repository.path(name), diff.MOST_TEXT_BYTES)))
            self._present = {name: (lines, set(map(bare, lines)))}
        return self._present[name]


def _is_reformat(before: FileVersion, after: FileVersion) -> bool:
    try:
        return bool(before.oid and after.oid) and bare(before.content() or b"") == bare(after.content() or b"")
    except StateError:
        return False
