"""Tell which line changed which file. Ownership, the check for losses and the review all ask here.

The evidence is the checkpoint that each line takes when it opens, the files that it noted when it closed, the times of
the files themselves, and the text of the lines that were running at those times. On the start-up path, for judging a
step and for finding losses.
"""

from __future__ import annotations

import os
import time

from safeexec.errors import StateError
from safeexec.records import Record, cached_property, field
from safeexec.shell.lexer import rough_commands
from safeexec.snapshots import catalog
from safeexec.snapshots.catalog import Snapshot
from safeexec.snapshots.manifest import Entry
from safeexec.snapshots.objects import store_for
from safeexec.store.log import EDIT, LineRecord, find_line, overlapping
from safeexec.store.snapshots import LineSpan, checkpoint_spans, latest_write, spans_between
from safeexec.worktree.diff import MOST_TEXT_BYTES
from safeexec.worktree.files import TICK, folder_changed, holds_content, is_within, lstat_or_none, read_content
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.refs import STASH
from safeexec.worktree.repository import blob_id, repository_at

# A server or a watcher runs for hours while a person edits. A write counts as a line's own only near its start or its
# end, unless the line names the file.
_FIRST_SECONDS, _LAST_SECONDS = 60, 5
# A line whose closing hook never came is taken to have run for this long.
_UNCLOSED_SECONDS = 600
_HOUR = 3600
# Just over the precision of a stored time.
_INSTANT = 3e-7
_MOST_LINES, _MOST_VERSIONS, _MOST_VERSIONS_SEARCHED = 20_000, 200, 500
# A deleted file has no time of its own, so the search for its deletion reads every checkpoint since.
_MOST_SIGHTINGS = 2000
# Starts what stands in for the blob id of a file too large to read, which goes by its size and time.
_LARGE = "large:"
_UNSTASHING = frozenset(("stash", "commit", "--continue", "--abort", "--skip"))
_MOVE_WORK_HERE = frozenset(("mv", "undo", "rewind", "apply", "patch"))
# With these, what a stash holds can turn up under any name.
_COPY_FROM_STASH = ("show", "diff", "cat-file", "mv", "cp")
_KEYWORDS = frozenset(("do", "then", "else", "while", "until", "if", "!"))
_WRITE_NO_FILE = frozenset(
    (
        *(f"git {verb}" for verb in ("add", "commit", "diff", "status", "log", "show", "push")),
        *(f"safeexec {verb}" for verb in ("status", "inbox", "claim", "release", "job wait")),
        *("rm", "cat", "grep", "ls", "head", "tail", "wc", "echo", "printf", "read", "sleep"),
        *("test", "[", "[[", "true", "done", "fi"),
    )
)


class Writer:
    """A line that could write to a worktree, from the moment of its snapshot there."""

    def __init__(self, span: LineSpan) -> None:
        self.span, self.id, self.session = span, span.id, span.session
        self.start = span.at - TICK
        self.end = span.ended or (time.time() if span.pid else self.start + _UNCLOSED_SECONDS)
        self.finished = bool(span.ended) and not span.killed
        self.is_edit_tool = span.kind == EDIT

    @cached_property
    def _command_and_cwd(self) -> tuple[str, str]:
        line = find_line(self.id)
        return (line.command, line.cwd) if line else ("", "/")

    @property
    def command(self) -> str:
        return self._command_and_cwd[0]

    @cached_property
    def named(self) -> NamedFiles:
        return NamedFiles(*self._command_and_cwd)

    @cached_property
    def named_for_writing(self) -> NamedFiles:
        """Return what the text names outside the steps that plainly write to no file, such as a later `git add`."""
        return NamedFiles(";".join(filter(_may_write, rough_commands(self.command))), self._command_and_cwd[1])

    @property
    def may_unstash(self) -> bool:
        """Whether the text may apply a stash, as the end of a rebase or a merge does with its autostash."""
        return not _UNSTASHING.isdisjoint(self.named.words)

    def writes_to(self, path: str) -> bool:
        return self.named_for_writing.names(path) or (self.is_edit_tool and path in self.command)

    def covers(self, worktree: str, name: str) -> bool:
        """Say whether the text names a folder above a file, or a glob that matches it."""
        return self.named.names_folder_of(worktree, name) or self.named.has_glob_for(name)

    @property
    def is_brief(self) -> bool:
        return self.end - self.start < _FIRST_SECONDS

    def ran_at(self, moment: float) -> bool:
        return self.start <= moment <= self.end

    def is_busy_at(self, moment: float) -> bool:
        """Say whether a write at this moment can be put down to the line, though its text does not explain it."""
        if self.is_edit_tool or not self.ran_at(moment):
            return False
        return moment - self.start < _FIRST_SECONDS or (self.finished and self.end - moment < _LAST_SECONDS)


