"""Which lines a reader means: from what was typed, to a condition in SQL."""

import os
from dataclasses import dataclass

from safeexec import wording
from safeexec.errors import UsageError
from safeexec.policy.verdicts import ALLOW, BLOCK, FORBID, VERDICTS
from safeexec.review.times import parse_moment
from safeexec.store.database import connect
from safeexec.worktree.files import real_location
from safeexec.worktree.repository import find_repository, is_git_dir

REFUSED = "refused"
_LONGEST_TEXT = 1000


@dataclass(frozen=True)
class Condition:
    """On the table `lines`."""

    sql: str = "1"
    values: tuple[object, ...] = ()

    def also(self, sql: str, *values: object) -> "Condition":
        return Condition(f"{self.sql} AND ({sql})", (*self.values, *values))


@dataclass(frozen=True)
class Selection:
    """A session stands for its subagents too. `repository` is git's common directory, and `path` is absolute."""

    session: str | None = None
    repository: str | None = None
    verdicts: tuple[str, ...] = ()
    since: float | None = None
    until: float | None = None
    path: str | None = None
    text: str | None = None

    def condition(self) -> Condition:
        """All but `path`. SQLite has no statistics here, so a `+` keeps it off the less selective index."""
        found = Condition()
        rare_verdicts = bool(self.verdicts) and ALLOW not in self.verdicts
        if self.session is not None:
            found = found.also(f"lines.session IN (SELECT id FROM sessions WHERE {FAMILY})", *family(self.session))
        if self.repository:
            found = found.also(f"{'+' * bool(self.session or rare_verdicts)}lines.repository = ?", self.repository)
        if self.verdicts:
            indexed = "lines.verdict != 'allow' AND " * (rare_verdicts and not self.session)
            found = found.also(f"{indexed}lines.verdict IN ({marks(len(self.verdicts))})", *self.verdicts)
        if self.since is not None:
            found = found.also("lines.started >= ?", self.since)
        if self.until is not None:
            found = found.also("lines.started < ?", self.until)
        if self.text:
            in_a_step = "SELECT 1 FROM steps WHERE line = lines.id AND CAST(steps.command AS TEXT) GLOB CAST(? AS TEXT)"
            sql = "CAST(lines.command AS TEXT) GLOB CAST(? AS TEXT)"
            sql += f" OR (lines.verdict != 'allow' AND EXISTS ({in_a_step}))"
            found = found.also(sql, *[_glob_for(self.text)] * 2)
        return found


FAMILY = "(id = ? OR (id > ? AND id < ?))"


def family(session: str) -> tuple[str, str, str]:
    """The values for FAMILY. `0` sorts just after `/`."""
    return session, f"{session}/", f"{session}0"


def marks(number: int) -> str:
    return ", ".join("?" * number)


def _glob_for(text: str) -> str:
    """SQLite's LIKE ignores case only in ASCII."""

    def either_case(char: str) -> str:
        cases = {one for one in (char, char.lower(), char.upper()) if len(one) == 1}
        return f"[{''.join(cases)}]" if len(cases) > 1 or char in "*?[" else char

    return f"*{''.join(map(either_case, text))}*"


def select(
    session: str | None = None,
    repository: str | None = None,
    verdicts: list[str] | None = None,
    since: str | None = None,
    until: str | None = None,
    path: str | None = None,
    text: str | None = None,
) -> Selection:
    """From words as a person types them: the start of a session's id, any folder of a repository, `2h`."""
    if text and len(text) > _LONGEST_TEXT:
        raise UsageError(f"the text to look for is over {_LONGEST_TEXT:,} characters")
    return Selection(
        None if session is None else _session_named(session),
        None if repository is None else _repository_at(repository),
        _verdicts_named(verdicts or []),
        None if since is None else parse_moment(since),
        None if until is None else parse_moment(until),
        None if path is None else real_location(path),
        text,
    )


def _session_named(word: str) -> str:
    if connect().value(f"SELECT 1 FROM sessions WHERE {FAMILY} LIMIT 1", *family(word)):
        return word
    sql = "SELECT id FROM sessions WHERE id > ? AND id < ? ORDER BY id LIMIT 1000"
    begun = [row["id"] for row in connect().rows(sql, word, f"{word}\U0010ffff")] if word else []
    found = sorted({word + one[len(word) :].partition("/")[0] for one in begun})
    if len(found) == 1:
        return str(found[0])
    if found:
        listed = ", ".join(map(wording.quote, found[:5])) + ", …" * (len(found) > 5)
        raise UsageError(f"more than one session starts with {wording.quote(word)}: {listed}")
    raise UsageError(f"there is no session {wording.quote(word)}. See: safeexec sessions")


def _repository_at(word: str) -> str:
    """One that has been deleted is still in the log."""
    folder = os.path.realpath(word)
    for known in (f"{folder}/.git", folder):
        if connect().value("SELECT 1 FROM lines WHERE repository = ? LIMIT 1", known):
            return known
    if os.path.exists(folder) and (repository := find_repository(folder)):
        return repository.common_dir
    if is_git_dir(folder):
        return folder
    raise UsageError(f"{wording.quote(word)} is not in a git repository")


def _verdicts_named(words: list[str]) -> tuple[str, ...]:
    named = [one.strip().lower() for word in words for one in word.split(",")]
    for word in named:
        if word not in (*VERDICTS, REFUSED):
            raise UsageError(f"{wording.quote(word)} is not a verdict. Choose from {', '.join(VERDICTS)} and {REFUSED}")
    return tuple(one for one in VERDICTS if one in named or (REFUSED in named and one in (BLOCK, FORBID)))
