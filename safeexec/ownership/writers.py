"""Who made a change, judged by the lines that were running then. Where several could have, nobody is named."""

import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from safeexec.ownership import sessions as presence
from safeexec.ownership.versions import Version
from safeexec.policy.compiled import Policy
from safeexec.shell.lexer import rough_commands
from safeexec.store import log
from safeexec.store.database import connect
from safeexec.worktree.diff import Hunk, checksums, words_of
from safeexec.worktree.files import TICK, lstat_or_none, parents
from safeexec.worktree.gitignore import glob_matches
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.repository import Repository

SESSION, PERSON, UNKNOWN = "session", "person", "unknown"
# A server or a watcher runs for hours while a person edits. A write counts as a line's own only near its start or its
# end, unless the line names the file.
_FIRST_SECONDS, _LAST_SECONDS = 60, 5
# A line whose closing hook never came.
_UNCLOSED_SECONDS = 600
_MOST_LINES = 20_000
_GIVE_BACK = frozenset(("stash", "undo", "--autostash"))
_MAKE_COMMITS = frozenset(("commit", "stash", "merge", "cherry-pick", "revert", "am"))
_WRITES_NOTHING = re.compile(
    r"(?:(?:(?:do|then|else|while|until|if|!)\s+)*"
    r"(?:git\s+(?:add|commit|diff|status|log|show|push)|safeexec\s+(?:status|inbox|claim|release|job\s+wait)"
    r"|rm|cat|grep|ls|head|tail|wc|echo|printf|read|sleep|test|\[\[?|true|done|fi)(?:\s[^>`(&]*)?)?"
)
_BRING_COMMITS = frozenset(("pull", "fetch", "rebase"))


def _may_write(step: str) -> bool:
    is_whole = not (step.count("'") % 2 or step.count('"') % 2)
    return not is_whole or not _WRITES_NOTHING.fullmatch(step.replace(">/dev/null", "").strip())


class Author(NamedTuple):
    kind: str
    session: str = ""
    at: float = 0.0


@dataclass
class Writer:
    """A line that may write to the worktree, from the moment of its snapshot."""

    row: dict[str, Any]

    @property
    def session(self) -> str:
        return str(self.row["session"])

    @property
    def start(self) -> float:
        return float(self.row["at"]) - TICK

    @property
    def end(self) -> float:
        return float(self.row["ended"] or (time.time() if self.row["pid"] else self.start + _UNCLOSED_SECONDS))

    @cached_property
    def _typed(self) -> tuple[str, str]:
        """The line's text, and the folder that it started in."""
        line = log.find_line(self.row["id"])
        return (line.command, line.cwd) if line else ("", "/")

    @cached_property
    def naming(self) -> NamedFiles:
        return NamedFiles(*self._typed)

    @cached_property
    def _writing(self) -> NamedFiles:
        """Of the text without the steps that plainly write to no file, such as the `git add` that is yet to come."""
        pieces = rough_commands(self._typed[0])
        return NamedFiles(";".join(filter(_may_write, pieces)), self._typed[1])

    @property
    def may_write(self) -> bool:
        return bool(self._writing.words)

    def writes_to(self, path: str) -> bool:
        return self._writing.names(path) or (self.row["kind"] == "edit" and path in self._typed[0])

    @cached_property
    def words(self) -> set[bytes]:
        return set(words_of(os.fsencode(self._typed[0].replace("\\n", " ").replace("\\t", " "))))

    def covers(self, top: str, name: str) -> bool:
        """By a folder or a glob."""
        globs = [word.rpartition("/")[2] for word in self.naming.words if "*" in word and len(word) < 200]
        return any(self.naming.names(f"{top}/{folder}") for folder in parents(name)) or any(
            glob_matches(glob, name.rpartition("/")[2]) for glob in globs
        )

    def is_busy_at(self, moment: float) -> bool:
        """Whether a write that the line's text does not explain can be put down to it."""
        if self.row["kind"] == "edit" or not self.start <= moment <= self.end:
            return False
        finishing = self.row["ended"] and not self.row["killed"] and self.end - moment < _LAST_SECONDS
        return bool(finishing) or moment - self.start < _FIRST_SECONDS