def _may_write(step: str) -> bool:
    if step.count("'") % 2 or step.count('"') % 2:
        return True  # The text was cut inside quotes, so this is no whole step.
    step = step.replace(">/dev/null", "")
    words = step.split()
    while len(words) > 1 and words[0] in _KEYWORDS:
        del words[0]
    is_harmless = any(" ".join(words[:length]) in _WRITE_NO_FILE for length in (1, 2, 3))
    return bool(words) and not (is_harmless and set(">`(&").isdisjoint(step))


def run_the_same_programs(first: str, second: str, cwd: str) -> bool:
    """Say whether two lines differ only in steps that write to no file, or only to files that they name."""
    if set(map(str.strip, filter(_may_write, rough_commands(first)))).isdisjoint(
        map(str.strip, rough_commands(second))
    ):
        return False
    from safeexec.shell.grammar import Unparsable
    from safeexec.shell.parser import parse_steps

    def programs(text: str) -> list[tuple[str, list[str], str | None]]:
        steps = [step for step in parse_steps(text, cwd, os.environ) if step.argv[0] not in ("sed", "gsed")]
        return [(step.cwd, step.argv, step.stdin) for step in steps if _may_write(" ".join(step.argv[:3]))]

    try:
        return bool(found := programs(first)) and found == programs(second)
    except Unparsable:
        return False


def writers_among(running: list[Writer], worktree: str, name: str, moment: float) -> list[Writer]:
    """Return those of the running lines that best explain a write. None may, and several may equally."""
    busy = [writer for writer in running if writer.is_busy_at(moment)]
    able = [writer for writer in busy if writer.named_for_writing.words]
    return (
        [writer for writer in running if writer.writes_to(f"{worktree}/{name}")]
        or [writer for writer in able if writer.covers(worktree, name)]
        or able
        # A commit's hooks may write.
        or [writer for writer in busy if "commit" in writer.named.words]
    )


def deleters_among(running: list[Writer], worktree: str, name: str, moment: float) -> list[Writer]:
    """Return those of the running lines that best explain a deletion, which happened by `moment` at the latest."""
    path = f"{worktree}/{name}"
    return (
        [writer for writer in running if writer.named.names(path) or writer.writes_to(path)]
        or [writer for writer in running if writer.covers(worktree, name)]
        or [writer for writer in running if writer.is_busy_at(moment)]
    )


class Timeline:
    """Says which lines were running in some worktrees at a given time."""

    def __init__(self, worktrees: list[str]) -> None:
        self._worktrees = worktrees
        self._writers: dict[str, Writer] = {}
        self._by_hours: dict[tuple[int, int], list[Writer]] = {}
        self._by_seconds: dict[tuple[int, int], list[Writer]] = {}

    def _in_hours_around(self, start: int, end: int) -> list[Writer]:
        """Read the log by whole hours, since most questions are about a few of them and it may hold weeks."""
        hours = (start - start % _HOUR, end - end % _HOUR + _HOUR)
        if hours not in self._by_hours:
            spans = spans_between(self._worktrees, hours[0], hours[1] + TICK, _MOST_LINES)
            self._by_hours[hours] = [self._writers.setdefault(span.id, Writer(span)) for span in spans]
        return self._by_hours[hours]

    def running_between(self, start: float, end: float) -> list[Writer]:
        # A line may have written thousands of files in one second, and there may be thousands of lines.
        seconds = (int(start), int(end) + 1)
        if seconds not in self._by_seconds:
            near = self._in_hours_around(*seconds)
            self._by_seconds[seconds] = [one for one in near if one.start <= seconds[1] and seconds[0] <= one.end]
        return [writer for writer in self._by_seconds[seconds] if writer.start <= end and start <= writer.end]


