"""Name the author of a change, given the lines that could have made it. Where several could have, nobody is named."""

import os

from safeexec.ownership import sessions
from safeexec.policy.compiled import Policy
from safeexec.records import NamedTuple, cached_property
from safeexec.snapshots.writers import HOUR, Timeline, Writer
from safeexec.store.ownership import Visit, announced_checksums, last_line_between, visits_between
from safeexec.worktree.diff import Hunk, checksums, words_of
from safeexec.worktree.files import lstat_or_none
from safeexec.worktree.repository import Repository

SESSION, PERSON, UNKNOWN = "session", "person", "unknown"
# An edit tool announces its edit up to this long before its line takes a checkpoint.
_ANNOUNCED_SECONDS = 5
_GIVE_BACK = frozenset(("undo", "rewind", "--autostash", "mv", "cp", "apply", "patch"))
_MAKE_COMMITS = frozenset(("commit", "stash", "merge", "cherry-pick", "revert", "am"))
_BRING_COMMITS = frozenset(("pull", "fetch", "rebase"))


class Author(NamedTuple):
    """Who made a change, and when. Only the `kind` SESSION has a `session`."""

    kind: str
    session: str = ""
    at: float = 0.0


class Authors:
    """Turns the lines that the history gives for a change in one worktree into its author."""

    def __init__(self, repository: Repository, policy: Policy) -> None:
        self._repository, self._idle_seconds = repository, sessions.idle_seconds(policy)
        self._words: dict[str, set[bytes]] = {}
        self._visits: dict[float, list[Visit]] = {}
        self._last_lines: dict[str, tuple[float, float] | None] = {}

    def of_write(self, writers: list[Writer], moment: float) -> Author:
        """Return the one session that these lines belong to or, with no line and no agent around, the person."""
        names = {writer.session for writer in writers}
        if len(names) == 1:
            return Author(SESSION, names.pop(), moment)
        # Between an agent's lines, it may have been its edit tool or its background job as well as the person.
        return Author(UNKNOWN if names or self._was_any_session_around(moment) else PERSON, at=moment)

    def _was_any_session_around(self, moment: float) -> bool:
        """Say whether a session was in the worktree at a moment, and was neither idle nor gone."""
        # The sessions are read by whole hours, since there may be thousands, and a file may have hundreds of versions.
        if (hour := moment - moment % HOUR) not in self._visits:
            self._visits[hour] = visits_between(self._repository.top, hour - self._idle_seconds, hour + HOUR)
        return any(
            visit.arrived < moment <= (visit.ended or moment)
            and (visit.seen > moment or not sessions.has_exited(visit.session))
            and self._had_line_between(visit.session, moment - self._idle_seconds, moment)
            for visit in self._visits[hour]
        )

    def _had_line_between(self, session: str, start: float, end: float) -> bool:
        """Say whether a session ran a line during a period. The one found for a version usually serves for the next."""
        line = self._last_lines.get(session)
        if not line or line[0] >= end or line[1] <= start:
            line = self._last_lines[session] = last_line_between(session, start, end)
        return line is not None

    def narrow_to_hunk(
        self, writers: list[Writer], name: str, hunk: Hunk, old: list[bytes], new: list[bytes]
    ) -> list[Writer]:
        """Of lines that ran at once, return those that spell out a hunk, in an announced edit or in their text."""
        if len({writer.session for writer in writers}) < 2:
            return writers
        changed = checksums(hunk, old, new)
        announced = {writer: self._announced_by(writer, name) for writer in writers}
        if exact := [writer for writer in writers if changed and changed <= announced[writer]]:
            return exact
        possible = [writer for writer in writers if changed & announced[writer] or not announced[writer]]
        removed = {word for at in hunk.old for word in words_of(old[at])}
        added = {word for at in hunk.new for word in words_of(new[at])}
        telling = added - removed or removed - added
        return [one for one in possible if telling and telling <= self._words_in(one.command)] or possible or writers

    def _words_in(self, command: str) -> set[bytes]:
        if command not in self._words:
            self._words[command] = set(words_of(os.fsencode(command.replace("\\n", " ").replace("\\t", " "))))
        return self._words[command]

    def _announced_by(self, writer: Writer, name: str) -> set[str]:
        if not writer.is_edit_tool:
            return set()
        since = writer.start - _ANNOUNCED_SECONDS
        return announced_checksums(self._repository.top, name, writer.session, since, writer.end)

    def of_commit(self, oid: str, is_stash: bool = False) -> Author:
        """Return who made a commit or a stash. A new one is a loose object, whose file says when it was made.

        A pull or a rebase brings in other people's commits, but its autostash is its own.
        """
        if not (info := lstat_or_none(self._repository.loose_object(oid))):
            return Author(UNKNOWN)
        made = info.st_mtime
        running = self._all_worktrees.running_between(made, made)
        writers = [one for one in running if _MAKE_COMMITS.intersection(one.named.words)] or [
            one for one in running if one.is_busy_at(made) and (is_stash or _BRING_COMMITS.isdisjoint(one.named.words))
        ]
        return self.of_write(writers, made) if writers else Author(UNKNOWN)

    @cached_property
    def _all_worktrees(self) -> Timeline:
        return Timeline([one.top for one in self._repository.worktrees()])


def may_give_back(writers: list[Writer]) -> bool:
    """Say whether these lines may have put back content that someone else wrote."""
    return not writers or any(writer.may_unstash or _GIVE_BACK.intersection(writer.named.words) for writer in writers)