class Writers:
    def __init__(self, repository: Repository, policy: Policy, tops: Sequence[str] = ()) -> None:
        self._repository, self._idle = repository, presence.idle_seconds(policy)
        self._tops = tops or [repository.top]
        self._nearby: dict[tuple[int, int], list[Writer]] = {}

    @cached_property
    def _all(self) -> list[Writer]:
        rows = connect().rows(
            "SELECT lines.id, lines.kind, session, min(at) AS at, ended, killed, pid"
            " FROM snapshots JOIN lines ON lines.id = line"
            f" WHERE snapshots.worktree IN ({', '.join('?' * len(self._tops))}) GROUP BY line ORDER BY at DESC LIMIT ?",
            *(*self._tops, _MOST_LINES),
        )
        return [Writer(row) for row in rows]

    def _during(self, start: float, end: float) -> list[Writer]:
        # A line may have written thousands of files, and there may be thousands of lines.
        seconds = (int(start), int(end) + 1)
        if seconds not in self._nearby:
            self._nearby[seconds] = [one for one in self._all if one.start <= seconds[1] and seconds[0] <= one.end]
        return [writer for writer in self._nearby[seconds] if writer.start <= end and start <= writer.end]

    def of_version(self, name: str, version: Version, moment: float) -> list[Writer]:
        """`moment` is when the file was written. For a deletion, it is the latest that it can have been."""
        start = moment if version.oid else version.after or moment
        running = [writer for writer in self._during(start, moment) if writer.row["id"] not in version.not_by]
        top, path = self._repository.top, self._repository.path(name)
        busy = [writer for writer in running if writer.is_busy_at(moment)]
        if not version.oid:
            named = [writer for writer in running if writer.naming.names(path) or writer.writes_to(path)]
            return named or [writer for writer in running if writer.covers(top, name)] or busy
        able = [writer for writer in busy if writer.may_write]
        return (
            [writer for writer in running if writer.writes_to(path)]
            or [writer for writer in able if writer.covers(top, name)]
            or able
            # A commit's hooks may write.
            or [writer for writer in busy if "commit" in writer.naming.words]
        )

    def author(self, writers: list[Writer], moment: float) -> Author:
        sessions = {writer.session for writer in writers}
        if len(sessions) == 1:
            return Author(SESSION, sessions.pop(), moment)
        # Between an agent's lines, it may have been its edit tool or its background job as well as the person.
        return Author(UNKNOWN if sessions or self._anyone_around(moment) else PERSON, at=moment)

    def _anyone_around(self, moment: float) -> bool:
        rows = connect().rows(
            "SELECT session, seen FROM presence JOIN sessions ON id = session"
            " WHERE worktree = ?1 AND arrived < ?2 AND coalesce(ended, ?2) >= ?2"
            # Only a session that has been seen since, or is still in a line, is worth a search of its lines.
            " AND CASE WHEN seen > ?2 - ?3 OR session IN (SELECT session FROM lines INDEXED BY lines_open"
            " WHERE ended IS NULL) THEN EXISTS (SELECT 1 FROM lines WHERE lines.session = presence.session"
            " AND lines.started < ?2 AND coalesce(lines.ended, ?2) > ?2 - ?3) END",
            *(self._repository.top, moment, self._idle),
        )
        return any(row["seen"] > moment or not presence.has_exited(row["session"]) for row in rows)

    def narrowed(
        self, writers: list[Writer], name: str, hunk: Hunk, old: list[bytes], new: list[bytes]
    ) -> list[Writer]:
        """Of lines that ran at once, those that spell out this change: in an announced edit, or in their text."""
        if len({writer.session for writer in writers}) < 2:
            return writers
        changed = checksums(hunk, old, new)
        announced = {id(writer): self._announced(writer, name) for writer in writers}
        if exact := [writer for writer in writers if changed and changed <= announced[id(writer)]]:
            return exact
        others = [writer for writer in writers if changed & announced[id(writer)] or not announced[id(writer)]]
        removed, added = (
            {word for at in span for word in words_of(text[at])} for span, text in ((hunk.old, old), (hunk.new, new))
        )
        telling = added - removed or removed - added
        return [writer for writer in others if telling and telling <= writer.words] or others or writers

    def _announced(self, writer: Writer, name: str) -> set[str]:
        if writer.row["kind"] != "edit":
            return set()
        rows = connect().rows(
            "SELECT lines FROM announced_edits WHERE worktree = ? AND name = ? AND session = ? AND at BETWEEN ? AND ?",
            *(self._repository.top, name, writer.session, writer.start - _LAST_SECONDS, writer.end),
        )
        return {checksum for row in rows for checksum in row["lines"].split()}

    def of_commit(self, oid: str) -> Author:
        """A new commit or stash is a loose object, whose file says when it was made."""
        info = lstat_or_none(f"{self._repository.common_dir}/objects/{oid[:2]}/{oid[2:]}")
        running = self._during(info.st_mtime, info.st_mtime) if info else []
        writers = [writer for writer in running if _MAKE_COMMITS.intersection(writer.naming.words)] or [
            writer
            for writer in running
            if info and writer.is_busy_at(info.st_mtime) and _BRING_COMMITS.isdisjoint(writer.naming.words)
        ]
        return self.author(writers, info.st_mtime) if info and writers else Author(UNKNOWN)


def may_give_back(writers: list[Writer]) -> bool:
    """Whether these lines may have put back content that someone else wrote."""
    return not writers or any(_GIVE_BACK.intersection(writer.naming.words) for writer in writers)
