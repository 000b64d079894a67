"""Which lines a reader means: from what was typed, to a condition in SQL."""

import os

from safeexec import wording
from safeexec.errors import UsageError
from safeexec.policy.verdicts import BLOCK, FORBID, VERDICTS
from safeexec.review.times import parse_moment
from safeexec.store.database import connect
from safeexec.store.line_filter import IN_FAMILY, LineFilter, family_bounds
from safeexec.worktree.files import real_location
from safeexec.worktree.repository import find_repository, is_git_dir

REFUSED = "refused"
_LONGEST_TEXT = 1000


class Selection(LineFilter, frozen=True):
    """A filter, and the absolute path of a file or folder that the lines must have touched."""

    path: str | None = None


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
        session=None if session is None else _session_named(session),
        repository=None if repository is None else _repository_at(repository),
        verdicts=_verdicts_named(verdicts or []),
        since=None if since is None else parse_moment(since),
        until=None if until is None else parse_moment(until),
        path=None if path is None else real_location(path),
        text=text,
    )


def _session_named(word: str) -> str:
    if connect().value(f"SELECT 1 FROM sessions WHERE {IN_FAMILY} LIMIT 1", *family_bounds(word)):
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