class FileVersion(Record):
    """One state of a file, which came about later than `after` and was there by `seen`.

    `changed` is its ctime. For no file, `oid` is "" and `changed` is 0. With `clean`, the file was as that commit has
    it. The lines in `not_by` found it there when they opened. With `has_past`, it stands for unread earlier ones too.
    """

    oid: str
    changed: float
    seen: float
    after: float = 0.0
    clean: str | None = None
    not_by: set[str] = field(default_factory=set)
    data: bytes | None = None
    has_past: bool = False

    def content(self) -> bytes | None:
        """Return its bytes, or None for no file. Raises StateError if they have been pruned."""
        if self.data is not None or not self.oid:
            return self.data
        return b"\0" + self.oid.encode() if self.oid.startswith(_LARGE) else store_for(self.oid).get(self.oid)


class History:
    """The versions that a worktree's uncommitted files went through, and the lines that wrote them.

    It knows of no checkpoint after the moment `until`, and searches the latest `most` for the line that wrote a file.
    """

    def __init__(self, worktree: str, until: float = float("inf"), most: int = _MOST_LINES) -> None:
        self._worktree, self._timeline = worktree, Timeline([worktree])
        self._until, self._most = until, most
        self._before: dict[tuple[float, int], list[Snapshot]] = {}
        self._taken_by: dict[int, Writer | None] = {}
        self._deleted: dict[str, set[str]] = {}

    @cached_property
    def _checkpoints(self) -> list[Snapshot]:
        return self.checkpoints_before(float("inf"), self._most)

    def current_version(self, name: str, object_format: str) -> FileVersion:
        path = f"{self._worktree}/{name}"
        data, info = read_content(path, MOST_TEXT_BYTES), lstat_or_none(path)
        if not info or not holds_content(info):
            return FileVersion("", 0, time.time())
        oid = f"{_LARGE}{info.st_size}:{info.st_mtime_ns}" if data is None else blob_id(data, object_format)
        return FileVersion(oid, info.st_ctime, time.time(), data=data)

    def version_before(self, name: str, moment: float) -> FileVersion | None:
        """Return a file as a checkpoint or a closing line last saw it before a moment, or None if none did."""
        checkpoint = next(iter(self.checkpoints_before(moment, 1)), None)
        write = latest_write(self._worktree, name, checkpoint.at if checkpoint else 0, moment)
        if write and (not write.oid or store_for(write.oid).has(write.oid)):
            return FileVersion(write.oid, write.changed, write.at)
        try:
            return self._version_in(checkpoint, name) if checkpoint else None
        except StateError:
            return None

    def _version_in(self, checkpoint: Snapshot, name: str) -> FileVersion:
        manifest = checkpoint.manifest
        version = FileVersion("", 0, checkpoint.at, not_by={checkpoint.line})
        entry = manifest.files.get(name) or manifest.skipped.get(name)
        if entry and entry.stamp:
            is_readable = entry.oid and entry.size <= MOST_TEXT_BYTES
            version.oid = entry.oid if is_readable else f"{_LARGE}{entry.size}:{entry.mtime_ns}"
            version.changed = entry.changed
            return version
        if checkpoint.manifest_id not in self._deleted:
            self._deleted[checkpoint.manifest_id] = set(manifest.deleted)
        if name not in self._deleted[checkpoint.manifest_id]:
            version.clean = manifest.head
        return version

    def versions_up_to(self, name: str, latest: FileVersion) -> list[FileVersion]:
        """Return the versions that led to `latest`, oldest first, from a clean one unless the record starts later."""
        found, moment, sightings = [latest], latest.seen, 0
        while found[-1].clean is None and len(found) < _MOST_VERSIONS and sightings < _MOST_SIGHTINGS:
            version, sightings = found[-1], sightings + 1
            # Whatever was seen since the file last changed shows the same.
            earlier = self.version_before(name, min(moment, version.changed + TICK) if version.changed else moment)
            if not earlier:
                break
            moment = earlier.seen
            if earlier.clean is None and earlier.oid == version.oid:
                version.seen, version.changed = earlier.seen, earlier.changed
                version.not_by |= earlier.not_by
            else:
                version.after = earlier.seen
                found.append(earlier)
        if len(found) == _MOST_VERSIONS or sightings == _MOST_SIGHTINGS:
            found[-1].has_past = True
        return found[::-1]

    def earlier_copy(self, name: str, version: FileVersion) -> FileVersion | None:
        """Find the same content from before something else took its place, as a stash or an undo gives it back."""
        moment = version.after
        is_blob = version.oid and not version.oid.startswith(_LARGE)
        # Most versions are new, and the store can tell so without a search through the checkpoints.
        if is_blob and not store_for(version.oid).may_have_had(version.oid, version.changed + TICK):
            return None
        for _ in range(_MOST_VERSIONS_SEARCHED):
            if not (earlier := self.version_before(name, moment)):
                break
            if earlier.clean is None and earlier.oid == version.oid:
                return earlier
            moment = earlier.seen
        return None

    def checkpoints_before(self, moment: float, most: int) -> list[Snapshot]:
        """Return the last few checkpoints that were taken before a moment, oldest first."""
        if (moment, most) not in self._before:
            found = catalog.checkpoints_before(self._worktree, min(moment - _INSTANT, self._until), most)
            self._before[moment, most] = found[::-1]
        return self._before[moment, most]

    def lines_running_at(self, moment: float) -> list[Writer]:
        return self._timeline.running_between(moment, moment)

    def written_at(self, name: str, version: FileVersion) -> float:
        """Return when a version was written or, for a deletion, the latest moment at which it can have happened."""
        if version.oid:
            return max(version.changed, version.after)
        # The time of the file's folder may be more exact than the record.
        changed = folder_changed(self._worktree, name)
        return changed if version.after - TICK < changed < version.seen else version.seen

    def writers_of(self, name: str, version: FileVersion) -> list[Writer]:
        """Return the lines that best explain a version. With none, it came from outside any line."""
        moment = self.written_at(name, version)
        start = moment if version.oid else version.after or moment
        running = [one for one in self._timeline.running_between(start, moment) if one.id not in version.not_by]
        return (writers_among if version.oid else deleters_among)(running, self._worktree, name, moment)

    def last_written_by(self, session: str, entry: Entry) -> Writer | None:
        """Return the last line to open before a saved file was written, if it is the session's and still ran."""
        checkpoint = next((one for one in reversed(self._checkpoints) if one.at - TICK <= entry.written), None)
        writer = self._ended_line(checkpoint, session) if checkpoint else None
        return writer if writer and entry.written <= writer.end else None

    def before_own_edit(self, session: str, name: str, entry: Entry) -> str | None:
        """Return the blob that a file held before the session's edit wrote this version, or None if no edit did."""
        writer = self.last_written_by(session, entry)
        if not writer or writer.may_unstash or not _MOVE_WORK_HERE.isdisjoint(writer.named.words):
            return None
        checkpoint = next(one for one in reversed(self._checkpoints) if one.line == writer.id)
        if any(other.oid == entry.oid for other in checkpoint.manifest.files.values()):
            return None
        earlier = checkpoint.manifest.entry_for(name)
        return earlier.oid if earlier else entry.base

    def was_begun_by(self, session: str, name: str, entry: Entry, before: float = float("inf")) -> bool:
        """Say whether a line of the session created a saved file, or made its first uncommitted change.

        Where the record is unclear, the answer is no.
        """
        for checkpoint in (one for one in reversed(self._checkpoints) if one.at < before):
            if not (earlier := checkpoint.manifest.entry_for(name)):
                return self._wrote_afresh(session, checkpoint, name, entry)
            entry = earlier
        return False

    def _wrote_afresh(self, session: str, checkpoint: Snapshot, name: str, entry: Entry) -> bool:
        """Say whether the checkpoint's line wrote a file, other than by copying or unstashing someone else's work."""
        writer = self._ended_line(checkpoint, session)
        if not writer:
            return False
        if _may_have_unstashed(writer, checkpoint, name, entry):
            return self._was_stashed_by(session, checkpoint, name, entry)
        source = next(((path, old) for path, old in checkpoint.manifest.files.items() if old.oid == entry.oid), None)
        if source and not self.was_begun_by(session, *source, before=checkpoint.at):
            return False
        if entry.written < writer.start:  # `mv`, `cp -p` and `tar` keep the time of writing.
            return not source[1].base if source else self._appeared_in(writer, entry)
        # A background job goes on writing its log after the line has ended.
        return entry.written <= writer.end or writer.named.names(checkpoint.path(name))

    def _was_stashed_by(self, session: str, unstashing: Snapshot, name: str, entry: Entry) -> bool:
        """Say whether a file that came out of a stash is just as it was last seen, and the session began it."""
        for checkpoint in (one for one in reversed(self._checkpoints) if one.at < unstashing.at):
            if earlier := checkpoint.manifest.entry_for(name):
                return earlier.oid == entry.oid and self.was_begun_by(session, name, earlier, before=checkpoint.at)
        return False

    def _appeared_in(self, writer: Writer, entry: Entry) -> bool:
        """Say whether a line copied or unpacked a new file. What it may have moved here could be the only copy."""
        return not entry.base and writer.ran_at(entry.changed) and "mv" not in writer.named.words

    def _ended_line(self, checkpoint: Snapshot, session: str) -> Writer | None:
        """Return the line that took a checkpoint, if it is the session's and has ended."""
        if checkpoint.n not in self._taken_by:
            spans = checkpoint_spans(self._worktree, checkpoint.at, checkpoint.at)
            self._taken_by[checkpoint.n] = next((Writer(span) for span in spans if span.id == checkpoint.line), None)
        writer = self._taken_by[checkpoint.n]
        return writer if writer and writer.session == session and writer.span.ended else None


def _may_have_unstashed(writer: Writer, checkpoint: Snapshot, name: str, entry: Entry) -> bool:
    """Say whether a line may have got a file from an earlier stash. One that it made itself brings nothing new."""
    words = set(writer.named.words)
    stashes = [oid for ref, oid in checkpoint.manifest.refs().items() if ref.startswith(STASH)]
    if not stashes or not {"git", "stash"} <= words:
        return False
    repository = repository_at(checkpoint.worktree)
    if entry.base or not repository or not words.isdisjoint(_COPY_FROM_STASH):
        return True
    paths = [f"{stash}{side}:{name}" for stash in stashes for side in ("", "^3")]
    found = repository.git.resolve_many([*stashes, *paths])
    return not all(found[: len(stashes)]) or any(found[len(stashes) :])


class ConcurrentLines:
    """The other lines that could write to a worktree while `line` ran."""

    def __init__(self, line: LineRecord, worktree: str) -> None:
        self._line, self._named = line, NamedFiles(line.command, line.cwd)
        others = [(other, NamedFiles(other.command, other.cwd)) for other in overlapping(line, time.time())]
        self._others = [(other, named) for other, named in others if _reaches(other, named, worktree)]

    def may_have_changed(self, path: str, info: os.stat_result | None = None) -> bool:
        """Say whether one of them may have changed a file. With its `info`, only those running at its ctime count."""
        for other, named in self._others:
            if info and not other.started <= info.st_ctime <= (other.ended or time.time()):
                continue
            # A server that has run all along does not explain every change.
            is_brief = other.ended or other.started > self._line.started
            if named.names(path) or (is_brief and not self._named.names(path)):
                return True
        return False


def _reaches(line: LineRecord, named: NamedFiles, worktree: str) -> bool:
    """Say whether a line ran in a worktree, or names a place in it."""
    if line.worktree == worktree:
        return True
    # Agents often keep their own worktrees inside the main one.
    own = line.worktree if is_within(line.worktree or "", worktree) else None
    return any(is_within(place, worktree) and not (own and is_within(place, own)) for place in named.places())
